"""The study of what holdings can lose, and where that risk sits."""
