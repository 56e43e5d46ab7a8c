"""Choosing splits from counts. Nothing here sees a row, or knows who counted."""
