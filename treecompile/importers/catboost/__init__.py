"""CatBoost, from the JSON that it saves."""
