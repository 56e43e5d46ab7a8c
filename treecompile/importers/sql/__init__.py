"""Reading SQL into rules: a CASE expression, or one condition."""
