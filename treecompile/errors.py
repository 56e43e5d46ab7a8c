"""What the user is told: errors that they can cause, and notes."""

import difflib
import importlib
import logging
from collections.abc import Iterable, Sequence
from typing import Any

# A note is logged as a warning and progress as info, so by default a program shows notes alone.
log = logging.getLogger("treecompile")

_PACKAGES = {
    "docx": "python-docx",
    "python_calamine": "python-calamine",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


class TreecompileError(Exception):
    """The base of every error that a user can cause. The message is one line."""


class DamagedModel(ValueError):
    """What is wrong in another library's model, as the end of a sentence that names the model."""


def unknown(what: str, name: object, choices: Iterable[object]) -> TreecompileError:
    """The error for a name that is not among `choices`, suggesting the nearest."""
    by_spelling = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=1)
    if nearest:
        return TreecompileError(f"No {what} {name!r}. Did you mean {by_spelling[nearest[0]]!r}?")
    return TreecompileError(f"No {what} {name!r}. There are: {some(list(by_spelling.values()))}.")


def needs(module: str, purpose: str) -> Any:
    """Import an optional library, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = _PACKAGES.get(module, module.partition(".")[0])
        raise TreecompileError(f"{purpose} needs {package}: pip install {package}") from error


def some(items: Sequence[object], limit: int = 14) -> str:
    """The first few items, quoted, for a message."""
    shown = ", ".join(repr(item)[:60] for item in items[:limit]) or "none"
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def visible(text: str) -> str:
    """A user's text on one line, with what would print as nothing, or be obeyed, spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
