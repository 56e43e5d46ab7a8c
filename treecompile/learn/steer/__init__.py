"""Changing a finished tree: to keep its directions, or as a person asks."""
