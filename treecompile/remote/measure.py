"""Measuring a model where the data lives. No row leaves there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.categories import is_plain
from treecompile.data.database import open_database
from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.forms import expressions
from treecompile.emit.sql.limits import within_limit
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.operands import operands_of, without_nan
from treecompile.emit.sql.readings import as_read
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.conditions import Condition
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column, Target, find_column, has_column
from treecompile.ir.spelling import one_of
from treecompile.ir.tree import Tree
from treecompile.remote.table import RemoteTable
from treecompile.remote.types import check_types
from treecompile.rules import evaluation

_NONE_MET = -1
_SUMS = ["y_ - p_", "(y_ - p_) * (y_ - p_)", "ABS(y_ - p_)", "y_", "y_ * y_"]
_AS_TYPED = Reading(blanks=("",), trim="both", ignore="case")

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
    alone = _testing(model.columns, [one_of(model.columns[name], [], missing=True)])
    operand = operands_of(alone, remote.literals)[name]
    return GroupKey(name, without_nan(remote.literals, operand, operand.sql), alone.inputs)


def evaluate_there(model: RuleSet, db: Any, table: str) -> evaluation.Evaluation:
    with open_database(db) as database:
        return measure_there(model, RemoteTable(database, table))[1]


def sample_there(model: RuleSet, db: Any, table: str) -> Evidence:
    model.policy("Adding a sample from a database")
    with open_database(db) as database:
        evidence = measure_there(model, RemoteTable(database, table))[0]
    assert evidence is not None
    return evidence


def measure_there(model: RuleSet, remote: RemoteTable) -> Measured:
    log.info("Measuring the rules in %s", remote.name)
    check_types(remote, [*model.inputs, model.target.as_column()])
    grouped = grouping_for(model, remote.literals)
    return grouped.measured(model, remote.name, sums_there(model, remote, grouped))


def sums_there(
    model: RuleSet, remote: RemoteTable, grouped: Grouped, by: GroupKey | None = None
) -> list[tuple[Any, ...]]:
    """One grouped query, which returns only counts and sums.

    A row has the value of `by`, if any, and the index of its group. Then come the index of the true
    class and a count or, for a number, a count and `_SUMS`.
    """
    target, dialect, sql = model.target.as_column(), remote.dialect, remote.literals
    columns = {"by_": by.sql} if by else {}
    columns["group_"] = grouped.sql
    if classes := model.target.classes:
        columns["label_"] = target_value(model.target, sql)
        keys, sums, condition = ", ".join(columns), [], f"label_ <> {len(classes)}"
    else:
        keys, sums, condition = ", ".join(columns), _SUMS, "y_ IS NOT NULL"
        columns |= {"y_": target_value(model.target, sql), "p_": _prediction(model, sql)}

    read = [*model.inputs, target]
    source = remote.renamed([*read, *by.columns], by.extra) if by else remote.renamed(read)
    selected = ", ".join(f"{value} AS {name}" for name, value in columns.items())
    rows = f"SELECT {selected} FROM {source} rows_ {grouped.fence}"
    figures = ", ".join([keys, dialect.count, *(f"SUM({each})" for each in sums)])
    query = f"SELECT {figures} FROM ({rows}) scored_ WHERE {condition} GROUP BY {keys}"
    if not (found := remote.database.ask(within_limit(sql, query)).rows):
        raise TreecompileError(f"The table ({remote.name}) has no values in {target.name!r}.")
    return [*map(tuple, found)]


def _prediction(model: RuleSet, sql: Literals) -> str:
    return expressions(model, sql, ["prediction"])["prediction"]


def target_value(target: Target, sql: Literals) -> str:
    """SQL for a row's true number, with NULL for NaN, or else for the index of its true class.

    A blank has the index after the last class, and a stranger -1.
    """
    column = target.as_column()
    if not target.classes:
        value = as_read(sql, column, sql.name(column.name), ())
        return applied(sql.dialect.without_nan, sql.dialect.as_double.format(value))
    if column.kind == "text" and is_plain(map(str, target.classes)):
        column = changed(column, reading=_AS_TYPED)
    tests = [one_of(column, [label]) for label in target.classes]
    return first_met(column, [*tests, one_of(column, [], missing=True)], sql)


def first_met(column: Column, tests: list[Condition], sql: Literals) -> str:
    """The index of the first test that a column meets, as the model reads it, or else -1."""
    return _prediction(_testing({column.name: column}, tests), sql)


def _testing(columns: Mapping[str, Column], tests: list[Condition]) -> RuleSet:
    listed = tuple(({test.column: test},) for test in tests)
    body = Policy(listed, Tree.single_leaf(), _rules_giving([*range(len(tests)), _NONE_MET]))
    return RuleSet(Target(""), columns, body)


def grouping_for(model: RuleSet, sql: Literals) -> Grouped:
    """A policy's rows are grouped by their rule, and an ensemble's by their outcome."""
    body, target = model.body, model.target
    if isinstance(body, Policy):
        outcomes = model.outcome_indices if target.classes else []
        return Grouped(leaf_index(model, 0, sql), outcomes, "", _of_policy)
    numbers = tuple(range(len(model.outcomes)))
    numbered = changed(target, decisions=numbers) if target.bounds else Target("", numbers)
    index = _prediction(replace(model, target=numbered), sql) if numbers else "0"
    return Grouped(index, numbers, sql.dialect.fence, _of_ensemble)


def leaf_index(model: RuleSet, tree: int, sql: Literals) -> str:
    """The index of the rule that a row reaches, among the listed ones and a tree's leaves."""
    listed, own = model.body.listed, model.body.trees[tree]
    body = Policy(listed, own, _rules_giving(range(len(listed) + len(own.leaves))))
    return _prediction(RuleSet(Target(""), model.columns, body), sql)


def _rules_giving(places: Sequence[int]) -> tuple[Rule, ...]:
    return tuple(Rule(f"R{number}", place) for number, place in enumerate(places, 1))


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
    group, label, count = np.array(found, np.int64).T
    if strangers := count[label == _NONE_MET].sum():
        raise TreecompileError(
            f"In {strangers:,} rows of {table}, {target.name!r} has a label that the rules "
            f"do not know. They know {some(target.classes)}."
        )
    counts = np.zeros((groups, len(target.classes)), np.int64)
    counts[group, label] = count
    return Evidence(table, int(counts.sum()), counts.sum(1), counts)
