"""CatBoost's models and files: their columns, their classes, and what `predict` returns."""

import json
import math
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from treecompile.data.categories import LOADED_AS_BLANK
from treecompile.errors import DamagedModel, needs
from treecompile.importers.catboost.categories import (
    Hashes,
    as_json,
    known_labels,
    whole_numbers_in,
)
from treecompile.importers.catboost.splits import Questions
from treecompile.importers.catboost.statistics import CountTable
from treecompile.importers.catboost.trees import trees_of
from treecompile.importers.features import UNSEEN, Feature
from treecompile.importers.foreign import Foreign, Hints, refuse
from treecompile.importers.opening import ModelReader, not_fitted, unreadable
from treecompile.importers.pipelines import Matrix, class_name
from treecompile.importers.registry import is_json
from treecompile.importers.spelled import as_whole, may_hold_numbers, numbers_in
from treecompile.ir.head import Head, Link, Threshold
from treecompile.ir.schema import Label

SKOPS_TYPES: set[str] = set()

_CLASS_LINKS: dict[str, Link] = {
    "Logloss": "logistic",
    "CrossEntropy": "logistic",
    "Focal": "logistic",
    "MultiClass": "softmax",
    "MultiClassOneVsAll": "logistic",
}
_TRIAL = """import sys, catboost
catboost.CatBoost().load_model(sys.argv[1]).save_model(sys.argv[2], "json")"""


def from_file(path: str, content: bytes, allow_pickle: bool) -> "CatBoostReader":
    if is_json(content):
        return CatBoostReader(json.loads(content), path=path)
    catboost = needs("catboost", "A .cbm file")
    if _crashes_catboost(path):
        raise DamagedModel("it is damaged, and crashes CatBoost")
    model = catboost.CatBoost().load_model(path)
    return CatBoostReader(_document(model), model)


def from_object(model: Any) -> ModelReader:
    if not hasattr(model, "is_fitted") or not model.is_fitted():
        raise not_fitted(model)
    return CatBoostReader(_document(model), model, kind=class_name(model))


def _crashes_catboost(path: str) -> bool:
    """It trusts the offsets in its file, so another process tries the file first."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-Pc", _TRIAL, path, f"{folder}/model.json"]
        return subprocess.run(command, capture_output=True, check=False).returncode not in (0, 1)


def _document(model: Any) -> Any:
    places = {
        "text_features": model.get_text_feature_indices(),
        "embedding_features": model.get_embedding_feature_indices(),
    }
    for kind, own in places.items():
        if own:
            raise refuse(f"CatBoost's {kind}, such as {model.feature_names_[own[0]]!r},")
    return as_json(model)


class CatBoostReader(ModelReader):
    default_name = "f{}"

    def __init__(self, document: Any, model: Any = None, kind: str = "", path: str = "") -> None:
        """`kind` is the name of the model's class, which a file does not say."""
        self.document, self.model, self.kind, self.path = document, model, kind, path
        self.info, self.settings = document["features_info"], document.get("model_info", {})
        self.categorical = self.info.get("categorical_features", [])
        columns = [*self.info.get("float_features", []), *self.categorical]
        names = {each["flat_feature_index"]: each.get("feature_id", "") for each in columns}
        self.width = max(names) + 1
        self.names = [names.get(place, "") for place in range(self.width)]
        if all(name in ("", str(place)) for place, name in enumerate(self.names)):
            self.names = []
        loss = self.settings.get("params", self.settings).get("loss_function", {})
        self.loss = (json.loads(loss) if isinstance(loss, str) else loss).get("type", "")

    @cached_property
    def live(self) -> Any:
        """A JSON file needs no library, but is checked against it where there is one."""
        if self.model is None and find_spec("catboost"):
            with unreadable(self.path):
                return needs("catboost", "The check").CatBoost().load_model(self.path, "json")
        return self.model

    def read(self, matrix: Matrix, hints: Hints) -> Foreign:
        tables = {name: CountTable(own) for name, own in self.document.get("ctr_data", {}).items()}
        features, categories = list(matrix.features), dict[str, Sequence[Any]]()
        labels = known_labels(self.info, tables, features, hints)
        for column, own in zip(self.categorical, labels, strict=True):
            raw = features[column["flat_feature_index"]]
            features[column["flat_feature_index"]] = coded = _coded(raw, own, hints)
            if coded.kind != "text" and not raw.steps:  # CatBoost takes no floats for these
                categories[raw.column] = [*map(int, coded.levels)] or [0]
        scale, bias = self.document.get("scale_and_bias", [1, []])
        trees = trees_of(self.document, Questions(self.info, tables, features, labels), scale)
        scores = trees[0].values.shape[1]
        base = (bias if isinstance(bias, list) else [bias] * scores) or [0.0] * scores
        if {tree.values.shape[1] for tree in trees} != {len(base)}:
            raise DamagedModel("its leaves do not match its splits")
        head, is_classifier = self._head(scores)
        classes = self._classes(scores) if is_classifier else []
        return Foreign(
            f"CatBoost {self.loss}".strip(),
            features,
            trees,
            classes,
            base,
            head,
            knows_labels=bool(self._class_settings.get("class_names")),
            categories=categories,
            notes=Threshold(1, self._threshold).notes() if self._threshold != 0.5 else {},
        )

    def live_scores(self, frame: pd.DataFrame, foreign: Foreign) -> Any:
        for column in self.categorical:
            place = column["flat_feature_index"]
            frame[place] = pd.Series([*map(_spelled, frame[place])], dtype=object)
        rows = frame.to_numpy(object) if self.categorical else frame.to_numpy()
        if foreign.classes:
            shares = self.live.predict(rows, prediction_type="Probability")
            return shares[:, self._class_places(len(foreign.base or ()))]
        if self.kind and self.kind == class_name(self.live):
            return self.live.predict(rows)
        is_count = foreign.head.link == "exp"
        return self.live.predict(rows, prediction_type="Exponent" if is_count else "RawFormulaVal")

    def _head(self, scores: int) -> tuple[Head, bool]:
        link = _CLASS_LINKS.get(self.loss)
        if scores > 1 and not self.loss.startswith("MultiClass"):
            raise refuse(f"CatBoost's {self.loss or 'model'}, which has several outputs,")
        if self.kind == "CatBoostClassifier" or (link and self.kind in ("", "CatBoost")):
            odds_against = 1 / max(self._threshold, 1e-300) - 1
            return Head(link or "logistic", cut=0.0 - math.log(max(odds_against, 1e-300))), True
        is_count = self.loss in ("Poisson", "Tweedie") and self.kind in ("", "CatBoostRegressor")
        return Head("exp" if is_count else "identity"), False

    @property
    def _threshold(self) -> float:
        return float(self.settings.get("binclass_probability_threshold", 0.5))

    @property
    def _class_settings(self) -> Any:
        return self.settings.get("class_params") or self.settings.get("multiclass_params", {})

    def _class_places(self, scores: int) -> list[int]:
        """A class that was listed but had no rows has no score, and is left out."""
        if scores == 1:
            return [0, 1]
        return [*map(int, self._class_settings.get("class_to_label", range(scores)))]

    def _classes(self, scores: int) -> list[Label]:
        names, places = self._class_settings.get("class_names"), self._class_places(scores)
        classes = [names[place] if names else place for place in places]
        is_float = self._class_settings.get("class_label_type") == "Float"
        return [*map(float, classes)] if is_float else classes


def _coded(feature: Feature, labels: Hashes, hints: Hints) -> Feature:
    """Each label by its place, and after them the unseen ones. CatBoost makes an integer text."""
    cells, known = hints.get(feature.column), list[Any](labels)
    others = set()  # the model may name only one of a one-hot column's categories, or none
    if not may_hold_numbers(feature, cells):
        others = {*hints[feature.column].levels} - LOADED_AS_BLANK
    elif (numbers := numbers_in(known, as_whole)) is not None:
        known = numbers
        others = whole_numbers_in(cells) if cells and feature.is_raw else set()
    codes = {level: place for place, level in enumerate(known)}
    levels = sorted({*known, *others})
    missing = codes.get("", len(known))  # a text file cannot tell the two apart
    return feature.encoded(levels, codes, len(known), missing) if levels else feature


def _spelled(value: Any) -> str:
    """CatBoost refuses a blank category, and the rules take it for the empty text."""
    if pd.isna(value):
        return ""
    if isinstance(value, str):
        return value
    return as_whole(value) if float(value).is_integer() else UNSEEN
