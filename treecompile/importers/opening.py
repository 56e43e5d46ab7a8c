"""Opening another library's model or its file, and what each library's reader must do."""

import codecs
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pandas as pd

from treecompile.data.table import Table
from treecompile.errors import DamagedModel, TreecompileError
from treecompile.files import read_bytes
from treecompile.importers.foreign import Foreign, Hints
from treecompile.importers.pipelines import Matrix, class_name
from treecompile.importers.registry import (
    CATBOOST,
    LIBRARIES,
    MODEL_FILES,
    SCIKIT_LEARN,
    dumped_by,
    library_of,
)
from treecompile.ir.model import RuleSet

_ADDRESS = re.compile(r"(runs|models|dbfs|mlflow-artifacts):/|\w\w+://")


class Doubt(NamedTuple):
    """The data suggests a setting that the library does not save, and the user has not stated."""

    error: TreecompileError
    rows: Table  # as the model would see them with that setting


class ModelReader(ABC):
    names: list[str]  # of the raw columns, if the model knows them
    width: int
    default_name: str  # of a column that has only its number
    live: Any  # the library's own object, or None for a model that is only a file
    has_text_labels = False  # its library makes the classes text, whatever the target's type

    @abstractmethod
    def read(self, matrix: Matrix, hints: Hints) -> Foreign: ...

    def live_scores(self, frame: pd.DataFrame, foreign: Foreign) -> Any:
        """The library's own probabilities or estimates. The frame's columns are numbered."""
        frame = frame.set_axis(getattr(self.live, "feature_names_in_", frame.columns), axis=1)
        if foreign.classes and hasattr(self.live, "predict_proba"):
            return self.live.predict_proba(frame)
        return self.live.predict(frame)

    def live_classes(self, frame: pd.DataFrame, foreign: Foreign) -> Any:
        """The library's own choices, or None if they follow from its scores and nothing else."""
        return None

    def state_missing(self, missing: float) -> None:
        raise TreecompileError(
            "--missing is only for an XGBoost model with no pipeline. Other models save it."
        )

    def doubt(self, model: RuleSet, foreign: Foreign, rows: Table) -> Doubt | None:
        return None


def open_model(source: Any, allow_pickle: bool) -> ModelReader:
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, dict | list):
            _refuse_dump(f"This {type(source).__name__}", repr(source).encode())
        return open_object(source)
    path = os.fspath(source)
    if _ADDRESS.match(path):
        raise TreecompileError(f"{path} is an address. Download the model, and import the copy.")
    is_folder = os.path.isdir(path)
    content = b"" if is_folder else read_bytes(path).removeprefix(codecs.BOM_UTF8)
    _refuse_dump(path, content)
    for library in LIBRARIES:
        if library.accepts(path, content):
            reader: ModelReader = library.load().from_file(path, content, allow_pickle)
            return reader
    if is_folder:
        raise TreecompileError(f"{path} is not a folder in which Spark ML or MLflow saved a model.")
    raise TreecompileError(f"{path} is not {', '.join(MODEL_FILES[:-1])} or {MODEL_FILES[-1]}.")


def _refuse_dump(name: str, head: bytes) -> None:
    if library := dumped_by(head):
        raise TreecompileError(
            f"{name} is a dump, which {library} itself cannot load. Import the model, or the file "
            "that its save_model writes."
        )


def open_object(model: Any) -> ModelReader:
    """scikit-learn's reader says what is wrong with an object of no known library."""
    model = getattr(model, "best_estimator_", model)
    if class_name(model) == "Pipeline" and len(model) == 1 and library_of(model[0]) is CATBOOST:
        model = model[0]  # which keeps the names of its columns where a pipeline does not look
    reader: ModelReader = (library_of(model) or SCIKIT_LEARN).load().from_object(model)
    return reader


def not_fitted(model: object) -> TreecompileError:
    return TreecompileError(f"This {class_name(model)} is not a fitted model.")


@contextmanager
def unreadable(source: object) -> Iterator[None]:
    """A damaged file, or an object of an unknown version, can fail in any way."""
    try:
        yield
    except TreecompileError:
        raise
    except Exception as error:
        name = source if isinstance(source, str | os.PathLike) else f"this {class_name(source)}"
        raise TreecompileError(f"Cannot read the model in {name}: {_cause(error)}.") from error


def _cause(error: Exception) -> str:
    """Python's own words mean nothing to the user."""
    if isinstance(error, DamagedModel):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        return f"it needs the module {error.name!r}, which is not installed"
    return "it is damaged or cut off, or from a version of its library that cannot be read"
