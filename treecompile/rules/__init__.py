"""Rules and their figures: measuring them, and putting them in words."""
