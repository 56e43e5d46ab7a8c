"""Each feature with the SQL that turns a row's value into the number of its cell.

A *cell* is one bin, special code or category of a column, or its blanks. A feature's `values` has
one value for each cell, in order, with NaN last. No two columns of a table share a cell's number.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treecompile.data.table import Cells
from treecompile.emit.sql.literals import Literals
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import one_of
from treecompile.learn.features import STAND_INS, EncodedFeature
from treecompile.remote.grow.bins import Bins
from treecompile.remote.values import first_met

_UNLISTED = "\0"  # which no engine's text holds


@dataclass(frozen=True, eq=False)
class Coding:
    feature: EncodedFeature
    sql: str
    cells: Counts  # their numbers, rising
    edges: Floats | None = None  # if a cell has several values, the places between the cells


def of_numbers(
    feature: EncodedFeature, bins: Bins, value: str, first: int, sql: Literals
) -> Coding:
    """`value` is SQL for the number or NULL, and `first` is the lowest cell that is free."""
    codes = feature.column.special
    after = first + int(bins.numbers.max(initial=-1)) + 1
    loose = np.arange(after, after + len(codes) + 1)  # the codes and the blanks
    arms = [
        (f"{value} = {sql.double(code)}", str(cell))
        for code, cell in zip(codes, loose, strict=False)
    ]
    for stretch in bins.stretches:
        test = "IS NOT NULL" if stretch.end == np.inf else f"<= {sql.double(stretch.end)}"
        arms.append((f"{value} {test}", stretch.sql(value, first, sql)))
    listed = " ".join(f"WHEN {test} THEN {cell}" for test, cell in arms)
    values = np.concatenate([bins.values, STAND_INS[: len(codes)], [np.nan]])
    return Coding(
        replace(feature, values=values),
        f"CASE {listed} ELSE {loose[-1]} END" if arms else str(loose[-1]),
        np.append(first + bins.numbers, loose),
        bins.edges,
    )


def of_levels(
    feature: EncodedFeature, commonest: Cells, has_rest: bool, first: int, sql: Literals
) -> Coding:
    """With `has_rest`, the values that are not among the feature's levels share a cell."""
    column, levels = feature.column, [*feature.levels]
    codes = commonest.codes(levels)
    tried = [*dict.fromkeys(codes[codes >= 0].tolist())]
    tests = [*(one_of(column, [levels[code]]) for code in tried), one_of(column, [], missing=True)]
    if has_rest:
        levels.append(_unlisted(column, levels))
    cells = first + np.arange(len(levels) + 1)
    results = [*cells[tried].tolist(), int(cells[-1]), int(cells[-2 if has_rest else -1])]
    values = np.append(np.arange(len(levels)), np.nan)
    feature = replace(feature, values=values, levels=levels, has_rest=has_rest)
    return Coding(feature, first_met({column.name: column}, tests, sql, results), cells)


def _unlisted(column: Column, levels: list[Any]) -> Label:
    """A value that is not among the levels. No rule ever names it."""
    if column.kind == "text":
        return _UNLISTED
    return "0001-01-01" if column.kind == "date" else max(levels) + 1
