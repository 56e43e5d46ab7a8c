"""What was edited in a decision table, as entries of the model's history."""

from collections.abc import Iterable, Iterator

from treecompile.importers.sheet.overlaps import Overlap
from treecompile.importers.sheet.rows import Row, Written
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition, Ranges, spell_cut
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Action, Change, Column, natural
from treecompile.rules.notation import clause, literal, notation


def find_changes(
    rows: list[Row], deleted: list[Written], overlaps: list[Overlap], model: RuleSet
) -> list[Change]:
    """The same edit in several rows is one change, with the comments of them all."""
    edits: dict[tuple[Action, str], list[Row]] = {}
    overrides = {overlap.upper for overlap in overlaps}
    for row in rows:
        for edit in _edits(row, row in overrides, model):
            edits.setdefault(edit, []).append(row)
    changes = []
    for (action, what), own in edits.items():
        comments = "; ".join(_distinct(row.comment for row in own))
        names = _distinct(row.id for row in own)
        changes.append(Change(action, what, model.fingerprint, comments, names))
    for old in deleted:
        what = f"{_when(old.box, model)} → {old.rule.then}"
        changes.append(Change("delete", what, model.fingerprint, rules=(old.rule.id,)))
    if swapped := [overlap for overlap in overlaps if overlap.is_swapped]:
        ids = {row.id for overlap in swapped for row in (overlap.upper, overlap.lower)}
        order = ", ".join(_distinct(row.id for row in rows if row.id in ids))
        changes.append(Change("order", order, model.fingerprint))
    return changes


def edited_fields(row: Row) -> list[str]:
    old = row.was.box if row.was else {}
    return [name for name in {**old, **row.box} if old.get(name) != row.box.get(name)]


def _edits(row: Row, is_override: bool, model: RuleSet) -> Iterator[tuple[Action, str]]:
    if row.was is None:
        yield "override" if is_override else "add", f"{_when(row.box, model)} → {row.then}"
        return
    for name in edited_fields(row):
        old, new, column = row.was.box.get(name), row.box.get(name), model.columns[name]
        if move := _move(old, new, column):
            yield "move", move
        else:
            texts = [f"any {name}" if test is None else clause(test, column) for test in (old, new)]
            yield "condition", " → ".join(texts)
    if row.then != row.was.rule.then:
        yield "outcome", f"{row.was.rule.then} → {row.then}"


def _move(old: Condition | None, new: Condition | None, column: Column) -> str | None:
    """As `edit --move` records it, if one threshold is all that changed."""
    if not isinstance(old, Ranges) or not isinstance(new, Ranges):
        return None
    if (old.lowest, old.missing, len(old.cuts)) != (new.lowest, new.missing, len(new.cuts)):
        return None
    moved = [pair for pair in zip(old.cuts, new.cuts, strict=True) if pair[0] != pair[1]]
    (start, had_bound), (end, has_bound) = map(spell_cut, moved[0])
    if len(moved) > 1 or had_bound != has_bound:
        return None
    return f"{column.name}: " + " → ".join(literal(natural(column.kind, at)) for at in (start, end))


def _when(box: Box, model: RuleSet) -> str:
    return next(notation(model, [[box]]))


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
