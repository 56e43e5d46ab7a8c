"""What a declared direction asks of the rules: which changes to a row may not lower its risk."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from treecompile.ir.conditions import Categories, Condition, Ranges, union, with_missing
from treecompile.ir.formulas import Formula, Term, columns_in, parse, terms_of
from treecompile.ir.schema import Column

End = Literal["safest", "riskiest"]

_SIGNS = {"up": 1, "down": -1}


@dataclass(frozen=True)
class Direction:
    """An order of a column's values, from the safest to the riskiest.

    Blanks, special codes and unseen categories stand outside it. But a ratio is blank when its
    divisor has fallen to zero, so there a blank may have to stand at one end.
    """

    column: Column
    sign: int  # 1 if risk rises with the value, and -1 if it falls
    blank_end: End | None = None

    @property
    def blank_is_high(self) -> bool:
        """Whether a blank that has a place stands with the highest values."""
        return (self.blank_end == "riskiest") == (self.sign > 0)

    def reversed(self) -> "Direction":
        other_end: End = "safest" if self.blank_end == "riskiest" else "riskiest"
        return Direction(self.column, -self.sign, self.blank_end and other_end)

    def ordered(self, condition: Condition | None = None) -> Condition:
        """The values that have a place in the order, of those that meet the condition."""
        name = self.column.name
        every: Condition
        if self.column.kind == "text":
            every = Categories(name, frozenset(map(str, self.column.levels)))
        else:
            every = ~Ranges.points(name, self.column.special, missing=self.blank_end is None)
        return every if condition is None else every & condition

    def riskier(self, condition: Condition | None) -> Condition:
        """The values that are at least as risky as the safest that meets the condition."""
        start = self.ordered(condition)
        if not start:
            return start
        if start.missing and self.blank_end == "safest":
            return self.ordered()
        if not start.has_values:
            return start
        return self.ordered(with_missing(self._onwards(start), self.blank_end == "riskiest"))

    def steps(self, conditions: Iterable[Condition]) -> list[Condition]:
        """The order, cut into parts that none of the conditions divides. The safest is first."""
        name = self.column.name
        parts: list[Condition]
        if self.column.kind == "text":
            parts = [Categories(name, frozenset([str(level)])) for level in self.column.levels]
        else:
            cuts = {cut for test in conditions if isinstance(test, Ranges) for cut in test.cuts}
            ends = [None, *sorted(cuts), None]
            parts = [Ranges.span(name, ends[at], ends[at + 1]) for at in range(len(cuts) + 1)]
        parts, blank = parts[:: self.sign], Ranges(name, (), False, True)
        if self.blank_end:
            parts.insert(0 if self.blank_end == "safest" else len(parts), blank)
        return [*filter(None, map(self.ordered, parts))]

    def _onwards(self, start: Condition) -> Condition:
        if isinstance(start, Categories):
            steps = self.steps([])
            first = next(at for at, step in enumerate(steps) if step & start)
            return union(steps[first:])
        spans = start.spans()
        if self.sign > 0:
            return Ranges.span(start.column, spans[0][0], None)
        return Ranges.span(start.column, None, spans[-1][1])


class Unclear(NamedTuple):
    """A column with a direction that no order of a derived column could keep."""

    column: str
    derived: str


class Directions(NamedTuple):
    by_column: dict[str, Direction]
    unclear: list[Unclear]
    not_negative: list[str]  # the columns that had to be taken as zero or more


class _Trend(NamedTuple):
    """Of a formula whose columns are not negative. None is a sign that may be either."""

    sign: int | None
    slope: int | None  # as one column rises
    has_pole: bool = False  # that column is in a divisor


def directions_of(columns: Mapping[str, Column], tested: Iterable[str]) -> Directions:
    """Those that are declared, and those that follow for the derived columns that are tested.

    A higher Income also lowers Debt / Income. So if risk is to fall with the first, it must rise
    with the second.
    """
    found, terms = Directions({}, [], []), terms_of(columns)
    for column in (columns[name] for name in tested):
        asked = [Direction(column, _SIGNS[column.direction])] if column.direction else []
        if column.formula:
            formula = parse(column.formula, terms)
            for source in filter(lambda name: columns[name].direction, columns_in(formula)):
                passed_on = _passed_on(column, formula, columns[source])
                if passed_on is None or any(_conflict(passed_on, other) for other in asked):
                    found.unclear.append(Unclear(source, column.name))
                else:
                    asked.append(passed_on)
                    found.not_negative.extend(_assumed(formula, source))
        if asked:
            found.by_column[column.name] = max(asked, key=lambda each: bool(each.blank_end))
    return found._replace(not_negative=[name for name in columns if name in found.not_negative])


def _passed_on(derived: Column, formula: Formula, source: Column) -> Direction | None:
    trend, sign = _trend(formula, source.name), _SIGNS[source.direction or "up"]
    if not trend.slope:
        return None
    blank_end: End = "safest" if sign > 0 else "riskiest"
    return Direction(derived, sign * trend.slope, blank_end if trend.has_pole else None)


def _conflict(one: Direction, other: Direction) -> bool:
    ends = {one.blank_end, other.blank_end} - {None}
    return one.sign != other.sign or len(ends) > 1


def _trend(formula: Formula, name: str) -> _Trend:
    if isinstance(formula, float):
        return _Trend(1 if formula >= 0 else -1, 0)
    if isinstance(formula, Term):
        return _Trend(1, 1 if formula.column == name else 0)
    left, right = _trend(formula.left, name), _trend(formula.right, name)
    has_pole = left.has_pole or right.has_pole
    if formula.sign in "+-":
        way = 1 if formula.sign == "+" else -1
        sign = _sum(left.sign, _product(way, right.sign))
        return _Trend(sign, _sum(left.slope, _product(way, right.slope)), has_pole)
    if formula.sign == "/":  # 1 / x falls as x rises, but jumps if x can pass zero
        slope = _product(-1, right.slope) if right.sign or right.slope == 0 else None
        right, has_pole = _Trend(right.sign, slope), has_pole or right.slope != 0
    slope = _sum(_product(left.slope, right.sign), _product(left.sign, right.slope))
    return _Trend(_product(left.sign, right.sign), slope, has_pole)


def _sum(one: int | None, other: int | None) -> int | None:
    if one == 0:
        return other
    return one if other in (0, one) else None


def _product(one: int | None, other: int | None) -> int | None:
    if one == 0 or other == 0:
        return 0
    return None if one is None or other is None else one * other


def _assumed(formula: Formula, name: str) -> Iterator[str]:
    """The columns whose signs the formula's trend in `name` rests on."""
    if isinstance(formula, float | Term) or name not in columns_in(formula):
        return
    for own, other in ((formula.left, formula.right), (formula.right, formula.left)):
        if name in columns_in(own):
            yield from _assumed(own, name)
            if formula.sign in "*/":
                yield from columns_in(other)
    if formula.sign == "/" and name in columns_in(formula.right):
        yield from columns_in(formula.right)
