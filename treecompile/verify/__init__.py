"""Showing that generated code says what the model says."""
