"""What a reason says: the user's own words and code for a column, where those were given."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Categories, Condition, Ranges
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column

MOST_REASONS = 4
SEPARATOR = "; "  # between a row's reasons, in an output that is one text
REASON_OUTPUTS = ("reasons", "reason_codes")


class Reason(NamedTuple):
    text: str
    code: str


class ReasonWords:
    def __init__(self, columns: Iterable[Column]) -> None:
        self._codes: dict[str, str] = {}  # by text, since columns with the same words share one
        for column in columns:
            for text, code in _stated(column):
                self._codes.setdefault(text, code)

    def of(self, column: Column, is_blank: bool, otherwise: str) -> Reason:
        """`otherwise` is the text for a column with no words of its own."""
        text = (is_blank and column.blank_reason) or column.reason or otherwise
        return Reason(text, self._codes.get(text) or column.reason_code or column.name)


def check_codes(columns: Iterable[Column]) -> None:
    codes: dict[str, str] = {}
    for column in columns:
        if column.blank_reason_code and not column.blank_reason:
            raise TreecompileError(
                f"{column.name!r} has a code for a blank, so it needs words for a blank too."
            )
        for text, code in _stated(column):
            if codes.setdefault(text, code) != code:
                raise TreecompileError(
                    f"The reason {text!r} is given both {codes[text]!r} and {code!r} as its code. "
                    "Choose one."
                )


def _stated(column: Column) -> list[Reason]:
    pairs = (column.reason, column.reason_code), (column.blank_reason, column.blank_reason_code)
    return [Reason(text, code) for text, code in pairs if text and code]


def blank_test(column: Column) -> Condition:
    if column.kind == "text":
        return Categories(column.name, frozenset(), missing=True)
    return Ranges(column.name, (), lowest=False, missing=True)


def reason_outputs(model: RuleSet) -> tuple[str, ...]:
    """The codes are an output only once some column has one."""
    return REASON_OUTPUTS if model.has_reason_codes else REASON_OUTPUTS[:1]


def listed(reasons: Sequence[Reason], output: str) -> list[str]:
    """The texts or the codes, for one of `REASON_OUTPUTS`."""
    return [each.text if output == "reasons" else each.code for each in reasons]


def joined(reasons: Sequence[Reason], output: str) -> str | None:
    return SEPARATOR.join(listed(reasons, output)) or None


def has_reason_words(model: RuleSet) -> bool:
    return any(column.has_reason_words for column in model.columns.values())
