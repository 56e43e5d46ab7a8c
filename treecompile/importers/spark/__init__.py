"""Spark ML, from the folder that it saves."""
