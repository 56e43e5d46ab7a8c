"""Counting the rows at each level of a growing tree, for the search to choose from."""
