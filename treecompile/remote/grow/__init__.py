"""Growing a tree on every row of a table. The engine counts, and only its sums come back."""
