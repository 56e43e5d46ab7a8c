"""Compile decision trees to rules, Python, SQL and documents that agree on every row."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treecompile.errors import TreecompileError

if TYPE_CHECKING:
    from treecompile.api import diff, from_model, from_sql, from_table, load, splits, train
    from treecompile.data.sources import File
    from treecompile.model import Model

__all__ = [
    "File",
    "Model",
    "TreecompileError",
    "diff",
    "from_model",
    "from_sql",
    "from_table",
    "load",
    "splits",
    "train",
]
_MODULES = {"File": "data.sources", "Model": "model"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'treecompile' has no attribute {name!r}")
    return getattr(import_module(f"treecompile.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
