"""SQL for one value of a row, in which each column is read as the model reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.data.categories import is_plain
from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.forms import expressions
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.operands import operands_of, without_nan
from treecompile.emit.sql.readings import as_read
from treecompile.ir.bodies import Listed, Policy, Rule
from treecompile.ir.conditions import Condition
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column, Target
from treecompile.ir.spelling import one_of
from treecompile.ir.tree import Tree
from treecompile.remote.idioms import idioms_of

NONE_MET = -1
_AS_TYPED = Reading(blanks=("",), trim="both", ignore="case")


def prediction(model: RuleSet, sql: Literals) -> str:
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
    return first_met({column.name: column}, [*tests, one_of(column, [], missing=True)], sql)


def first_met(
    columns: Mapping[str, Column],
    tests: Sequence[Condition],
    sql: Literals,
    results: Sequence[float] = (),
) -> str:
    """The result of the first test that a row meets, or else the one result more.

    By default that is the test's index, or else NONE_MET.
    """
    return prediction(testing(columns, tests, results), sql)


def testing(
    columns: Mapping[str, Column], tests: Sequence[Condition], results: Sequence[float] = ()
) -> RuleSet:
    """Rules that give what `first_met` does. Their `inputs` are the columns that it needs."""
    *own, otherwise = results or [*range(len(tests)), NONE_MET]
    possible = [(test, result) for test, result in zip(tests, own, strict=True) if test]
    listed = tuple(({test.column: test},) for test, _ in possible)
    results = [*(result for _, result in possible), otherwise]
    return giving(columns, listed, Tree.single_leaf(), results)


def giving(
    columns: Mapping[str, Column], listed: Listed, tree: Tree, results: Sequence[float]
) -> RuleSet:
    """Rules that give a number for each listed rule, and then for each leaf."""
    rules = tuple(Rule(f"R{number}", result) for number, result in enumerate(results, 1))
    return RuleSet(Target(""), columns, Policy(listed, tree, rules))


def leaf_index(model: RuleSet, tree: int, sql: Literals) -> str:
    """The index of the rule that a row reaches, among the listed ones and a tree's leaves."""
    listed, own = model.body.listed, model.body.trees[tree]
    return prediction(giving(model.columns, listed, own, range(len(listed) + len(own.leaves))), sql)


def outcome_number(ensemble: RuleSet, numbers: Sequence[int], sql: Literals) -> str:
    """The number that stands for a row's outcome, given one for each of its `outcomes`."""
    target, own = ensemble.target, tuple(numbers)
    numbered = changed(target, decisions=own) if target.bounds else Target("", own)
    return prediction(replace(ensemble, target=numbered), sql)


def alone(columns: Mapping[str, Column], name: str) -> RuleSet:
    """Rules that test one column. Their `inputs` are that column, or what its formula uses."""
    return testing(columns, [one_of(columns[name], [], missing=True)])


def as_number(columns: Mapping[str, Column], name: str, sql: Literals) -> str:
    """Any column but text as the double that conditions test, with NULL for every blank."""
    column, dialect = columns[name], sql.dialect
    if column.kind == "boolean":
        index = first_met(columns, [one_of(column, [False]), one_of(column, [True])], sql)
        return dialect.as_double.format(f"NULLIF({index}, {NONE_MET})")
    operand = operands_of(alone(columns, name), sql)[name]
    if column.kind == "date":
        return dialect.as_double.format(f"({applied(idioms_of(sql).microseconds, operand.sql)})")
    value = applied(dialect.from_decimal, operand.sql) if operand.is_stored else operand.sql
    return dialect.as_double.format(without_nan(sql, operand, value))
