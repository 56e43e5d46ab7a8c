"""Checks on a model and on what was generated from it."""
