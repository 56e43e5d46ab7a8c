"""Drift: new rows against the figures in the rules file."""
