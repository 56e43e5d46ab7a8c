"""What a cut-off was chosen for, and what each of the others would have given."""

from typing import Annotated

from msgspec import Meta, field

from treecompile.ir.record import Record

NEVER = 2.0  # a bound that no rate reaches

_Rows = Annotated[int, Meta(ge=0, le=2**62)]
_Rate = Annotated[float, Meta(ge=0, le=NEVER)]


class Goal(Record, frozen=True, kw_only=True):
    """Shares or gains to decide by, and what came of them. Every label is held as its text."""

    shares: dict[str, _Rate] = field(default_factory=dict)  # the most that each decision may get
    gains: dict[str, dict[str, float]] = field(default_factory=dict)  # by decision, then by class
    amount: str = ""  # the column that multiplies each row's gain

    source: str
    rows: Annotated[int, Meta(ge=1, le=2**62)]
    tests_used: tuple[str, ...] = ()  # unseen samples whose outcomes took part in the choice

    given: Annotated[dict[str, _Rows], Meta(min_length=2)]  # by band, the most adverse first
    bounds: tuple[_Rate, ...]
    exceptions: dict[str, str] = field(default_factory=dict)  # rules that gain more off their band
    gain: float = 0.0
    plain_gain: float = 0.0  # of giving every row the mildest decision

    def adds_up(self) -> bool:
        named = {*self.shares, *self.gains, *self.exceptions.values()}
        is_banded = len(self.bounds) == len(self.given) - 1 and named <= self.given.keys()
        return is_banded and sum(self.given.values()) <= self.rows


class Tradeoff(Record, frozen=True, kw_only=True):
    """For each cut-off, from the highest down, totals of the rows that are at or above it."""

    event: str
    cutoffs: Annotated[tuple[_Rate, ...], Meta(min_length=1)]
    rows: tuple[_Rows, ...]
    known: tuple[_Rows, ...]  # those that have an outcome
    events: tuple[_Rows, ...]
    totals: tuple[Annotated[int, Meta(ge=1, le=2**62)], _Rows, _Rows]  # the same three, of all rows
    gains: tuple[float, ...] = ()  # of all rows, on both sides
    sides: tuple[str, ...] = ()  # the decisions above and below, which the gains assume
    chosen: tuple[_Rate, ...] = ()  # among the cut-offs

    def adds_up(self) -> bool:
        size, lists = len(self.cutoffs), (self.rows, self.known, self.events)
        if any(len(own) != size or list(own) != sorted(own) for own in lists):
            return False
        rows, known, events = self.totals
        return (
            all(e <= k <= r <= rows for r, k, e in zip(*lists, strict=True))
            and all(0 <= events - e <= known - k for _, k, e in zip(*lists, strict=True))
            and (len(self.gains), len(self.sides)) in ((0, 0), (size, 2))
            and {*self.chosen} <= {*self.cutoffs}
        )
