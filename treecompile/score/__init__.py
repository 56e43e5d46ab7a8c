"""The one evaluator: the definition of what a model means."""
