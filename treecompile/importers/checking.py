"""Checking an imported model against the library's own predictions."""

import copy
import warnings
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log, needs
from treecompile.importers.convert import Imported, convert
from treecompile.importers.foreign import Stated
from treecompile.ir.schema import Column
from treecompile.rules.measure import as_read, without_identifiers
from treecompile.score.probes import probe_table
from treecompile.score.scorer import Scorer, scorer_for

_MOST_WALKS = 5_000_000  # rows of data x trees


def checked_import(
    source: Any, data: Any, target: str | None, stated: Stated, allow_pickle: bool
) -> Imported:
    """Import a model and, if the library's own is at hand, refuse it unless the two agree."""
    log.info("Reading the model")
    imported = convert(source, data, target, stated, allow_pickle)
    if imported.live is not None:
        imported = _checked(imported, stated)
    return replace(imported, model=without_identifiers(imported.model))


def _checked(imported: Imported, stated: Stated) -> Imported:
    if stated.missing is not None:  # a wrapper reads this itself, and a Booster's is passed on
        imported = replace(imported, live=copy.copy(imported.live))
        imported.live.missing = stated.missing
    log.info("Checking the rules against the model")
    scorer, tables = scorer_for(imported.model), [probe_table(imported.model)]
    if imported.data:
        step = imported.data.rows * len(imported.model.body.trees) // _MOST_WALKS + 1
        tables.append(imported.data.take(slice(None, None, step)))
    refusals = [(table, _check(imported, scorer, as_read(scorer.model, table))) for table in tables]
    checked_rows = sum(table.rows for table, refusal in refusals if refusal is None)
    if not checked_rows:
        raise TreecompileError(
            "Cannot check the rules, as the model refuses the rows that it is given: "
            f"{refusals[-1][1]}. Pass as data some rows that it can predict."
        )
    for table, refusal in refusals:
        if refusal is not None:
            log.warning("The check left out %s, which the model refuses: %s.", table.name, refusal)
    return replace(imported, checked_rows=checked_rows)


def _check(imported: Imported, scorer: Scorer, table: Table) -> str | None:
    """Compare the two, or return why the library refuses the rows.

    It may refuse only blanks or unseen categories. Then those values are left out.
    """
    refusal = None
    for blanks, unseen in product((True, False), repeat=2):
        cells = {
            name: _acceptable(
                table.cells.get(name), column, imported.dtypes[name], table.rows, blanks, unseen
            )
            for name, column in imported.model.columns.items()
        }
        try:
            with warnings.catch_warnings(action="ignore"):
                theirs = _library_scores(imported, _frame(imported, cells))
        except (ValueError, TypeError) as error:
            refusal = str(error).partition("\n")[0].removesuffix(".")
        else:
            _compare(imported, scorer, Table(table.name, table.rows, cells), theirs)
            return None
    return refusal


def _acceptable(
    cells: Cells | None, column: Column, dtype: Any, rows: int, blanks: bool, unseen: bool
) -> Cells:
    if cells is None or cells.kind != column.kind:  # no rule tests it
        cells = Cells(column.kind, np.zeros(rows, int), column.levels or ("",))
        if column.kind != "text":
            return Cells(
                column.kind, np.full(rows, float(column.levels[0]) if column.levels else 0.0)
            )
    unwanted = cells.missing & (not blanks)
    if column.levels and not unseen:
        unwanted |= (cells.codes(column.levels) < 0) & ~cells.missing
    if column.kind == "text":
        levels = (*cells.levels, *(column.levels or [""])[:1])
        return Cells("text", np.where(unwanted, len(cells.levels), cells.values), levels)
    usual = float(column.levels[0]) if column.levels else 0.0
    values = np.where(unwanted, usual, np.clip(cells.values.astype(float), -1e38, 1e38))
    return Cells(column.kind, values.astype(np.float32 if dtype == np.float32 else float))


def _frame(imported: Imported, cells: dict[str, Cells]) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for name, each in cells.items():
        columns[name] = each.values
        if levels := imported.foreign.categories.get(name):
            columns[name] = pd.Categorical.from_codes(each.codes(levels), pd.Index(levels))
        elif each.kind == "text":
            texts = np.array([*each.levels, np.nan], object)
            columns[name] = pd.Series(texts[each.values], dtype=object)
    live = imported.live  # the rules may spell its names otherwise
    names = getattr(live, "feature_names_in_", getattr(live, "feature_names", None))
    return pd.DataFrame(columns).set_axis(range(len(columns)) if names is None else names, axis=1)


def _library_scores(imported: Imported, frame: pd.DataFrame) -> Any:
    live = imported.live
    if hasattr(live, "save_raw"):
        matrix = needs("xgboost", "A Booster").DMatrix(
            frame, missing=getattr(live, "missing", np.nan), enable_categorical=True
        )
        is_vote = imported.foreign.library.endswith("multi:softmax")
        scores = live.predict(matrix, output_margin=is_vote, validate_features=False)
        if is_vote:  # it gives no probabilities of its own
            odds = np.exp(scores - scores.max(1, keepdims=True))
            return odds / odds.sum(1, keepdims=True)
        return scores
    has_shares = imported.model.target.classes and hasattr(live, "predict_proba")
    return live.predict_proba(frame) if has_shares else live.predict(frame)


def _compare(imported: Imported, scorer: Scorer, table: Table, theirs: Any) -> None:
    theirs, tolerance = (
        np.asarray(theirs, float).reshape(table.rows, -1),
        imported.foreign.tolerance,
    )
    ours = (
        scorer.probabilities(table)
        if scorer.model.target.classes
        else scorer.predict(table)[:, None]
    )
    ours = ours[:, -theirs.shape[1] :]
    # A sum rounds at the size of its terms, however near to zero it ends.
    agrees = np.isclose(ours, theirs, tolerance, tolerance * max(1, np.abs(theirs).max())).all(1)
    if not agrees.all():
        row = int(agrees.argmin())
        values = ", ".join(f"{name} = {value!r}" for name, value in table.row(row).items())
        raise TreecompileError(
            f"Cannot compile this {imported.foreign.library} exactly: it gives "
            f"{theirs[row].tolist()} and the rules give {ours[row].tolist()} for {values}."
        )
