"""A folder that MLflow saved. Its MLmodel file says which library's model it holds, and where."""

import json
from pathlib import Path
from typing import Any

from treecompile.errors import DamagedModel, TreecompileError, needs, some
from treecompile.files import read_bytes
from treecompile.importers.binding import are_same_names
from treecompile.importers.catboost.reader import CatBoostReader
from treecompile.importers.foreign import refuse
from treecompile.importers.opening import ModelReader, not_fitted, open_model, open_object
from treecompile.importers.registry import MLFLOW

SKOPS_TYPES: set[str] = set()

_FLAVOURS = {  # each with the key that names its file
    "sklearn": "pickled_model",
    "xgboost": "data",
    "lightgbm": "data",
    "catboost": "data",
    "spark": "model_data",
}


def from_file(path: str, content: bytes, allow_pickle: bool) -> ModelReader:
    folder = Path(path) if Path(path).is_dir() else Path(path).parent
    settings = needs("yaml", "An MLflow folder").safe_load(read_bytes(folder / "MLmodel"))
    flavours = settings["flavors"]
    name = next((name for name in _FLAVOURS if name in flavours), None)
    if name is None:
        raise refuse(
            f"an MLflow model of the flavour {some([*flavours])}",
            f"The flavours that can be are {', '.join(_FLAVOURS)}.",
        )
    reader = open_model(_inside(folder, flavours[name][_FLAVOURS[name]]), allow_pickle)
    if isinstance(reader, CatBoostReader) and not reader.kind:
        reader.kind = flavours[name].get("model_type", "")
    names = _signature_names(settings)
    if len(names) == reader.width and (not reader.names or are_same_names(names, reader.names)):
        reader.names = names
    return reader


def from_object(model: Any) -> ModelReader:
    """What `mlflow.pyfunc.load_model` returns."""
    if not hasattr(model, "get_raw_model"):
        raise not_fitted(model)
    if not _FLAVOURS.keys() & model.metadata.flavors:
        raise refuse("an MLflow model of the flavour 'python_function'")
    return open_object(model.get_raw_model())


def _inside(folder: Path, name: str) -> Path:
    """Links are followed, so that none leads out either."""
    path = folder / name
    if folder.resolve() not in path.resolve().parents:
        raise TreecompileError(f"The MLmodel file in {folder} names {name!r}, which is outside it.")
    if MLFLOW.accepts(str(path), b""):
        raise DamagedModel("its MLmodel file names another")
    return path


def _signature_names(settings: Any) -> list[str]:
    """Empty for a tensor, or for columns that have only their numbers."""
    inputs = json.loads((settings.get("signature") or {}).get("inputs") or "[]")
    names = [each.get("name") for each in inputs if each["type"] != "tensor"]
    return names if all(isinstance(name, str) for name in names) else []
