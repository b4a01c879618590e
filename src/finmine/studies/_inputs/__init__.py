"""How prices and series come into a study."""
