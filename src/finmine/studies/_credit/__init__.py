"""The credit study, its saved model, and the scoring of new borrowers."""
