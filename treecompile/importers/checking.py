"""Checking an imported model against the library's own predictions."""

import warnings
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log
from treecompile.importers.convert import Converted, convert
from treecompile.importers.features import Feature
from treecompile.importers.foreign import Foreign
from treecompile.importers.leeway import distance_from_a_tie, leeway
from treecompile.importers.registry import Imported, Stated
from treecompile.ir.conditions import Ranges
from treecompile.ir.schema import Column
from treecompile.rules.measure import as_read, without_identifiers
from treecompile.score.probes import probe_table
from treecompile.score.scorer import Scorer, as_array, scorer_for

_MOST_WALKS = 5_000_000  # rows of data x trees
_LARGE = 1e38  # about the most that a float32 holds


def checked_import(source: Any, data: Any, target: str | None, stated: Stated) -> Imported:
    """Import a model and, if the library's own is at hand, refuse it unless the two agree."""
    log.info("Reading the model")
    converted = convert(source, data, target, stated)
    checked_rows = 0 if converted.reader.live is None else _rows_that_agree(converted)
    return Imported(without_identifiers(converted.model), converted.rows, checked_rows)


def _rows_that_agree(converted: Converted) -> int:
    log.info("Checking the rules against the model")
    scorer, tables = scorer_for(converted.model), [probe_table(converted.model)]
    if data := converted.rows:
        step = data.rows * len(converted.model.body.trees) // _MOST_WALKS + 1
        tables.append(data.take(slice(None, None, step)))
    refusals = [(each, _check(converted, scorer, as_read(scorer.model, each))) for each in tables]
    checked_rows = sum(table.rows for table, refusal in refusals if refusal is None)
    if not checked_rows:
        raise TreecompileError(
            "Cannot check the rules, as the model refuses the rows that it is given: "
            f"{refusals[-1][1]}. Pass as data some rows that it can predict."
        )
    for table, refusal in refusals:
        if refusal is not None:
            log.warning("The check left out %s, which the model refuses: %s.", table.name, refusal)
    return checked_rows


def _check(converted: Converted, scorer: Scorer, table: Table) -> str | None:
    """Compare the two, or return why the library refuses the rows.

    It may refuse only blanks, unseen categories, or values that a step cannot take, such as 0 for
    a log. Then those values are left out.
    """
    refusal, foreign = None, converted.foreign
    for blanks, unseen, extremes in product((True, False), repeat=3):
        if not extremes and not converted.partial:
            continue
        cells = {
            name: _acceptable(converted, table, column, blanks, unseen)
            for name, column in converted.model.columns.items()
        }
        for feature in () if extremes else converted.partial:
            cells[feature.column] = _kept_finite(feature, cells[feature.column], blanks)
        try:
            with warnings.catch_warnings(action="ignore"):
                frame = _frame(foreign, cells)
                theirs = converted.reader.live_scores(frame, foreign)
                classes = converted.reader.live_classes(frame, foreign)
        except Exception as error:  # noqa: BLE001, as CatBoost has a kind of its own
            refusal = str(error).partition("\n")[0].removesuffix(".")
        else:
            accepted = Table(table.name, table.rows, cells)
            _compare(foreign, scorer, accepted, theirs)
            if classes is not None:
                _compare_classes(foreign, scorer, accepted, classes)
            return None
    return refusal


def _acceptable(
    converted: Converted, table: Table, column: Column, blanks: bool, unseen: bool
) -> Cells:
    cells, dtype = table.cells.get(column.name), converted.dtypes[column.name]
    floats = np.float32 if dtype == np.float32 else np.float64
    usual = float(column.levels[0]) if column.levels and column.kind != "text" else 1.0
    if cells is None or cells.kind != column.kind:  # no rule tests it
        real = converted.rows.cells.get(column.name) if converted.rows else None
        if real and real.kind == "text" and real.levels and column.kind != "text":
            return Cells("text", np.zeros(table.rows, int), real.levels[:1])  # a step may read it
        if column.kind != "text":
            return Cells(column.kind, np.full(table.rows, usual, floats))
        cells = Cells("text", np.zeros(table.rows, int), column.levels or ("",))
    unwanted = np.zeros(table.rows, bool) if blanks else cells.missing
    if column.levels and not unseen:
        unwanted |= (cells.codes(column.levels) < 0) & ~cells.missing
    if column.kind == "text":
        levels = (*cells.levels, column.levels[0] if column.levels else "")
        return Cells("text", np.where(unwanted, len(cells.levels), cells.values), levels)
    values = np.where(unwanted, usual, np.clip(cells.values.astype(float), -_LARGE, _LARGE))
    return Cells(column.kind, values.astype(floats))


def _kept_finite(feature: Feature, cells: Cells, blanks: bool) -> Cells:
    """With another value for each that makes the feature infinite, or blank if that is unwanted."""
    if cells.kind == "text":
        return cells
    try:
        allowed = feature.pull(Ranges.span(feature.column, -_LARGE, _LARGE, blanks))
    except TreecompileError:  # so the model does not test the feature
        return cells
    assert isinstance(allowed, Ranges)
    is_even = np.searchsorted(allowed.cuts, cells.values.astype(float)) % 2 == 0
    is_allowed = np.where(cells.missing, allowed.missing, is_even == allowed.lowest)
    choices = [1.0, *cells.values[is_allowed & ~cells.missing][:1], *np.add(allowed.cuts, 0.5)]
    usual = next((float(value) for value in choices if value in allowed), 1.0)
    return replace(cells, values=np.where(is_allowed, cells.values, usual))


def _frame(foreign: Foreign, cells: dict[str, Cells]) -> pd.DataFrame:
    """With its columns numbered, since the rules may spell their names otherwise."""
    columns: dict[int, Any] = {}
    for place, (name, each) in enumerate(cells.items()):
        if levels := foreign.categories.get(name):
            columns[place] = pd.Categorical.from_codes(each.codes(levels), pd.Index(levels))
        elif each.kind == "text":
            texts = np.array([*each.levels, np.nan], object)
            columns[place] = pd.Series(texts[each.values], dtype=object)
        else:
            columns[place] = each.values
    return pd.DataFrame(columns)


def _compare(foreign: Foreign, scorer: Scorer, table: Table, theirs: Any) -> None:
    theirs, tolerance = np.asarray(theirs, float).reshape(table.rows, -1), foreign.tolerance
    ours = scorer.probabilities(table) if foreign.classes else scorer.predict(table)[:, None]
    ours = ours[:, -theirs.shape[1] :]
    # A sum rounds at the size of its terms, however near to zero it ends.
    allowed = tolerance * max(1, np.abs(theirs).max()) + leeway(scorer, table, tolerance)[:, None]
    _refuse_unless(
        np.isclose(ours, theirs, tolerance, allowed).all(1), foreign, table, theirs, ours
    )


def _compare_classes(foreign: Foreign, scorer: Scorer, table: Table, theirs: Any) -> None:
    """Only a row within rounding of a tie may get another. The rules may have renamed them."""
    own = dict(zip(scorer.model.target.classes, foreign.classes, strict=True))
    ours = as_array([own[label] for label in scorer.predict(table).tolist()])
    distance = distance_from_a_tie(scorer.probabilities(table), foreign.notes)
    is_tied = distance <= foreign.tolerance + leeway(scorer, table, foreign.tolerance)
    _refuse_unless((ours == theirs) | is_tied, foreign, table, theirs[:, None], ours[:, None])


def _refuse_unless(agrees: Any, foreign: Foreign, table: Table, theirs: Any, ours: Any) -> None:
    if not agrees.all():
        row = int(agrees.argmin())
        values = ", ".join(f"{name} = {value!r}" for name, value in table.row(row).items())
        raise TreecompileError(
            f"Cannot compile this {foreign.library} exactly: it gives "
            f"{theirs[row].tolist()} and the rules give {ours[row].tolist()} for {values}."
        )
