"""A workbook as a model. Its cells give the rules, and its hidden sheet gives all the rest."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from treecompile.errors import TreecompileError
from treecompile.files import PathLike
from treecompile.importers.registry import Imported, Stated
from treecompile.importers.sheet.assembly import assembled, name_new_rows
from treecompile.importers.sheet.changes import find_changes
from treecompile.importers.sheet.layout import find_layout
from treecompile.importers.sheet.overlaps import find_overlaps
from treecompile.importers.sheet.problems import Inspection
from treecompile.importers.sheet.rows import RowReader, written_rows
from treecompile.importers.sheet.workbook import open_workbook, wording_of
from treecompile.ir.bodies import Policy
from treecompile.ir.keys import check_spellings
from treecompile.ir.model import RuleSet, certain
from treecompile.ir.schema import Change, has_column
from treecompile.rules.edits import checked, without_stale_figures
from treecompile.rules.effects import with_effect
from treecompile.rules.measure import read_all
from treecompile.rules.refresh import refreshed
from treecompile.rules.samples import measured_on


def import_from(path: PathLike, data: Any, target: str | None, stated: Stated) -> Imported:
    if target and data is None:
        raise TreecompileError("A target is a column of the data. Give the data too.")
    enclosure, pages = open_workbook(Path(path))
    words = wording_of(enclosure)
    old, layout = words.model, find_layout(pages, enclosure, words)
    written = written_rows(old)
    reader = RowReader(layout, words, written, stated.new_decision)
    rows = reader.rows()
    overlaps = find_overlaps(rows, old.columns)
    name_new_rows(rows, overlaps, old)
    policy = assembled(rows, overlaps, old)
    kept = {row.was for row in rows}
    changes = find_changes(rows, [each for each in written if each not in kept], overlaps, old)
    problems = Inspection(words, old.columns, layout, written, rows, overlaps).problems()

    new = old
    if changes:
        changes.append(Change("table", Path(path).name, old.fingerprint))
        new = _edited(reader.model, policy, changes)
    if data is not None:
        new = _measured(old, new, data, target)
    new = without_stale_figures(old, new)
    return Imported(new, changes=new.history[len(old.history) :], problems=problems)


def _edited(model: RuleSet, policy: Policy, changes: list[Change]) -> RuleSet:
    """Each rule's counts stay true only if the same rows reach it."""
    if not model.has_probabilities:  # as the rules file will be read
        policy = replace(policy, rules=certain(policy.rules, model.target))
    history = (*model.history, *changes)
    edited = replace(model, body=policy, history=history)
    check_spellings(checked(edited))
    has_same_ids = [rule.id for rule in model.rules] == [rule.id for rule in edited.rules]
    if has_same_ids and list(model.alternatives()) == list(edited.alternatives()):
        return edited
    return replace(edited, evidence={}, current="development")


def _measured(old: RuleSet, new: RuleSet, data: Any, target: str | None) -> RuleSet:
    has_figures = bool(new.evidence)
    if new is not old:
        new = with_effect(old, new, data)  # which measures rules that have no figures
    if target and not has_column(target, [new.target.name]):
        return refreshed(new, data, target, "", None, None)
    if has_figures or new is old:
        return measured_on(new, read_all(data, new))
    return new
