"""The policy document: one content model, and a writer for each format."""
