"""What a statement must pass before it is given out: the engine's limits, and sqlglot's parser."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import sqlglot
from msgspec.structs import replace as changed

from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.printer import MANY_ARMS, SqlPrinter, arm_count
from treecompile.emit.sql.query import Query
from treecompile.emit.sql.recursion import room_to_recurse
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Ranges
from treecompile.lower.program import Decision, Expression, Operation, Predicate, Step, Variable

_NO_NUMBERS = str.maketrans("", "", "0123456789.-")


def fitted(query: Query, templates: Templates, write: Callable[[SqlPrinter], str]) -> str:
    """What is written of the query, with no indentation if that is what it takes to fit."""
    arms, dialect = arm_count(query), query.sql.dialect
    if arms > dialect.most_arms:
        limit = f"its limit of about {dialect.most_arms:,}"
        raise query.sql.refusal(f"{arms:,} branches are past {limit}")
    text = write(SqlPrinter(query, templates))
    if len(text.encode()) <= dialect.most_bytes:
        return text
    return within_limit(query.sql, write(SqlPrinter(query, templates, indent="")))


def within_limit(sql: Literals, text: str) -> str:
    size, limit = len(text.encode()), sql.dialect.most_bytes
    if size > limit:
        raise sql.refusal(
            f"{size:,} bytes are past its limit of {limit:,} for a {sql.dialect.limited}"
        )
    return text


@room_to_recurse()
def check_syntax(query: Query, templates: Templates) -> None:
    """sqlglot's own rendering can change meaning, and is not used."""
    if arm_count(query) > MANY_ARMS:  # it reads only a few thousand a second
        query = _abridged(query)
    try:
        sqlglot.parse(SqlPrinter(query, templates).statement(), query.sql.dialect.name)
    except sqlglot.errors.SqlglotError as error:
        cause = str(error).splitlines()[0]
        raise TreecompileError(f"The SQL does not parse: {cause}") from error


def _abridged(query: Query) -> Query:
    """With one arm of each kind, since arms that differ only in their numbers parse alike."""
    seen: set[Hashable] = set()

    def shortened(decision: Decision) -> Decision:
        steps = []
        for step in decision.steps[:-1]:
            at = step.result or 0  # a step that opened a CASE takes any result
            kind = _kind(step.when), str(decision.results[at]).translate(_NO_NUMBERS)
            if kind not in seen:
                seen.add(kind)
                steps.append(Step(0, step.when or Variable("never"), at))
        return changed(decision, steps=(*steps, decision.steps[-1]))

    return replace(query, program=query.program.with_decisions(shortened))


def _kind(test: Expression | None) -> Hashable:
    if isinstance(test, Operation):
        return test.operator, frozenset(map(_kind, test.operands))
    if isinstance(test, Predicate) and isinstance(ranges := test.condition, Ranges):
        shape = ranges.column, len(ranges.cuts), ranges.lowest, ranges.missing
        return shape, test.is_present, test.on_minus
    return test
