"""Planning a query: which passes a program gets, and what its subqueries work out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from treecompile.emit.sql.codes import FEWEST_SPANS
from treecompile.emit.sql.dialect import Dialect
from treecompile.emit.sql.formulas import nested_divisors
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.operands import Operands, in_subquery, operands_of
from treecompile.errors import TreecompileError, some
from treecompile.ir.bodies import Policy
from treecompile.ir.conditions import Ranges
from treecompile.lower.head import STAGED
from treecompile.lower.passes import optimised
from treecompile.lower.passes.folding import estimate_first
from treecompile.lower.passes.layout import limit_nesting
from treecompile.lower.passes.predicates import compare_on_minus, share_predicates
from treecompile.lower.passes.values import (
    choose_by_place,
    drop_clamps,
    inline_formulas,
    split_sums,
)
from treecompile.lower.passes.votes import count_one_class
from treecompile.lower.program import Backend, Predicate, Program, variables
from treecompile.rules.reason_words import REASON_OUTPUTS

_FOR_EVERY_DIALECT = (count_one_class, drop_clamps, split_sums, inline_formulas, limit_nesting)
_READ_BY_EYE = 50  # rules; a larger model gets the quickest guard against NaN, not the plainest


class Select(NamedTuple):
    source: str  # the SQL of a table or a subquery
    keep: Sequence[str] = ()
    is_view: bool = False

    def allows_stages(self, dialect: Dialect) -> bool:
        """Subqueries add helper columns, which `*` would pass on unless it can leave some out."""
        return "*" not in self.keep or bool(dialect.all_but)

    def in_from(self, dialect: Dialect) -> str:
        """The source, with any alias that `*` needs. A subquery gets that from the template."""
        needs_alias = "*" in self.keep and not self.source.startswith("(")
        return self.source + dialect.star_alias if needs_alias else self.source


@dataclass(frozen=True)
class Query:
    """The program's outputs are its columns. With no `select`, each is a bare expression."""

    program: Program
    sql: Literals
    operands: Operands
    is_flat: bool
    select: Select | None
    helpers: Mapping[str, str]  # the first subquery's columns, which are the inputs made ready
    stages: Mapping[str, Sequence[str]]  # each later one, with the values that it works out
    has_minus: bool

    @property
    def ranks_reasons(self) -> bool:
        return _ranks_reasons(self.program)


def plan(
    program: Program,
    sql: Literals,
    select: Select | None = None,
    is_flat: bool = False,
    parameters: dict[str, str] | None = None,
    is_column: bool = False,
) -> Query:
    """Given `parameters`, those are the SQL of the inputs."""
    logic, dialect = program.logic, sql.dialect
    inputs = [column.name for column in logic.inputs]
    _check_distinct(inputs)
    _check_distinct([*(select.keep if select else ()), *map(sql.output, program.outputs)])
    if select and dialect.aliases_shadow:
        _check_distinct([*inputs, *program.outputs])
    operands = operands_of(logic, sql, parameters)
    backend = _backend(program, dialect, select, is_flat)
    if not backend.keeps_values and _reuses_scores(program):
        if is_column or not dialect.let:
            raise sql.refusal(
                "this model uses each sum of trees many times, which one expression cannot do "
                "there. Use the form select or view, and name the columns to keep"
            )
        backend = replace(backend, binds_values=True)
    levels = dialect.most_nesting - _levels_taken(program, operands, backend.binds_values)
    backend = replace(backend, most_nesting=max(1, levels))
    program = optimised(program, backend)
    predicates = [part for part in program.parts_of_tests() if isinstance(part, Predicate)]
    predicates += [value for value in program.values.values() if isinstance(value, Predicate)]
    on_minus = {predicate.condition.column for predicate in predicates if predicate.on_minus}
    helpers: dict[str, str] = {}
    tested = {predicate.condition.column for predicate in predicates if not predicate.on_minus}
    if backend.keeps_values:
        operands, helpers = in_subquery(logic, operands, sql, tested, on_minus)
    elif select and select.allows_stages(dialect):  # a formula is worth a name in any case
        derived = {name: operands[name] for name in logic.formulas}
        derived, helpers = in_subquery(logic, derived, sql, tested, on_minus)
        operands |= derived
    stages = stages_of(program) if backend.keeps_values else {}
    return Query(program, sql, operands, is_flat, select, helpers, stages, bool(on_minus))


def _backend(program: Program, dialect: Dialect, select: Select | None, is_flat: bool) -> Backend:
    passes = {*_FOR_EVERY_DIALECT, *dialect.passes}
    is_staged = select is not None and select.allows_stages(dialect)
    if isinstance(program.model.body, Policy):
        is_staged = is_staged and (dialect.nan == "erratic" or dialect.opaque != "{}")
        passes.discard(share_predicates)
    elif _ranks_reasons(program):
        passes -= {compare_on_minus, count_one_class, estimate_first}
    elif select and is_staged and _sums_gain_from_stages(program, dialect, select):
        passes.discard(compare_on_minus)  # the inputs are cleaned once, for all the trees
    else:
        is_staged = False
        passes.discard(share_predicates)
    if is_flat or program.logic.rule_count <= _READ_BY_EYE:
        passes.discard(compare_on_minus)
    if len(program.outputs) > 1:  # the others need the exact sum in any case
        passes.discard(estimate_first)
    if is_staged:
        passes.discard(choose_by_place)
    width = 2 if is_staged and dialect.pair else 1
    return Backend(passes, dialect.most_nesting, width, is_staged, bool(dialect.subject_once))


def _levels_taken(program: Program, operands: Operands, binds_values: bool) -> int:
    """How many of the engine's levels of nesting are not left for a tree's CASEs."""
    # Each divisor is inside a NULLIF.
    levels = max(map(nested_divisors, program.logic.formulas.values()), default=0)
    if binds_values:  # naming the values
        levels += 3
    if not all(operand.is_stored for operand in operands.values()):  # reading a column
        levels += 4
    if _has_many_spans(program):  # their brackets, and the CASE that makes a code
        levels += 2
    if _ranks_reasons(program):  # the choices of a score and of a sign
        levels += 2
    return levels


def _ranks_reasons(program: Program) -> bool:
    """An ensemble's need subqueries, and its exact sum."""
    has_reasons = not program.outputs.keys().isdisjoint(REASON_OUTPUTS)
    return has_reasons and not isinstance(program.model.body, Policy)


def _has_many_spans(program: Program) -> bool:
    """Single values do not count, since they are a plain list."""
    tests = (part.condition for part in program.parts_of_tests() if isinstance(part, Predicate))
    long = (t for t in tests if isinstance(t, Ranges) and len(t.cuts) >= 2 * FEWEST_SPANS)
    return any(not test.as_points() and not (~test).as_points() for test in long)


def _sums_gain_from_stages(program: Program, dialect: Dialect, select: Select) -> bool:
    """Some engines need a fence, which also keeps a view's WHERE from reaching its table."""
    is_reused = (
        program.sums()[0].width > 1
        or len(program.model.target.bounds) > 1
        or list(program.outputs) != ["prediction"]
        or bool(program.logic.formulas)
    )
    return not dialect.fence or (is_reused and not select.is_view) or _reuses_scores(program)


def _reuses_scores(program: Program) -> bool:
    is_staged = any(name.startswith(STAGED) for name in program.values)
    return is_staged and any(own.source.head.reuses_scores for own in program.sums())


def stages_of(program: Program) -> dict[str, list[str]]:
    """A value cannot use another of its own subquery."""
    predicates = [name for name, value in program.values.items() if isinstance(value, Predicate)]
    stages, current = {"tests_": predicates, "scores_": []}, "scores_"
    for name, value in program.values.items():
        if isinstance(value, Predicate):
            continue
        if not set(variables(value)).isdisjoint(stages[current]):
            current = f"scores_{len(stages)}_"
        stages.setdefault(current, []).append(name)
    return {stage: names for stage, names in stages.items() if names}


def _check_distinct(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            twins = some([seen[name.lower()], name])
            raise TreecompileError(f"SQL cannot tell the columns {twins} apart. Rename one.")
        seen[name.lower()] = name
