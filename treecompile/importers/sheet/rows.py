"""The rows of a decision table, each read from its cells and paired with the row that it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

from msgspec.structs import replace as changed

from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError, log, unknown
from treecompile.importers.sheet.layout import SheetLayout
from treecompile.importers.sheet.phrases import Phrases
from treecompile.importers.sheet.values import is_slip, loose, read_number
from treecompile.importers.sheet.workbook import address
from treecompile.ir.bodies import Rule
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.ir.spelling import one_of
from treecompile.rules.edits import with_outcome

_DASH = "–"


@dataclass(frozen=True, eq=False)
class Written:
    """A row as it was exported."""

    place: int
    rule: Rule
    box: Box
    leaf: int | None  # its node, unless it is a listed rule


@dataclass(eq=False)
class Row:
    line: int  # on the sheet, counted from 0
    id: str
    then: Label | None
    box: Box
    comment: str
    was: Written | None = None

    @property
    def is_reworded(self) -> bool:
        return self.was is not None and self.box != self.was.box

    @property
    def is_leaf(self) -> bool:
        return self.was is not None and self.was.leaf is not None

    def __str__(self) -> str:
        return f"row {self.line + 1} ({self.id})"


def written_rows(model: RuleSet) -> list[Written]:
    policy, rows = model.policy("A decision table"), list[Written]()
    leaves = [*(None for _ in policy.listed), *policy.tree.leaves]
    for rule, boxes, leaf in zip(model.rules, model.alternatives(), leaves, strict=True):
        for box in boxes:
            rows.append(Written(len(rows), rule, box, leaf))
    return rows


class RowReader:
    def __init__(
        self, layout: SheetLayout, words: Wording, written: list[Written], new_decision: bool
    ) -> None:
        self.layout, self.words, self.new_decision = layout, words, new_decision
        self.model = words.model  # it gains the decisions that the rows bring
        self.phrases = {name: Phrases(words, self.model.columns[name]) for name in layout.fields}
        self.by_id: dict[str, list[Written]] = {}
        for each in written:
            self.by_id.setdefault(each.rule.id, []).append(each)

    def rows(self) -> list[Row]:
        layout, rows = self.layout, []
        for line, cells in enumerate(layout.page.cells[layout.header + 1 :], layout.header + 1):
            name = self._id(cells[layout.rule])
            is_filled = any(str(cells[at]).strip() not in ("", _DASH) for at in layout.deciding)
            if is_filled or self._is_blank_by_nature(name):
                rows.append(self._row(line, name, cells))
            elif name:
                log.warning("Row %d has no outcome and no condition, so it is left out.", line + 1)
        if not rows:
            raise TreecompileError("The decision table has no rows left.")
        self._pair(rows)
        return rows

    def _id(self, cell: Any) -> str:
        name = _as_text(cell).strip()
        if name in self.by_id:
            return name
        return next((known for known in self.by_id if loose(known) == loose(name)), name)

    def _is_blank_by_nature(self, name: str) -> bool:
        """A rule for every other case, whose class is the empty text."""
        return any(not each.box and each.rule.then == "" for each in self.by_id.get(name, []))

    def _row(self, line: int, name: str, cells: list[Any]) -> Row:
        layout, was = self.layout, next(iter(self.by_id.get(name, [])), None)
        with _at(line, layout.then):
            then = self._outcome(cells[layout.then], was)
        box = {}
        for field, column in layout.fields.items():
            if str(cells[column]).strip() not in ("", _DASH):
                with _at(line, column):
                    box[field] = self._condition(field, cells[column], was)
        comment = "; ".join(filter(None, (_as_text(cells[at]).strip() for at in layout.comments)))
        return Row(line, name, then, _binding(box), comment)

    def _condition(self, field: str, cell: Any, was: Written | None) -> Condition:
        column = self.model.columns[field]
        if column.kind != "number" or type(cell) not in (int, float):
            return self.phrases[field].read(_as_text(cell), was.box.get(field) if was else None)
        is_percent = self.layout.fields[field] in self.layout.page.formats.percents
        if is_percent and column.reading.percent != "fraction":
            raise TreecompileError(
                "A percentage is unclear here. Type the number as the data has it."
            )
        return one_of(column, [cell])

    def _outcome(self, cell: Any, was: Written | None) -> Label | None:
        words, target, text = self.words, self.model.target, _as_text(cell)
        known = [*dict.fromkeys([*target.decisions, *target.classes]), None]
        meant = [each for each in known if words.outcome(each) == text]
        if was and was.rule.then in meant:  # two outcomes may be printed alike
            return was.rule.then
        if text.strip() in ("", _DASH, "-"):
            raise TreecompileError("The row has no outcome. Give it one, or delete the row.")
        names = [(name, each) for each in known for name in (words.outcome(each), each)]
        meant = meant or [
            *{each for name, each in names if name is not None and loose(str(name)) == loose(text)}
        ]
        if len(meant) > 1:
            raise TreecompileError(
                f"{text!r} could be {meant[0]!r} or {meant[1]!r}. Type it exactly."
            )
        if meant:
            return meant[0]
        return self._new_decision(cell, known) if target.classes else self._estimate(cell)

    def _estimate(self, cell: Any) -> float:
        target = self.model.target
        if type(cell) in (int, float):
            return float(cell)
        column = changed(target.as_column(), unit=target.unit)
        if (number := read_number(str(cell), self.words, column)) is None:
            raise TreecompileError(
                f"These rules predict a number, which {cell!r} is not. "
                f"Write it like {self.words.exact(1500.5)}."
            )
        return number

    def _new_decision(self, cell: Any, known: list[Label | None]) -> Label:
        text, shown = _as_text(cell).strip(), [self.words.outcome(each) for each in known]
        # A mark such as "?" or "#REF!", or "decline?", is no decision that anyone means.
        is_odd = not text[0].isalnum() or is_slip(text, shown)
        is_of_kind = any(isinstance(each, str) for each in known)
        if not is_of_kind or (is_odd and not self.new_decision):
            problem = unknown("outcome", text, shown[:-1])
            how = "pass --new-decision" if is_of_kind else "first use edit --decide"
            raise TreecompileError(f"{problem} If it really is a new decision, {how}.")
        self.model, then = with_outcome(self.model, text, self.new_decision)
        log.warning("%r is a new decision.", then)
        return then

    def _pair(self, rows: list[Row]) -> None:
        """A row that was copied has the same id, so the one that is most like the old keeps it."""
        free = {name: list(own) for name, own in self.by_id.items()}
        for needs_box, needs_outcome in product((True, False), repeat=2):
            for row in [row for row in rows if row.was is None]:
                for old in free.get(row.id, []):
                    has_box, has_outcome = _binding(old.box) == row.box, old.rule.then == row.then
                    if (has_box or not needs_box) and (has_outcome or not needs_outcome):
                        free[row.id].remove(old)
                        row.was = old
                        break
        left = [old for own in free.values() for old in own]
        for row in rows:
            same = (old for old in left if _binding(old.box) == row.box)
            if row.was is None and (twin := next(same, None)):  # only its id was changed
                left.remove(twin)
                row.was, row.id = twin, twin.rule.id
            if row.was and _binding(row.was.box) == row.box:
                row.box = row.was.box  # the same conditions, in the order of the tree


def _binding(box: Box) -> Box:
    """Without the conditions that every value meets."""
    return {name: test for name, test in box.items() if ~test}


def _as_text(cell: Any) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return str(int(cell) if is_whole else cell)


@contextmanager
def _at(line: int, column: int) -> Iterator[None]:
    try:
        yield
    except TreecompileError as error:
        raise TreecompileError(f"{address(line, column)}: {error}") from None
