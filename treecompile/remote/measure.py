"""Measuring a model where the data lives. No row leaves there."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.categories import is_plain
from treecompile.data.database import open_database
from treecompile.emit.sql.dialects import applied
from treecompile.emit.sql.writer import Writer
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.conditions import Condition
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column, Target
from treecompile.ir.spelling import one_of
from treecompile.ir.tree import Tree
from treecompile.remote.table import RemoteTable
from treecompile.remote.types import check_types
from treecompile.rules import evaluation

_NONE_MET = -1
_SUMS = ["y_ - p_", "(y_ - p_) * (y_ - p_)", "ABS(y_ - p_)", "y_", "y_ * y_"]
_AS_TYPED = Reading(blanks=("",), trim="both", ignore="case")


def evaluate_there(model: RuleSet, db: Any, table: str) -> evaluation.Evaluation:
    with open_database(db) as database:
        return measure_there(model, RemoteTable(database, table))[1]


def sample_there(model: RuleSet, db: Any, table: str) -> Evidence:
    model.policy("Adding a sample from a database")
    with open_database(db) as database:
        evidence = measure_there(model, RemoteTable(database, table))[0]
    assert evidence is not None
    return evidence


def measure_there(
    model: RuleSet, remote: RemoteTable
) -> tuple[Evidence | None, evaluation.Evaluation]:
    log.info("Measuring the rules in %s", remote.name)
    check_types(remote, [*model.inputs, model.target.as_column()])
    found = sums_there(model, remote)
    if model.target.classes:
        return _of_classes(model, remote.name, np.array(found, np.int64))
    return _of_numbers(model, remote.name, np.array(found, float))


def sums_there(model: RuleSet, remote: RemoteTable, by: str | None = None) -> list[tuple[Any, ...]]:
    """One grouped query, which returns only counts and sums.

    A row has the value of `by`, if any, and `group_expression`. Then come the index of the true
    class and a count or, for a number, a count and `_SUMS`.
    """
    target, dialect = model.target.as_column(), remote.dialect
    writer = Writer(model, dialect.name)
    columns = {"by_": "grouped_by_"} if by else {}
    columns["group_"] = group_expression(model, dialect.name)
    if classes := model.target.classes:
        columns["label_"] = class_index(model.target, dialect.name)
        keys, sums, condition = ", ".join(columns), [], f"label_ <> {len(classes)}"
    else:
        keys, sums, condition = ", ".join(columns), _SUMS, "y_ IS NOT NULL"
        y = applied(dialect.without_nan, dialect.as_double.format(writer.terms.operand(target)))
        columns |= {"y_": y, "p_": writer.columns(["prediction"])["prediction"]}

    extra = [f"source_.{remote.column(by)} AS grouped_by_"] if by else []
    source = remote.renamed([*model.inputs, target], extra)
    selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    fence = "" if isinstance(model.body, Policy) else dialect.fence
    rows = f"SELECT {selected} FROM {source} rows_ {fence}"
    figures = ", ".join([keys, dialect.count, *(f"SUM({each})" for each in sums)])
    query = f"SELECT {figures} FROM ({rows}) scored_ WHERE {condition} GROUP BY {keys}"
    if not (found := remote.database.ask(writer.fitted(query)).rows):
        raise TreecompileError(f"The table ({remote.name}) has no values in {target.name!r}.")
    return [*map(tuple, found)]


def class_index(target: Target, dialect: str) -> str:
    """SQL for the index of a row's true class. A blank has the next one, and a stranger -1."""
    column = target.as_column()
    if column.kind == "text" and is_plain(map(str, target.classes)):
        column = changed(column, reading=_AS_TYPED)
    tests = [one_of(column, [label]) for label in target.classes]
    return first_met(column, [*tests, one_of(column, [], missing=True)], dialect)


def refuse_strangers(target: Target, table: str, labels: Any, counts: Any) -> None:
    """`labels` are values of `class_index`, and `counts` their rows."""
    if strangers := counts[labels == _NONE_MET].sum():
        raise TreecompileError(
            f"In {strangers:,} rows of {table}, {target.name!r} has a label that the rules "
            f"do not know. They know {some(target.classes)}."
        )


def first_met(column: Column, tests: list[Condition], dialect: str) -> str:
    """The index of the first test that a column meets, as the model reads it, or else -1."""
    places = (*range(len(tests)), _NONE_MET)
    policy = Policy(
        tuple(({column.name: test},) for test in tests),
        Tree.single_leaf(),
        tuple(Rule(f"R{number}", place) for number, place in enumerate(places, 1)),
    )
    model = RuleSet(Target("", places), {column.name: column}, policy)
    return Writer(model, dialect).columns(["prediction"])["prediction"]


def group_expression(model: RuleSet, dialect: str) -> str:
    """The index of a row's rule or, for an ensemble, of its outcome."""
    body = model.body
    if isinstance(body, Policy):
        rules = tuple(changed(rule, then=index) for index, rule in enumerate(body.rules))
        model = replace(model, body=replace(body, rules=rules))
    elif model.target.classes:
        old, numbers = model.target, tuple(range(len(model.outcomes)))
        model = replace(
            model, target=changed(old, decisions=numbers) if old.bounds else Target("", numbers)
        )
    else:
        return "0"
    return Writer(model, dialect).columns(["prediction"])["prediction"]


def _of_classes(
    model: RuleSet, name: str, found: Any
) -> tuple[Evidence | None, evaluation.Evaluation]:
    group, label, count = found.T
    refuse_strangers(model.target, name, label, count)
    is_policy = isinstance(model.body, Policy)
    counts = np.zeros(
        (model.rule_count if is_policy else len(model.outcomes), len(model.target.classes)),
        np.int64,
    )
    counts[group, label] = count
    if not is_policy:
        return None, evaluation.of_classes(model, None, np.arange(len(counts)), counts, None)
    evidence = Evidence(name, int(counts.sum()), counts.sum(1), counts)
    return evidence, evaluation.of_rules(model, evidence)


def _of_numbers(
    model: RuleSet, name: str, found: Any
) -> tuple[Evidence | None, evaluation.Evaluation]:
    group, count, errors, squares, distance, total, raw_squares = found.T
    rows, evidence = int(count.sum()), None
    spread = raw_squares.sum() - total.sum() ** 2 / rows
    if isinstance(model.body, Policy):  # sums from each rule's own outcome lose fewer digits
        rules, shift = group.astype(int), errors / count
        covered, moments = (
            np.zeros(model.rule_count, np.int64),
            np.full((model.rule_count, 2), np.nan),
        )
        mean = np.array([rule.then for rule in model.rules], float)[rules] + shift
        variance = np.maximum(squares / count - shift**2, 0)
        covered[rules], moments[rules] = count, np.column_stack([mean, np.sqrt(variance)])
        evidence = Evidence(name, rows, covered, moments=moments)
        spread = count @ (variance + (mean - count @ mean / rows) ** 2)
    sums = float(squares.sum()), float(distance.sum()), float(spread)
    return evidence, evaluation.of_numbers(model, evidence, rows, *sums)
