"""The labels of CatBoost's categories, of which it saves only hashes.

Labels that may be among them are hashed and looked up. Any hash that is left over is a category
that the rules would take for an unseen one, so the model is then refused.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from treecompile.data.table import Cells
from treecompile.errors import TreecompileError, needs
from treecompile.importers.catboost.statistics import CountTable
from treecompile.importers.features import Feature
from treecompile.importers.foreign import Hints
from treecompile.importers.spelled import as_whole

Hashes = dict[str, int]  # by label

_USUAL_LABELS = [*map(str, range(-1, 1000)), "False", "True", ""]


def as_json(model: Any, pool: Any = None) -> Any:
    """Given a pool, CatBoost also saves the hash of each of its labels."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def known_labels(
    info: Any, tables: Mapping[str, CountTable], features: Sequence[Feature], hints: Hints
) -> list[Hashes]:
    """For each categorical feature, all the labels that the model tells from an unseen one."""
    columns = info.get("categorical_features", [])
    if not tables and not any(column.get("values") for column in columns):
        return [{} for _ in columns]
    own = [features[column["flat_feature_index"]] for column in columns]
    in_data = [_labels_in(hints.get(feature.column)) | _made_by_steps(feature) for feature in own]
    hashes = _saved_hashes(info)
    if not hashes or find_spec("catboost"):
        hashes |= _hashed({*_USUAL_LABELS}.union(*in_data))

    known: list[set[str]] = [set() for _ in columns]
    elements = {each["identifier"]: each["elements"] for each in info.get("ctrs", [])}
    for name in sorted(elements, key=lambda name: len(elements[name])):
        places = [each["cat_feature_index"] for each in elements[name] if is_category(each)]
        tried = [[*hashes]]
        if len(places) > 1:  # to try every label in every place would take too long
            tried = [[*hashes.keys() & (known[at] | in_data[at])] or [*hashes] for at in places]
        values = [[hashes[label] for label in labels] for labels in tried]
        rows = tables[name].rows_for(values + [[0, 1]] * (len(elements[name]) - len(places)))
        if len(np.unique(rows[rows >= 0])) < len(tables[name]):
            raise _unknown([own[at] for at in places])
        for at, labels, found in zip(places, tried, np.nonzero(rows >= 0), strict=False):
            known[at].update(labels[index] for index in found.tolist())

    for at, column in enumerate(columns):
        if one_hot := set(column.get("values", ())):
            if not one_hot <= set(hashes.values()):
                raise _unknown([own[at]])
            known[at].update(label for label, value in hashes.items() if value in one_hot)
    return [{label: hashes[label] for label in sorted(labels)} for labels in known]


def is_category(element: Any) -> bool:
    return bool(element["combination_element"] == "cat_feature_value")


def whole_numbers_in(cells: Cells) -> set[float]:
    return {value for value in _numbers(cells) if value.is_integer() and abs(value) < 2**53}


def _numbers(cells: Cells) -> list[float]:
    return [*map(float, np.unique(cells.values[np.isfinite(cells.values)]))]


def _labels_in(cells: Cells | None) -> set[str]:
    """Numbers may have been given to CatBoost as integers, or made text beforehand."""
    if cells is None:
        return set()
    if cells.kind == "text":
        return set(cells.levels)
    values = _numbers(cells)
    if cells.kind == "date":
        return {str(cells.label(value)) for value in values}
    return {*map(as_whole, values), *map(str, values)}


def _made_by_steps(feature: Feature) -> set[str]:
    """Such as an imputer's fill, or an encoder's codes."""
    texts = {value for value in feature.seen if isinstance(value, str)}
    return texts | {as_whole(code) for code in feature.codes if code.is_integer()}


def _saved_hashes(info: Any) -> Hashes:
    """They are written unsigned here, and signed wherever the model uses them."""
    saved = info.get("cat_features_hash") or []
    return {each["value"]: (each["hash"] + 2**31) % 2**32 - 2**31 for each in saved}


def _hashed(labels: Iterable[str]) -> Hashes:
    """CatBoost has no call for its hash, so it is made to save a tiny model with these labels."""
    catboost = needs("catboost", "A CatBoost file that does not hold its categories' labels")
    rows = [[label, number % 2] for number, label in enumerate(labels)]
    pool = catboost.Pool(rows, [number for _, number in rows], cat_features=[0])
    model = catboost.CatBoostRegressor(
        iterations=1, depth=1, thread_count=1, silent=True, allow_writing_files=False
    )
    return _saved_hashes(as_json(model.fit(pool), pool)["features_info"])


def _unknown(features: Sequence[Feature]) -> TreecompileError:
    names = " and ".join(repr(feature.column) for feature in features)
    return TreecompileError(
        f"CatBoost saves only hashes of the categories of {names}, and some of their labels are "
        "not known. Pass as data the table that it was trained on, with any missing values filled "
        "alike."
    )
