"""Drift, from counts that are made in the database."""

from typing import Any

import numpy as np

from treecompile.audit.monitor import Drift, Seen, drift
from treecompile.data.database import open_database
from treecompile.errors import TreecompileError
from treecompile.ir.conditions import with_missing
from treecompile.ir.model import Policy, RuleSet
from treecompile.ir.schema import has_column
from treecompile.ir.spelling import one_of
from treecompile.remote.measure import first_met, group_expression, measure_there
from treecompile.remote.table import RemoteTable
from treecompile.remote.types import check_types


def monitor_there(model: RuleSet, db: Any, table: str) -> Drift:
    with open_database(db) as database:
        remote, is_policy = RemoteTable(database, table), isinstance(model.body, Policy)
        dialect, coded = remote.dialect, [column for column in model.inputs if column.levels]
        check_types(remote, model.inputs)
        tests = [(column, one_of(column, [], missing=True)) for column in model.inputs]
        tests += [(c, with_missing(~one_of(c, list(c.levels)), False)) for c in coded]
        flags = [
            f"1 + {first_met(column, [test], dialect.name)} AS f{n}_"
            for n, (column, test) in enumerate(tests)
        ]
        group = group_expression(model, dialect.name) if is_policy else "0"
        selected = ", ".join([f"{group} AS group_", *flags])
        rows = f"SELECT {selected} FROM {remote.renamed(model.inputs)} rows_"
        sums = ", ".join(["group_", dialect.count, *(f"SUM(f{n}_)" for n in range(len(flags)))])
        answer = database.ask(f"SELECT {sums} FROM ({rows}) scored_ GROUP BY group_")
        found = np.array([*map(tuple, answer.rows)], np.int64)
        if not len(found):
            raise TreecompileError(f"The table ({table}) has no rows.")
        has_outcomes = (
            is_policy
            and has_column(model.target.name, remote.names)
            and remote.has_values(model.target.name)
        )
        outcomes = measure_there(model, remote)[0] if has_outcomes else None
    totals, names = found[:, 2:].sum(0).tolist(), [column.name for column in model.inputs]
    blanks = dict(zip(names, totals, strict=False))
    unseen = dict(zip([column.name for column in coded], totals[len(names) :], strict=True))
    covered = np.bincount(found[:, 0], found[:, 1], model.rule_count)
    return drift(model, Seen(int(found[:, 1].sum()), covered, outcomes, blanks, unseen))
