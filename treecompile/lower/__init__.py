"""From a model to the Program that all code is printed from."""
