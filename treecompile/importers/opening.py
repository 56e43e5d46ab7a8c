"""Finding out what a model or a model file is."""

import io
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any, Protocol

from treecompile.errors import TreecompileError, needs, some
from treecompile.files import PathLike, read_bytes
from treecompile.importers import lightgbm, scikit_learn, xgboost
from treecompile.importers.foreign import Foreign, Hints
from treecompile.importers.pipelines import Matrix, class_name, through

# The types that skops leaves to its caller to trust, and that the supported models hold.
_SKOPS_TYPES = {
    *("numpy.dtype", "builtins.bytearray", "collections.OrderedDict", "collections.defaultdict"),
    *("sklearn.tree._tree.Tree", "sklearn.compose._column_transformer._RemainderColsList"),
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    *("functools.partial", "sklearn.utils.validation.check_array"),
    *("xgboost.core.Booster", "xgboost.sklearn.XGBClassifier", "xgboost.sklearn.XGBRegressor"),
    *(
        "lightgbm.basic.Booster",
        "lightgbm.sklearn.LGBMClassifier",
        "lightgbm.sklearn.LGBMRegressor",
    ),
}


class Reader(Protocol):
    names: list[str]  # of the raw columns, if the model knows them
    width: int
    default_name: str

    def read(self, matrix: Matrix, hints: Hints) -> Foreign: ...


class _EstimatorReader:
    """A scikit-learn model, or a pipeline that ends in any supported model."""

    default_name = "x{}"

    def __init__(self, estimator: Any) -> None:
        self.steps: list[tuple[str, Any]] = []
        while class_name(estimator) == "Pipeline":
            *steps, (_, estimator) = estimator.steps
            self.steps += [
                (name, step) for name, step in steps if step not in (None, "passthrough")
            ]
        self.last, first = estimator, self.steps[0][1] if self.steps else estimator
        if not hasattr(first, "n_features_in_"):
            raise TreecompileError(f"This {class_name(first)} is not a fitted model.")
        self.names = [*map(str, getattr(first, "feature_names_in_", ()))]
        self.width = first.n_features_in_

    def read(self, matrix: Matrix, hints: Hints) -> Foreign:
        for name, step in self.steps:
            matrix = through(name, step, matrix)
        if booster := _booster_reader(self.last):
            # The steps show whether the booster's input was sparse.
            return replace(booster.read(matrix, hints), unsaved_missing="nothing")
        return scikit_learn.read(self.last, matrix)


def open_model(source: Any, allow_pickle: bool) -> tuple[Reader, Any]:
    """A reader, and the live model if there is one to check against."""
    if isinstance(source, str | os.PathLike):
        content = read_bytes(source).removeprefix(b"\xef\xbb\xbf")
        if content.startswith((b"tree\n", b"tree\r\n")):
            return lightgbm.Reader(content.decode()), None
        if content.startswith((b"{L", b"{i", b"{U")):  # XGBoost's binary JSON
            booster = needs("xgboost", "A .ubj file").Booster(model_file=bytearray(content))
            return xgboost.Reader(booster.save_raw("json")), None
        if content.lstrip().startswith(b"{"):
            return xgboost.Reader(content), None
        source = _stored_object(source, content, allow_pickle)
    source = getattr(source, "best_estimator_", source)
    return _booster_reader(source) or _EstimatorReader(source), source


def state_missing(reader: Reader, missing: Any) -> None:
    if not isinstance(missing, Real) or math.isinf(missing):
        raise TreecompileError(f"missing must be a number or nan, not {missing!r}.")
    if not isinstance(reader, xgboost.Reader):
        raise TreecompileError(
            "--missing is only for an XGBoost model with no pipeline. Other models save it."
        )
    reader.state_missing(float(missing))


def _booster_reader(model: Any) -> Reader | None:
    library = type(model).__module__.partition(".")[0]
    if library not in ("xgboost", "lightgbm"):
        return None
    if class_name(model) != "Booster" and not model.__sklearn_is_fitted__():
        raise TreecompileError(f"This {class_name(model)} is not a fitted model.")
    if library == "xgboost":
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        return xgboost.Reader(booster.save_raw("json"), model)
    return lightgbm.Reader(getattr(model, "booster_", model).model_to_string(), model)


def _stored_object(path: PathLike, content: bytes, allow_pickle: bool) -> Any:
    if zipfile.is_zipfile(io.BytesIO(content)):
        skops = needs("skops.io", "A skops file")
        asked = skops.get_untrusted_types(data=content)
        if unknown := sorted(set(asked) - _SKOPS_TYPES):
            raise TreecompileError(
                f"{path} holds types that no supported model has: {some(unknown)}."
            )
        return skops.loads(content, trusted=asked)
    if not content.startswith((b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"ccopy_reg")):
        raise TreecompileError(f"{path} is not XGBoost's JSON, LightGBM's text, skops or a pickle.")
    if not allow_pickle:
        raise TreecompileError(
            f"{path} looks like a pickle, and loading one runs code. If you trust it, pass "
            "--allow-pickle (in Python, allow_pickle=True)."
        )
    return needs("joblib", "A pickle").load(io.BytesIO(content))


@contextmanager
def unreadable(source: Any) -> Iterator[None]:
    """A damaged file, or an object of an unknown version, can fail in any way."""
    try:
        yield
    except TreecompileError:
        raise
    except Exception as error:
        name = source if isinstance(source, str | os.PathLike) else f"this {class_name(source)}"
        cause = (
            f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        )
        raise TreecompileError(
            f"Cannot read the model in {name}: {cause or repr(error)}."
        ) from error
