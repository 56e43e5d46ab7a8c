"""Spark's feature stages, folded into the features that a model sees.

A value that a stage would refuse or skip gets the result that handleInvalid="keep" gives it.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from treecompile.data.table import Cells
from treecompile.importers.features import UNSEEN_INTEGER, Feature, replacing
from treecompile.importers.foreign import Hints, refuse
from treecompile.importers.spark.stages import SparkStage
from treecompile.importers.spelled import as_whole, may_hold_numbers, numbers_in
from treecompile.ir.conditions import Condition, Ranges, below, union, with_missing

Features = list[Feature]


class SparkType(NamedTuple):
    name: str
    cast: Callable[[Any], Any]  # from a value as the rules have it


@dataclass
class RawColumns:
    """What the stages show of the table that Spark must be given, for the check."""

    names: list[str]  # as the stages spell them
    is_vector: bool  # there is just one, which holds all the numbers
    hints: Hints
    types: dict[str, SparkType] = field(default_factory=dict)  # of those that may be no doubles
    with_nan: set[str] = field(default_factory=set)  # whose blanks are NaN, and not null
    invalid: list[Condition] = field(default_factory=list)  # values that Spark refuses or skips

    def note_invalid(self, stage: SparkStage, feature: Feature, values: Condition) -> None:
        if not stage.keeps_invalid:
            self.invalid.append(feature.pull(values))


def labels_of(indexer: SparkStage, place: int) -> list[str]:
    saved = indexer.rows()[0]
    return [*(saved["labelsArray"][place] if "labelsArray" in saved else saved["labels"])]


def _indexer(stage: SparkStage, place: int, given: Features, raw: RawColumns) -> Features:
    (feature,), labels = given, labels_of(stage, place)
    kind, levels = _typed(labels, feature, raw.hints.get(feature.column))
    raw.types.setdefault(feature.column, kind)
    codes: dict[Any, int] = {level: code for code, level in enumerate(levels)}
    missing = len(labels)
    if kind.name == "double" and "NaN" in labels:
        missing = codes.pop(levels[labels.index("NaN")])
        raw.with_nan.add(feature.column)
    coded = _coded(feature, codes, len(labels), missing)
    raw.note_invalid(stage, coded, Ranges.points(feature.column, [len(labels)]))
    return [coded]


def _typed(labels: list[str], feature: Feature, cells: Cells | None) -> tuple[SparkType, list[Any]]:
    """Spark makes the column text, and so the labels show what type it had."""
    if feature.steps or may_hold_numbers(feature, cells):
        if numbers := numbers_in(labels, as_whole):
            return SparkType("long", lambda x: UNSEEN_INTEGER if x % 1 else int(x)), numbers
        if numbers := numbers_in(labels, _as_double):
            return SparkType("double", float), numbers
    if cells and cells.kind == "boolean" and {*map(str.lower, labels)} <= {"true", "false"}:
        by_flag = {label.lower() == "true": label for label in labels}
        if len(by_flag) == len(labels):
            return SparkType("string", lambda flag: by_flag.get(bool(flag), "")), [*by_flag]
    return SparkType("string", str), labels


def _as_double(number: float) -> str:
    """As Java writes it."""
    if math.isnan(number):
        return "NaN"
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, _, power = np.format_float_scientific(number, trim="0").partition("e")
    return f"{digits}E{int(power)}"


def _coded(feature: Feature, codes: dict[Any, int], unseen: int, missing: int) -> Feature:
    coded = feature.encoded([*codes], codes, unseen, missing)
    # What an earlier stage made are not the raw column's categories.
    return replace(coded, kind=feature.kind, levels=feature.levels) if feature.steps else coded


def _assembler(stage: SparkStage, place: int, given: Features, raw: RawColumns) -> Features:
    for feature in given:
        raw.note_invalid(stage, feature, _blanks(feature))
    return given


def _blanks(feature: Feature) -> Ranges:
    return Ranges(feature.column, (), False, missing=True)


def _vector_indexer(stage: SparkStage, place: int, given: Features, raw: RawColumns) -> Features:
    features = [*given]
    for at, codes in stage.rows()[0]["categoryMaps"].items():
        features[at] = _coded(features[at], codes, len(codes), len(codes))
        raw.note_invalid(stage, features[at], Ranges.points(given[at].column, [len(codes)]))
    return features


def _one_hot(stage: SparkStage, place: int, given: Features, raw: RawColumns) -> Features:
    """A number counts by its whole part. One out of range is a further category."""
    (feature,), size = given, stage.rows()[0]["categorySizes"][place]
    if not feature.steps:
        feature = replace(feature, levels=tuple(range(size)))
    width = size + stage.keeps_invalid - stage.settings.get("dropLast", True)
    sets = [Ranges.span(feature.column, below(code), below(code + 1)) for code in range(size)]
    sets.append(~Ranges.span(feature.column, below(0), below(size), missing=True))
    raw.note_invalid(stage, feature, sets[-1] | _blanks(feature))
    return [_stepped(feature, [(~own, 0), (own, 1)], math.nan) for own in sets[:width]]


def _bucketizer(stage: SparkStage, place: int, given: Features, raw: RawColumns) -> Features:
    """Spark refuses a number beyond the ends, and here it goes to the nearest bucket."""
    (feature,), splits = given, stage.each("splits", "splitsArray")[place]
    cuts = [None, *(below(float(split)) for split in splits[1:-1]), None]
    buckets = [Ranges.span(feature.column, low, high) for low, high in pairwise(cuts)]
    raw.with_nan.add(feature.column)  # which has a bucket, while a null stays null
    raw.note_invalid(stage, feature, _blanks(feature))
    return [_stepped(feature, [(own, at) for at, own in enumerate(buckets)], len(buckets))]


def _stepped(feature: Feature, results: Iterable[tuple[Ranges, int]], missing: float) -> Feature:
    """After a step that has one result for each of some sets of numbers."""

    def pull(condition: Condition) -> Condition:
        met = [numbers for numbers, result in results if result in condition]
        return with_missing(union([Ranges(feature.column, (), False), *met]), missing in condition)

    return feature.after(pull)


def _imputer(stage: SparkStage, place: int, given: Features, raw: RawColumns) -> Features:
    """In a column of integers Spark drops the fill's fraction, and it does not save the type."""
    (feature,), fill = given, stage.rows()[0][stage.links[place][0][0]]
    cells, code = raw.hints.get(feature.column), float(stage.settings.get("missingValue", "NaN"))
    has_fractions = cells is not None and (cells.values[~cells.missing] % 1).any()

    def pull(condition: Ranges) -> Condition:
        # Between integers a tree cuts at a half, so any other cut shows that they were not.
        between = [cut for cut in condition.cuts if (fill <= cut) != (math.trunc(fill) <= cut)]
        if between and not has_fractions and all(cut % 0.5 == 0 for cut in between):
            raise refuse(
                f"the Imputer of {feature.column!r}, whose {fill:g} is another number in a column "
                "of integers,",
                "Use strategy='median', or pass as data rows that show it to have fractions.",
            )
        filled = replacing(None, fill)(condition)
        return filled if math.isnan(code) else replacing(code, fill)(filled)

    return [feature.after(pull)]


STEPS: dict[str, Callable[[SparkStage, int, Features, RawColumns], Features]] = {
    "StringIndexerModel": _indexer,
    "VectorAssembler": _assembler,
    "VectorIndexerModel": _vector_indexer,
    "OneHotEncoderModel": _one_hot,
    "Bucketizer": _bucketizer,
    "ImputerModel": _imputer,
}
