"""SQL, in every dialect and form."""
