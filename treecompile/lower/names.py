"""Identifiers made from users' column names."""

import re
import unicodedata


def plain_name(name: str) -> str:
    """Lower-case ASCII that starts with a letter, with no underscore doubled or at its end."""
    letters = unicodedata.normalize("NFD", name.lower()).encode("ascii", "ignore").decode()
    stem = re.sub("[^a-z0-9]+", "_", letters)[:24].strip("_")
    return stem if stem[:1].isalpha() else f"x{stem}"
