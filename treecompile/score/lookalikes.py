"""Refusing a file whose cells mean one thing to a person, and another to the rules.

The library could tidy such a cell, but the generated code would not, and they must agree.
"""

import numpy as np

from treecompile.data.categories import LOADED_AS_BLANK, loose, neat
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Categories, Ranges
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import folded, is_digits
from treecompile.ir.schema import Column


def refuse_lookalikes(model: RuleSet, table: Table) -> None:
    for column in model.inputs:
        cells = table.cells[column.name]
        if cells.is_typed and not column.reading.exact:
            _check_categories(model, column, cells)
        elif column.reading.percent == "fraction" and cells.reading.takes_text:
            _check_percent(model, column, cells)


def _check_categories(model: RuleSet, column: Column, cells: Cells) -> None:
    name, known = column.name, {None, *model.categories[column.name]}
    read = model.readers.get(name, str)
    unseen = [text for text in cells.levels if read(text) not in known]
    tested = {loose(level): level for level in model.tested_levels[name]} if unseen else {}
    for text in unseen:
        level = tested.get(loose(text))
        if level and (column.reading.codes or not _has_gained_zeros(text, level)):
            option = _option_to_match(text, level)
            raise _refusal(name, text, f"the category {level!r}", option and f"{option} {name!r}")
    blanks = [text for text in unseen if neat(text) in LOADED_AS_BLANK]
    if blanks and _tells_blank_from_unseen(model, name):
        raise _refusal(name, blanks[0], "a blank", f"--blank {f'{name}={blanks[0]}'!r}")


def _has_gained_zeros(text: str, level: str) -> bool:
    """No tool adds them, so that is another code."""
    return is_digits(text) and len(text) > len(level)


def _option_to_match(text: str, level: str) -> str | None:
    if text.strip(" ") == level.strip(" "):
        return "--trim"
    if folded(text) == folded(level):
        return "--ignore-case"
    return None


def _refusal(name: str, text: str, meant: str, option: str | None) -> TreecompileError:
    remedy = f", or have every output read it so: edit {option}" if option else ""
    return TreecompileError(
        f"Column {name!r} holds {text!r}, which looks like {meant}, but the rules and their code "
        f"take it for a new category. Correct the file{remedy}. "
        f"If it is new: edit --exact {name!r}."
    )


def _tells_blank_from_unseen(model: RuleSet, name: str) -> bool:
    tests = (test for test in model.conditions() if test.column == name)
    return any(isinstance(test, Categories) and test.missing != test.all_but for test in tests)


def _check_percent(model: RuleSet, column: Column, cells: Cells) -> None:
    """The rules learned 12% as 0.12, so a column of numbers such as 12 has lost its signs."""
    sizes = np.abs(cells.values[~cells.missing])
    if cells.reading.percent or not len(sizes):
        return
    tests = (test for test in model.conditions() if test.column == column.name)
    cuts = [abs(cut) for test in tests if isinstance(test, Ranges) for cut in test.cuts]
    if (usual := float(np.median(sizes))) > 2 * max([1, *cuts]):
        raise TreecompileError(
            f"Column {column.name!r} holds numbers such as {usual:g}, but the rules take it as a "
            f"percentage. Write {usual:g}% or {usual / 100:g}."
        )
