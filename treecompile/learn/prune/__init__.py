"""Choosing how much of a grown tree to keep."""
