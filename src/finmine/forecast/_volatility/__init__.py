"""How far prices will move: what each day's past says of that, and the regression on it."""
