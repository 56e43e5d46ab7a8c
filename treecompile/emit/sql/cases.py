"""CASE expressions as text, and the check that a statement which holds them parses."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlglot

from treecompile.emit.layout import Step, Test, flattened
from treecompile.emit.sql.recursion import room_to_recurse
from treecompile.emit.sql.terms import Terms
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Condition, with_missing
from treecompile.lower.names import plain_name

SLACK = 8  # levels of CASE that may be spent on keeping NULL in the ELSE
_ARMS_PARSED = 500  # sqlglot reads only a few thousand a second
_MOST_SHARED = 1_000
_NO_NUMBERS = str.maketrans("", "", "0123456789.-")
WHOLE_CASE = re.compile(r"CASE\n( *)  WHEN (?:.*\n)+?\1END")  # it ends at its own indentation


class Arm(NamedTuple):
    """A step, as the template sees it."""

    depth: int
    test: str  # empty for the ELSE that ends a CASE
    result: str | None  # None opens a CASE
    comment: str


class Cases:
    """The CASE expressions of one statement."""

    def __init__(self, terms: Terms, templates: Templates) -> None:
        self.terms, self.templates = terms, templates
        self.shared: dict[str, str] = {}  # the SQL of a test, to the column that holds its result
        self._repeated: set[Condition] = set()
        self._written: list[tuple[list[Arm], str]] = []

    def share_repeated(self, conditions: Iterable[Condition]) -> None:
        """From now on, take the tests that come up most often from columns of a subquery."""
        uses = Counter(with_missing(condition, False) for condition in conditions)
        self._repeated = {test for test, count in uses.most_common(_MOST_SHARED) if count > 1}

    @property
    def arms(self) -> int:
        return sum(len(arms) for arms, _ in self._written)

    @property
    def are_many(self) -> bool:
        return self.arms > _ARMS_PARSED

    def write(self, steps: list[Step], margin: str, comments: Sequence[str] = ()) -> str:
        arms = [
            Arm(
                depth,
                self._test(when),
                result,
                comments[rule] if comments and rule is not None else "",
            )
            for depth, when, result, rule in flattened(steps, self.terms.most_nesting)
        ]
        self._written.append((arms, self._render(arms, margin)))
        return self._written[-1][1]

    def check_size(self) -> None:
        most = self.terms.dialect.most_arms
        if self.arms > most:
            raise self.terms.refusal(f"{self.arms:,} branches are past its limit of about {most:,}")

    @room_to_recurse()
    def check_syntax(self, statement: str) -> None:
        """sqlglot's own rendering can change meaning, and is not used."""
        dialect = self.terms.dialect
        try:
            sqlglot.parse(self._abridged(statement) if self.are_many else statement, dialect.name)
        except sqlglot.errors.SqlglotError as error:
            cause = str(error).splitlines()[0]
            raise TreecompileError(f"The SQL does not parse: {cause}") from error

    def _test(self, when: Sequence[Sequence[Test]]) -> str:
        sql = self.terms.predicate(when)
        if not (
            self._repeated and when and with_missing(when[0][0].condition, False) in self._repeated
        ):
            return sql
        if sql not in self.shared:
            self.shared[sql] = (
                f"test__{len(self.shared) + 1}_{plain_name(when[0][0].condition.column)}"
            )
        return self.shared[sql]

    def _render(self, arms: list[Arm], margin: str) -> str:
        return self.templates.render("sql/case.sql.j2", arms=arms, margin=margin).rstrip()

    def _abridged(self, statement: str) -> str:
        """Keep one arm of each shape, since arms that differ only in their numbers parse alike."""
        shapes: set[str] = set()
        short: dict[str, str] = {}
        for arms, case in self._written:
            fresh = []
            for arm in arms:
                if (shape := f"{arm.test} {arm.result}".translate(_NO_NUMBERS)) not in shapes:
                    shapes.add(shape)
                    fresh.append(Arm(0, arm.test or "1 = 0", arm.result or "NULL", arm.comment))
            short.setdefault(case, self._render([*fresh, arms[-1]], ""))
        return WHOLE_CASE.sub(lambda found: short.get(found[0], found[0]), statement)
