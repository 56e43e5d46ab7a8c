"""What a model reads and what it predicts."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct, field

Label = str | bool | int | float
Kind = Literal["number", "text", "boolean", "date"]

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_EXACT_WHOLE = 2**53


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A type that is stored in the rules file as it is."""


class Column(Record, frozen=True):
    """An input. In conditions a boolean is 0 or 1, and a date is microseconds since 1970."""

    name: str
    kind: Kind = field(name="type")
    levels: tuple[str | int | float, ...] = ()  # the categories that the data had
    blanks: bool | None = None  # whether the data had missing values, if that is known
    day_first: bool | None = None  # how the data wrote dates such as 01/02/2024


class Target(Record, frozen=True):
    name: str
    classes: tuple[Label, ...] = ()  # none for regression

    def as_column(self) -> Column:
        kinds: dict[type, Kind] = {str: "text", bool: "boolean"}
        kind = kinds.get(type(self.classes[0]), "number") if self.classes else "number"
        return Column(self.name, kind)


def to_moment(number: float) -> datetime:
    return _EPOCH + int(number) * _MICROSECOND


def from_moment(moment: datetime) -> float:
    return float((moment - _EPOCH) // _MICROSECOND)


def natural(kind: Kind, number: float) -> Label:
    """A number in a condition as its column would show it: 87, true or "2024-03-01"."""
    if kind == "date":
        return to_moment(number).isoformat(" ").removesuffix(" 00:00:00")
    if kind == "boolean":
        return number > 0
    return int(number) if number.is_integer() and abs(number) <= _EXACT_WHOLE else number
