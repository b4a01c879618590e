"""`finmine validate`: the tests of any score, from any vendor."""
