"""What a validator asks of a score, and of the variables of a card."""
