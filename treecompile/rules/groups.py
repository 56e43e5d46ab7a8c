"""How the outcomes and errors fall on the groups of one column. It is no test of compliance."""

import math
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.ir.summaries import Group, Grouping
from treecompile.rules.figures import event_of, outcome_levels

MOST_GROUPS = 1_000
FEWEST_TO_COMPARE = 30  # a smaller group is not taken as the best treated


def check_group_count(column: str, count: int) -> None:
    if count > MOST_GROUPS:
        raise TreecompileError(
            f"{column!r} has {count:,} values, and the limit for groups is {MOST_GROUPS:,}. "
            "Add a column of bands, and group by that."
        )


def grouping_of(column: str, source: str, totals: dict[Label | None, Any]) -> Grouping:
    """Each group's totals are its outcomes x classes or else, for a number, its rows and its sums
    of estimates, true values and squared errors."""
    groups = []
    for value in sorted(totals, key=lambda each: (each is None, isinstance(each, str), each or 0)):
        own = np.asarray(totals[value])
        if own.ndim == 2:
            groups.append(Group(value, int(own.sum()), tuple(map(tuple, own.tolist()))))
        else:
            groups.append(Group(value, int(own[0]), means=tuple((own[1:] / own[0]).tolist())))
    return Grouping(column, source, tuple(groups))


def group_records(model: RuleSet, grouping: Grouping) -> list[dict[str, Any]]:
    table: list[dict[str, Any]] = []
    for group in grouping.groups:
        figures = _of_classes(model, group) if model.target.classes else _of_numbers(group)
        table.append({"group": group.value, "rows": group.rows, **figures})
    compared = {f"ratio_{name}": f"share_{name}" for name in model.outcomes if name is not None}
    if mildest_outcomes(model):
        compared = {"ratio": "favoured"} | compared
    elif not model.target.classes and all(record["estimate"] >= 0 for record in table):
        compared = {"ratio_estimate": "estimate"}
    large = [record for record in table if record["rows"] >= FEWEST_TO_COMPARE] or table
    for ratio, figure in compared.items():
        best = max(record[figure] for record in large)
        for record in table:
            record[ratio] = record[figure] / best if best else None
    return table


def mildest_outcomes(model: RuleSet) -> list[Label | None]:
    """Those that a case would want, if it is known which they are."""
    levels, target = outcome_levels(model), model.target
    if target.bounds:
        return [target.decisions[len(target.bounds)]]
    return [outcome for outcome in model.outcomes if levels.get(outcome) == 0]


def _of_classes(model: RuleSet, group: Group) -> dict[str, Any]:
    counts, event = np.array(group.counts), event_of(model)
    given = dict(zip(model.outcomes, counts.sum(1).tolist(), strict=True))
    given.pop(None, None)
    record = {f"share_{name}": rows / group.rows for name, rows in given.items()}
    if not model.target.decisions:
        record["error"] = float(1 - counts.trace() / group.rows)
    mildest = mildest_outcomes(model)
    if event is None or not mildest:
        return record
    favoured = counts[[outcome in mildest for outcome in model.outcomes]].sum(0).tolist()
    events, missed = int(counts[:, event].sum()), favoured[event]
    others = group.rows - events
    held_back = others - (sum(favoured) - missed)
    record.setdefault("error", (missed + held_back) / group.rows)
    return record | {
        "event_rate": events / group.rows,
        "missed": missed / events if events else None,
        "false_alarms": held_back / others if others else None,
        "favoured": sum(favoured) / group.rows,
    }


def _of_numbers(group: Group) -> dict[str, Any]:
    assert group.means is not None
    estimate, actual, squared_error = group.means
    return {"estimate": estimate, "actual": actual, "error": math.sqrt(max(squared_error, 0))}
