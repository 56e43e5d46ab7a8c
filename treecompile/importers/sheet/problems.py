"""Gaps, overlaps and rows that no case can reach, each with its cells and a case that shows it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from treecompile.document.wording import Wording
from treecompile.errors import log
from treecompile.importers.sheet.changes import edited_fields
from treecompile.importers.sheet.layout import SheetLayout
from treecompile.importers.sheet.overlaps import Overlap, example, meet
from treecompile.importers.sheet.rows import Row, Written
from treecompile.importers.sheet.workbook import address
from treecompile.ir.conditions import Ranges, spell_cut
from treecompile.ir.regions import witness
from treecompile.ir.schema import Column, natural, shown_row
from treecompile.rules.notation import literal

_MOST_NAMED = 8
Case = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    kind: str  # gap, overlap, order or unreachable
    cells: list[str]
    message: str
    example: Case = field(default_factory=dict)

    def __str__(self) -> str:
        place = f" at {_listed(self.cells)}" if self.cells else ""
        case = ", ".join(
            f"{name} is missing" if value is None else f"{name} = {literal(value)}"
            for name, value in self.example.items()
        )
        text = f"{self.kind.capitalize()}{place}: {self.message}"
        return f"{text} For example: {case}." if case else text


@dataclass(frozen=True)
class Inspection:
    """What the edits brought about is a problem. What is meant, or was so before, is a note."""

    words: Wording
    columns: Mapping[str, Column]
    layout: SheetLayout
    written: list[Written]
    rows: list[Row]
    overlaps: list[Overlap]

    def problems(self) -> list[Problem]:
        self._note_overrides()
        self._note_thresholds_left_behind()
        return [*self._gaps(), *self._overlaps(), *self._swaps(), *self._dead_ends()]

    def _gaps(self) -> Iterator[Problem]:
        """The table had a row for every case, so a gap is where one was narrowed or deleted."""
        now = {row.was: row for row in self.rows}
        deciding = [row for row in self.rows if row.then is not None]
        for old in self.written:
            row = now.get(old)
            if row and not row.is_reworded:
                continue
            # Of a row that said "no outcome", only the cases that no row is left for are news.
            others = self.rows if old.rule.then is None else deciding
            if (case := example(old.box, others, self.columns)) is None:
                continue
            if row is None:
                message = f"{old.rule.id} was deleted, and no row gives its cases an outcome."
                yield self._problem("gap", [], message, case)
            else:
                names = edited_fields(row)
                cells = self._cells([row], names)
                cells += [cell for name in names for cell in self._left_behind(row, name)]
                message = f"cases that left {row} get no outcome."
                if any(case.get(name, "") is None for name in names):
                    phrase = self.words("or_blank", what="…")
                    message += f" To keep missing values, write {phrase!r}."
                yield self._problem("gap", cells, message, case)

    def _overlaps(self) -> Iterator[Problem]:
        for overlap in filter(self._is_mistake, self.overlaps):
            upper, lower = overlap.upper, overlap.lower
            edited = [*edited_fields(upper), *edited_fields(lower)]
            names = [name for name in edited if name in upper.box and name in lower.box] or edited
            message = f"{upper} and {lower} both apply, and the upper one wins."
            case = example(overlap.box, [], self.columns)
            yield self._problem("overlap", self._cells([upper, lower], names), message, case)

    def _is_mistake(self, overlap: Overlap) -> bool:
        upper, lower = overlap.upper, overlap.lower
        if upper.is_leaf and lower.is_leaf:
            return True
        if upper.then == lower.then or not lower.box or upper.was is None:
            return False
        if lower.was is None:  # a new row, whose cases a leaf above it takes first
            return upper.is_leaf and self._reaching(lower) is not None
        # Listed rows that used to exclude each other. An override may reach into any leaf.
        return not lower.is_leaf and not meet(upper.was.box, lower.was.box)

    def _swaps(self) -> Iterator[Problem]:
        """A sort cannot be told from a move, so any new order that changes an outcome is shown."""
        seen = set()
        for overlap in self.overlaps:
            upper, lower = overlap.upper, overlap.lower
            if not overlap.is_swapped or upper.then == lower.then or lower in seen:
                continue
            if (case := example(overlap.box, self._above(upper), self.columns)) is not None:
                seen.add(lower)
                message = (
                    f"{upper} is now above {lower}, so some cases get {upper.then!r} in place of "
                    f"{lower.then!r}. If the sheet was only sorted, put the rows back."
                )
                yield self._problem("order", self._ids([upper, lower]), message, case)

    def _dead_ends(self) -> Iterator[Problem]:
        """Rows that no case reaches, and rows that give their cases no outcome."""
        for row in self.rows:
            case = self._reaching(row)
            if case is None and row.then is not None:
                why = "none meets its conditions"
                if above := self._above(row):
                    why = f"{_listed(map(str, above))} can take them all first"
                message = f"no case can reach {row}, as {why}."
                problem = Problem("unreachable", self._ids([row]), message)
                is_old = row.was is not None and not self._was_reached(row.was)
            elif case is not None and row.then is None:
                cell = address(row.line, self.layout.then)
                problem = self._problem("gap", [cell], f"{row} gives no outcome.", case)
                is_old = row.was is not None and row.was.rule.then is None and not row.is_reworded
            else:
                continue
            if is_old:
                log.warning("%s That was so before the table was edited.", problem)
            else:
                yield problem

    def _note_overrides(self) -> None:
        for row in [row for row in self.rows if row.was is None]:
            if below := [each.lower.id for each in self.overlaps if each.upper is row]:
                log.warning("The new %s overrides %s where both apply.", row, _listed(below))

    def _note_thresholds_left_behind(self) -> None:
        """In a list, the cases between the old threshold and the new silently go to later rows."""
        for row in self.rows:
            for name in edited_fields(row):
                if cells := self._left_behind(row, name):
                    kind = self.columns[name].kind
                    values = [literal(natural(kind, at)) for at in sorted(_lost_cuts(row, name))]
                    note = "A threshold of %s was moved in some rows, and is still %s in %s."
                    log.warning(note, name, " or ".join(values), _listed(cells))

    def _left_behind(self, row: Row, name: str) -> list[str]:
        """The cells that still have a threshold which this row has lost."""
        lost = _lost_cuts(row, name) if name in row.box else set()
        others = [each for each in self.rows if lost & _cuts(each.box.get(name))]
        return self._cells(others, [name])

    def _above(self, row: Row) -> list[Row]:
        return [overlap.upper for overlap in self.overlaps if overlap.lower is row]

    def _reaching(self, row: Row) -> Case | None:
        return example(row.box, self._above(row), self.columns)

    def _was_reached(self, old: Written) -> bool:
        listed = [each.box for each in self.written[: old.place] if each.leaf is None]
        return witness(old.box, listed, self.columns) is not None

    def _cells(self, rows: list[Row], names: list[str]) -> list[str]:
        return [address(row.line, self.layout.fields[name]) for row in rows for name in names]

    def _ids(self, rows: list[Row]) -> list[str]:
        return [address(row.line, self.layout.rule) for row in rows]

    def _problem(self, kind: str, cells: list[str], message: str, case: Case | None) -> Problem:
        return Problem(kind, [*dict.fromkeys(cells)], message, shown_row(case or {}, self.columns))


def _cuts(test: object) -> set[float]:
    return {spell_cut(cut)[0] for cut in test.cuts} if isinstance(test, Ranges) else set()


def _lost_cuts(row: Row, name: str) -> set[float]:
    return _cuts(row.was.box.get(name) if row.was else None) - _cuts(row.box.get(name))


def _listed(items: Iterable[str]) -> str:
    names = [*dict.fromkeys(items)]
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
