"""Outputs. Python decides all that can change a prediction; templates decide how it looks."""
