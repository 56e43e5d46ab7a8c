"""The model that users hold."""

from treecompile.model.model import Model

__all__ = ["Model"]
