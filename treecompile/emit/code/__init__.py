"""Source code in a programming language."""
