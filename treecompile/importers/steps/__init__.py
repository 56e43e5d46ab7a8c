"""Each kind of preprocessing step, as a function from one `Matrix` to the next."""
