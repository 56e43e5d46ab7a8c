"""The intermediate representation, and the rules file that stores it."""
