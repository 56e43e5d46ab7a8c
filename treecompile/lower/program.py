"""A Program: some named values, and an expression for each output. It is in no language yet."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace as changed

from treecompile.ir.bodies import Ensemble, Listed
from treecompile.ir.conditions import Condition
from treecompile.ir.curves import Piece
from treecompile.ir.model import RuleSet
from treecompile.ir.simplify import Shape

Operator = Literal[
    # Of numbers
    "+", "-", "*", "/", "negate", "abs", "exp", "log", "clamp", "item",
    "curve",  # a number's value on an isotonic curve, given its first and stop in `Head.pieces`
    "blank if",  # the first, or a blank where it equals another
    # Of any number of them. "place of max" counts from 1, and the first wins a tie.
    "total", "min", "max", "place of max",
    "strongest",  # a "max" that is worth keeping
    "joined",  # of texts
    # Comparisons, of which NaN passes only "!=" and "not in". `< <=` is `a < b <= c`.
    "<", "<=", ">", ">=", "==", "!=", "< <", "< <=", "<= <", "<= <=", "in", "not in", "set",
    "and", "or", "not", "is nan", "is null", "is not null",
    # Sorted cuts, and whether a number is above an odd count of them. NaN is above none.
    "cuts", "past odd cuts",
    # For a row that has not been cleaned
    "is blank", "to float", "keep",
]  # fmt: skip


class Constant(Struct, frozen=True, eq=False, gc=False):
    value: Any  # a label, a number, a datetime, or a tuple of the numbers of several sums


class Variable(Struct, frozen=True, gc=False):
    name: str


class Input(Struct, frozen=True, gc=False):
    """A column's value."""

    column: str
    is_held: bool = False  # in a variable, since an earlier test read it


class Predicate(Struct, frozen=True, gc=False):
    """Whether a row meets a condition."""

    condition: Condition
    is_present: bool = False  # earlier tests have shown that the value is not missing
    on_minus: bool = False  # `x > 5` is to be made as `-x < -5`


class Operation(Struct, frozen=True, eq=False, gc=False):
    operator: Operator
    operands: tuple[Expression, ...]


class Choice(Struct, frozen=True, eq=False):
    """The value of the first arm whose test holds or, given a subject, equals that."""

    arms: tuple[tuple[Expression, Expression], ...]
    otherwise: Expression
    subject: Expression | None = None

    def tested_arms(self) -> Sequence[tuple[Expression, Expression]]:
        if self.subject is None:
            return self.arms
        return [(apply("==", case, self.subject), value) for case, value in self.arms]


class Step(Struct, frozen=True, eq=False, gc=False):
    """One line of a decision. A block is a run of tests, and then a step for all other rows."""

    depth: int
    when: Expression | None  # None ends the block
    result: int | None  # an index into the results; None opens a block
    is_shared: bool = False  # it also stands for other rules


Steps = tuple[Step, ...]


class Decision(Struct, frozen=True, eq=False):
    """One of `results`: that of the first listed rule to match, or else that of a leaf.

    The first passes work on the `shape`. It is then laid out as `steps`, and those are printed.
    """

    listed: Listed
    shape: Shape
    results: Sequence[Any]
    rows: tuple[int, ...] = ()  # how many of the data's rows got each result, if that is known
    steps: Steps = ()


class Addend(Struct, frozen=True, eq=False):
    """A tree of a sum. Each of its results is a tuple, which it adds from score `first` on."""

    number: int
    first: int
    decision: Decision


class TreeSum(Struct, frozen=True, eq=False):
    """One score, or `width` of them at once. Each group is added up apart, the first to `start`."""

    name: str
    width: int
    start: Expression
    groups: tuple[tuple[Addend, ...], ...]
    source: Ensemble  # for passes, which need to know its head and how large its values get


Expression = Constant | Variable | Input | Predicate | Operation | Choice | Decision | TreeSum
Rewrite = Callable[[Expression], Expression]
Pass = Callable[["Program"], "Program"]


@dataclass(frozen=True)
class Backend:
    """What a language or an engine asks of the passes."""

    passes: Collection[Pass] = ()
    most_nesting: int = 0  # of blocks, for `limit_nesting`
    sum_width: int = 1  # how many scores one sum can carry, for `split_sums`
    keeps_values: bool = True  # whether a value can be worked out once, and used twice
    keeps_subjects: bool = False  # if not, whether the subject of a choice still is
    binds_values: bool = False  # if not, whether one expression can still name its own


@dataclass(frozen=True, eq=False)
class Program:
    model: RuleSet  # for its words and figures
    logic: RuleSet  # the same model, with its categories as the program tests them
    values: Mapping[str, Expression]  # by name; each may use those before it
    outputs: Mapping[str, Expression]
    constants: Mapping[str, Expression] = field(default_factory=dict)  # the same for every row
    backend: Backend = Backend()

    def only(self, outputs: Collection[str]) -> Program:
        """These outputs, and just the values that they need."""
        kept = {name: self.outputs[name] for name in outputs}
        needed = {name for expression in kept.values() for name in variables(expression)}
        for name, value in reversed(list(self.values.items())):
            if name in needed:
                needed.update(variables(value))
        values = {name: value for name, value in self.values.items() if name in needed}
        return replace(self, values=values, outputs=kept)

    def parts(self) -> Iterator[Expression]:
        for expression in (*self.values.values(), *self.outputs.values()):
            yield from parts(expression)

    def pieces(self) -> list[Piece]:
        """The table that its "curve" operations refer to, if it has any."""
        has_curves = any(isinstance(p, Operation) and p.operator == "curve" for p in self.parts())
        return self.sums()[0].source.head.pieces if has_curves else []

    def sums(self) -> list[TreeSum]:
        return list(dict.fromkeys(part for part in self.parts() if isinstance(part, TreeSum)))

    def decisions(self) -> list[Decision]:
        trees = [addend.decision for own in self.sums() for group in own.groups for addend in group]
        return trees + [each for each in self.outputs.values() if isinstance(each, Decision)]

    def parts_of_tests(self) -> Iterator[Expression]:
        for steps in {decision.steps for decision in self.decisions()}:
            for step in steps:
                if step.when is not None:
                    yield from parts(step.when)

    def rewritten(self, change: Rewrite) -> Program:
        """A part that stands in several places is changed once, and is still one part."""

        @cache
        def once(expression: Expression) -> Expression:
            return change(with_parts(expression, once))

        values = {name: once(value) for name, value in self.values.items()}
        return replace(self, values=values, outputs={n: once(e) for n, e in self.outputs.items()})

    def with_decisions(self, change: Callable[[Decision], Decision]) -> Program:
        def of_group(group: Sequence[Addend]) -> tuple[Addend, ...]:
            return tuple(Addend(each.number, each.first, change(each.decision)) for each in group)

        def of_part(part: Expression) -> Expression:
            if isinstance(part, TreeSum):
                return changed(part, groups=tuple(map(of_group, part.groups)))
            return change(part) if isinstance(part, Decision) else part

        return self.rewritten(of_part)

    def with_steps(self, change: Callable[[Steps], Steps]) -> Program:
        once = cache(change)  # outputs often have the same steps
        return self.with_decisions(lambda each: changed(each, steps=once(each.steps)))

    def with_predicates(self, change: Callable[[Predicate], Expression]) -> Program:
        once = cache(change)

        def of_test(test: Expression) -> Expression:
            return once(test) if isinstance(test, Predicate) else with_parts(test, of_test)

        def of_step(step: Step) -> Step:
            return step if step.when is None else changed(step, when=of_test(step.when))

        return self.with_steps(lambda steps: tuple(map(of_step, steps)))


def apply(operator: Operator, *operands: Expression) -> Operation:
    return Operation(operator, operands)


def all_of(tests: Sequence[Expression]) -> Expression:
    return tests[0] if len(tests) == 1 else Operation("and", tuple(tests))


def any_of(tests: Sequence[Expression]) -> Expression:
    return tests[0] if len(tests) == 1 else Operation("or", tuple(tests))


def with_parts(expression: Expression, change: Rewrite) -> Expression:
    """With each of its own parts changed, from the left. A tree's steps are not among those."""
    if isinstance(expression, Operation):
        return Operation(expression.operator, tuple(map(change, expression.operands)))
    if isinstance(expression, Choice):
        subject = None if expression.subject is None else change(expression.subject)
        arms = tuple((change(test), change(value)) for test, value in expression.arms)
        return Choice(arms, change(expression.otherwise), subject)
    if isinstance(expression, TreeSum):
        return changed(expression, start=change(expression.start))
    return expression


def parts(expression: Expression) -> list[Expression]:
    """The expression and all that is in it, from the left."""
    inner: Sequence[Expression | None] = ()
    if isinstance(expression, Operation):
        inner = expression.operands
    elif isinstance(expression, Choice):
        arms = [part for arm in expression.arms for part in arm]
        inner = [expression.subject, *arms, expression.otherwise]
    elif isinstance(expression, TreeSum):
        inner = [expression.start]
    found = [expression]
    for each in inner:
        if each is not None:
            found += parts(each)
    return found


def variables(expression: Expression) -> list[str]:
    return [part.name for part in parts(expression) if isinstance(part, Variable)]
