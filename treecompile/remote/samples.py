"""Which of a model's samples a table in a database holds, and how its holdout is found again."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from treecompile.data.database import open_database
from treecompile.errors import TreecompileError
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Column, Target, has_column
from treecompile.remote.measure import evidence_of, measure_there
from treecompile.remote.selection import Lottery, Selection
from treecompile.remote.table import RemoteTable
from treecompile.remote.types import check_types
from treecompile.rules.holdout import digest
from treecompile.rules.samples import built_on_these_rows, name_of_whole


def dealt(
    rows: Selection,
    columns: Iterable[Column],
    target: Target,
    excluded: Collection[str],
    seed: int,
    may_repeat: bool = True,
) -> Selection:
    """The lots rest on columns that the rules file names, so that they can be drawn again."""
    stored = [column for column in columns if not column.formula and column.name not in excluded]
    drawn_by = [*stored, target.as_column()]
    return rows.dealt(drawn_by, seed) if may_repeat else rows.with_lottery(Lottery(drawn_by, seed))


def parted(rows: Selection, holdout: float) -> dict[str, Selection]:
    if not holdout:
        return {"development": rows}
    parts = {"development": rows.with_lots(holdout, 1), "holdout": rows.with_lots(0, holdout)}
    if not all(part.has_row() for part in parts.values()):
        raise TreecompileError(f"A holdout of {holdout} of {rows.remote.name} leaves a side empty.")
    return parts


def totals_digest(parts: Sequence[Evidence]) -> str:
    """A table has no order of rows, so its rules know it by its size and its target's totals."""
    totals = np.sum([part.totals().sum(0) for part in parts], 0)
    return digest(
        np.array([sum(part.rows for part in parts), *(float(f"{x:.9g}") for x in totals)])
    )


def counted(model: RuleSet, remote: RemoteTable) -> tuple[Selection, Evidence]:
    """The labelled rows or, if the table has no target, all of them."""
    rows, has_target = Selection(remote), has_column(model.target.name, remote.names)
    check_types(remote, [*model.inputs, model.target.as_column()] if has_target else model.inputs)
    rows = rows.labelled(model.target) if has_target else rows
    return rows, evidence_of(model, rows)


def is_training_table(model: RuleSet, found: Evidence) -> bool:
    """For rules that have lost their figures."""
    is_in_doubt = "development" not in model.evidence and found.has_outcomes
    return is_in_doubt and model.origin.get("digest") == totals_digest([found])


def new_sample_there(model: RuleSet, db: Any, table: str) -> Evidence:
    model.policy("Adding a sample from a database")
    with open_database(db) as database:
        evidence = measure_there(model, RemoteTable(database, table))[0]
    assert evidence is not None
    if is_training_table(model, evidence):
        raise built_on_these_rows()
    return evidence


def samples_there(model: RuleSet, remote: RemoteTable, name: str | None) -> dict[str, Selection]:
    """The samples that a table holds: ones that the model knows, or else a new one."""
    rows, found = counted(model, remote)
    if whole := name_of_whole(model, found, is_training_table(model, found), name):
        return {whole: rows}
    return _split_as_before(model, rows, found) or {"development": rows}


def _split_as_before(model: RuleSet, rows: Selection, found: Evidence) -> dict[str, Selection]:
    """Nothing if the holdout cannot be found again, as when it was drawn in memory."""
    origin, columns = model.origin, model.columns.values()
    has_columns = all(has_column(name, rows.remote.names) for name in model.supplied)
    if origin.get("sample") != "all" or not (
        origin.get("holdout") and has_columns and found.has_outcomes
    ):
        return {}
    rows = dealt(rows, columns, model.target, origin.get("exclude", ()), origin.get("seed", 0))
    parts, known = parted(rows, origin["holdout"]), model.evidence.get("holdout")
    if known and not np.array_equal(evidence_of(model, parts["holdout"]).covered, known.covered):
        return {}
    return parts
