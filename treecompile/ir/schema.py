"""What a model reads and what it predicts."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from treecompile.errors import TreecompileError, unknown
from treecompile.ir.cutoffs import Goal
from treecompile.ir.reading import EXACT, Reading
from treecompile.ir.record import Record

Label = str | bool | int | float
Kind = Literal["number", "text", "boolean", "date"]
_ByCommand = Literal["decide", "move", "outcome", "override", "refresh", "read", "drop", "rename"]
_InTable = Literal["condition", "add", "delete", "order"]  # made in a decision table
_Steering = Literal["split", "grow", "join"]
# "table" is all of one workbook's changes.
Action = Literal[_ByCommand, _Steering, _InTable, "table"]

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_EXACT_WHOLE = 2**53


class Named(Record, frozen=True, kw_only=True):
    """What readers are shown in place of the data's own spelling. It never changes a result."""

    label: str = ""
    unit: str = ""
    value_names: dict[str, str] = field(default_factory=dict)


class Column(Named, frozen=True):
    """An input. In conditions a boolean is 0 or 1, and a date is microseconds since 1970."""

    name: str
    kind: Kind = field(name="type")
    levels: tuple[str | int | float, ...] = ()  # the categories that the data had
    blanks: Annotated[float, Meta(ge=0, le=1)] | None = None  # the data's share of missing values
    day_first: bool | None = None  # how the data wrote dates such as 01/02/2024
    reading: Reading = field(default=EXACT, name="read")
    direction: Literal["up", "down"] | None = None  # how risk is meant to move as this rises
    is_count: bool = False  # the data had only whole numbers from 0 up
    is_whole: bool = False  # a formula uses it, and the data had only whole numbers
    special: tuple[float, ...] = ()  # codes such as -999, which are not ordered with the numbers
    formula: str = ""  # of a derived column, which no row supplies
    # What a reason that rests on this column says, for a value and for a blank
    reason: str = ""
    reason_code: str = ""
    blank_reason: str = ""
    blank_reason_code: str = ""

    @property
    def has_reason_code(self) -> bool:
        return bool(self.reason_code or self.blank_reason_code)

    @property
    def has_reason_words(self) -> bool:
        return bool(self.reason or self.blank_reason) or self.has_reason_code


class Target(Named, frozen=True):
    name: str
    classes: tuple[Label, ...] = ()  # none for regression
    decisions: tuple[Label, ...] = ()  # outcomes that are not classes, the most adverse first
    event: Label | None = None  # the adverse class
    bounds: tuple[float, ...] = ()  # the event's rate from which each decision but one applies
    reading: Reading = field(default=EXACT, name="read")  # of a number that comes as text

    def band(self, rate: float) -> int:
        """The index of the decision that this rate of the event gets."""
        return sum(rate < bound for bound in self.bounds)

    def as_column(self) -> Column:
        kinds: dict[type, Kind] = {str: "text", bool: "boolean"}
        kind = kinds.get(type(self.classes[0]), "number") if self.classes else "number"
        return Column(self.name, kind, reading=self.reading)


class Control(Record, frozen=True):
    """The head of the policy document."""

    title: str = ""
    version: str = ""
    owner: str = ""
    date: str = ""  # as 2024-03-25


class Change(Record, frozen=True):
    """An edit, and its effect on the rows that were at hand."""

    action: Action
    what: str
    before: str  # the fingerprint
    note: str = ""
    rules: tuple[str, ...] = ()
    rows: int | None = None
    reached: int | None = None  # rows that the touched rules now take
    changed: int | None = None  # rows whose outcome changed
    replaced: tuple[str, ...] = ()  # the rules whose rows went to `rules`, in a split or a join
    goal: Goal | None = None  # if the bands were chosen by shares or gains


def one_kind(labels: Sequence[Label]) -> bool:
    """SQL needs the results of a CASE to be all text, all numbers or all booleans."""
    return len({float if type(label) is int else type(label) for label in labels}) <= 1


def to_moment(number: float) -> datetime:
    return _EPOCH + int(number) * _MICROSECOND


def from_moment(moment: datetime) -> float:
    return float((moment - _EPOCH) // _MICROSECOND)


def iso_text(moment: datetime) -> str:
    """A midnight is just its date."""
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def natural(kind: Kind, number: float) -> Label:
    """A number in a condition as its column would show it: 87, true or "2024-03-01"."""
    if kind == "date":
        return iso_text(to_moment(number))
    if kind == "boolean":
        return number > 0
    return int(number) if number.is_integer() and abs(number) <= _EXACT_WHOLE else number


def shown_row(row: Mapping[str, Any], columns: Mapping[str, Column]) -> dict[str, Any]:
    return {n: natural(columns[n].kind, v) if isinstance(v, float) else v for n, v in row.items()}


def has_column(name: str, names: Iterable[str]) -> bool:
    return _folded(name) in map(_folded, names)


def find_column(name: object, names: Iterable[str]) -> str:
    """The name as the table spells it: the same, or else the same but for case and underscores."""
    names = list(names)
    matches = [each for each in names if each == str(name)]
    matches = matches or [each for each in names if _folded(each) == _folded(str(name))]
    if not matches:
        raise unknown("column", name, names)
    if len(matches) > 1:
        raise TreecompileError(f"{len(matches)} columns are named {name!r}. Rename all but one.")
    return matches[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold().replace("_", " ")
