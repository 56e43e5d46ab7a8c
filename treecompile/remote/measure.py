"""Measuring a model where the data lives. No row leaves there."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from treecompile.data.database import open_database
from treecompile.emit.sql.limits import within_limit
from treecompile.emit.sql.literals import Literals
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.bodies import Policy
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Column, Target, find_column, has_column
from treecompile.remote.selection import Selection
from treecompile.remote.table import RemoteTable
from treecompile.remote.types import check_types
from treecompile.remote.values import (
    NONE_MET,
    alone,
    as_number,
    leaf_index,
    outcome_number,
    prediction,
    target_value,
)
from treecompile.rules import evaluation

_SUMS = ["y_ - p_", "(y_ - p_) * (y_ - p_)", "ABS(y_ - p_)", "y_", "y_ * y_"]

Measured = tuple[Evidence | None, evaluation.Evaluation]


class Grouped(NamedTuple):
    sql: str  # for the index of a row's group
    outcomes: Sequence[int]  # for each group, the index of its outcome
    fence: str  # so that a sum is worked out only once
    measured: Callable[[RuleSet, str, Any], Measured]  # from the rows of `sums_there`


class GroupKey(NamedTuple):
    """A value to group the rows by."""

    name: str
    sql: str
    columns: Sequence[Column] = ()  # those of the model that it uses
    extra: Sequence[str] = ()  # what else it needs to have selected from the table


def group_key(model: RuleSet, remote: RemoteTable, by: str) -> GroupKey:
    """A derived column comes before any of the table's that has its name."""
    derived = [name for name, column in model.columns.items() if column.formula]
    if not has_column(by, derived):
        name = find_column(by, remote.names)
        return GroupKey(name, "grouped_by_", extra=[f"source_.{remote.column(by)} AS grouped_by_"])
    name = find_column(by, derived)
    value = as_number(model.columns, name, remote.literals)
    return GroupKey(name, value, alone(model.columns, name).inputs)


def evaluate_there(model: RuleSet, db: Any, table: str) -> evaluation.Evaluation:
    with open_database(db) as database:
        return measure_there(model, RemoteTable(database, table))[1]


def measure_there(model: RuleSet, remote: RemoteTable) -> Measured:
    log.info("Measuring the rules in %s", remote.name)
    check_types(remote, [*model.inputs, model.target.as_column()])
    return _measured(model, Selection(remote))


def evidence_of(model: RuleSet, rows: Selection) -> Evidence:
    """Of a policy. If the table has no target, it has only the rows of each rule."""
    name, sql = rows.remote.name, rows.literals
    if has_column(model.target.name, rows.remote.names):
        evidence = _measured(model, rows)[0]
        assert evidence is not None
        return evidence
    covered = rows.tally(leaf_index(model, 0, sql), model.inputs, model.rule_count)
    if not covered.any():
        raise TreecompileError(f"The table ({name}) has no rows.")
    return Evidence(name, int(covered.sum()), covered)


def _measured(model: RuleSet, rows: Selection) -> Measured:
    grouped = grouping_for(model, rows.literals)
    return grouped.measured(model, rows.remote.name, sums_there(model, rows, grouped))


def sums_there(
    model: RuleSet, selection: Selection, grouped: Grouped, by: GroupKey | None = None
) -> list[tuple[Any, ...]]:
    """One grouped query, which returns only counts and sums.

    A row has the value of `by`, if any, and the index of its group. Then come the index of the true
    class and a count or, for a number, a count and `_SUMS`.
    """
    remote = selection.remote
    target, dialect, sql = model.target.as_column(), remote.dialect, remote.literals
    columns = {"by_": by.sql} if by else {}
    columns["group_"] = grouped.sql
    if classes := model.target.classes:
        columns["label_"] = target_value(model.target, sql)
        keys, sums, condition = ", ".join(columns), [], f"label_ <> {len(classes)}"
    else:
        keys, sums, condition = ", ".join(columns), _SUMS, "y_ IS NOT NULL"
        columns |= {"y_": target_value(model.target, sql), "p_": prediction(model, sql)}

    read = [*model.inputs, target]
    source = selection.sql([*read, *by.columns], by.extra) if by else selection.sql(read)
    selected = ", ".join(f"{value} AS {name}" for name, value in columns.items())
    rows = f"SELECT {selected} FROM {source} rows_ {grouped.fence}"
    figures = ", ".join([keys, dialect.count, *(f"SUM({each})" for each in sums)])
    query = f"SELECT {figures} FROM ({rows}) scored_ WHERE {condition} GROUP BY {keys}"
    if not (found := remote.database.ask(within_limit(sql, query)).rows):
        raise TreecompileError(f"The table ({remote.name}) has no values in {target.name!r}.")
    return [*map(tuple, found)]


def grouping_for(model: RuleSet, sql: Literals) -> Grouped:
    """A policy's rows are grouped by their rule, and an ensemble's by their outcome."""
    body, target = model.body, model.target
    if isinstance(body, Policy):
        outcomes = model.outcome_indices if target.classes else []
        return Grouped(leaf_index(model, 0, sql), outcomes, "", _of_policy)
    numbers = range(len(model.outcomes))
    index = outcome_number(model, numbers, sql) if numbers else "0"
    return Grouped(index, numbers, sql.dialect.fence, _of_ensemble)


def _of_policy(model: RuleSet, name: str, found: Any) -> Measured:
    if model.target.classes:
        evidence = by_class(model.target, name, found, model.rule_count)
        return evidence, evaluation.of_rules(model, evidence)
    group, count, errors, squares, distance, _, _ = np.array(found, float).T
    # Sums of distances from each rule's own outcome lose fewer digits.
    rules, shift, rows = group.astype(int), errors / count, int(count.sum())
    mean = np.array([rule.then for rule in model.rules], float)[rules] + shift
    variance = np.maximum(squares / count - shift**2, 0)
    covered, moments = np.zeros(model.rule_count, np.int64), np.full((model.rule_count, 2), np.nan)
    covered[rules], moments[rules] = count, np.column_stack([mean, np.sqrt(variance)])
    evidence = Evidence(name, rows, covered, moments=moments)
    spread = count @ (variance + (mean - count @ mean / rows) ** 2)
    sums = float(squares.sum()), float(distance.sum()), float(spread)
    return evidence, evaluation.of_numbers(model, evidence, rows, *sums)


def _of_ensemble(model: RuleSet, name: str, found: Any) -> Measured:
    if model.target.classes:
        counts = by_class(model.target, name, found, len(model.outcomes)).totals()
        return None, evaluation.of_classes(model, None, np.arange(len(counts)), counts, None)
    _, rows, _, squares, distance, total, raw_squares = map(float, found[0])
    spread = raw_squares - total**2 / rows
    return None, evaluation.of_numbers(model, None, int(rows), squares, distance, spread)


def by_class(target: Target, table: str, found: Any, groups: int) -> Evidence:
    """Each row of `found` has a group, a `target_value` other than a blank, and a count."""
    group, label, count = np.array(found, np.int64).reshape(-1, 3).T
    if strangers := count[label == NONE_MET].sum():
        raise TreecompileError(
            f"In {strangers:,} rows of {table}, {target.name!r} has a label that the rules "
            f"do not know. They know {some(target.classes)}."
        )
    counts = np.zeros((groups, len(target.classes)), np.int64)
    counts[group, label] = count
    return Evidence(table, int(counts.sum()), counts.sum(1), counts)
