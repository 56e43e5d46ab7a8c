"""Work inside a user's database. It sends only SELECT statements."""
