"""Setting how a finished model reads its columns: from the file that it came with, or by hand."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.data.categories import adopted_reading
from treecompile.data.table import Table
from treecompile.errors import TreecompileError, some
from treecompile.ir.keys import check_blanks, check_spellings
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Change, Column, find_column
from treecompile.rules.edits import recorded


def with_file_readings(model: RuleSet, table: Table, blanks: Collection[str]) -> RuleSet:
    """For rules that were made elsewhere. `blanks` are the words that their loader made blanks."""
    columns = dict(model.columns)
    for column in model.inputs:
        cells = table.cells[column.name]
        if cells.is_typed:
            found = adopted_reading(cells, model.categories[column.name], blanks)
            reading = changed(found, trim=column.reading.trim, ignore=column.reading.ignore)
            columns[column.name] = changed(column, reading=reading)
        elif cells.reading.takes_text:
            columns[column.name] = changed(column, reading=cells.reading, day_first=cells.day_first)
    return replace(model, columns=columns)


def set_reading(
    model: RuleSet,
    name: str,
    trim: bool,
    ignore_case: bool,
    blanks: Sequence[str],
    exact: bool,
    note: str,
) -> RuleSet:
    """Add to how a column is read. The figures stay if no value of their data is read otherwise."""
    column = model.columns[find_column(name, model.columns)]
    if column.formula:
        raise TreecompileError(
            f"{column.name!r} is derived as {column.formula}, so it is not read from any cell. "
            "Say how one of those columns is to be read."
        )
    ways = {"trim": trim, "ignore case": ignore_case, "exact": exact}
    words = [way for way, is_asked in ways.items() if is_asked]
    if words and column.kind != "text":
        raise TreecompileError(f"{column.name!r} is not text, so it can only be given blanks.")
    if not words and not blanks:
        raise TreecompileError(f"Say how {column.name!r} is to be read.")
    old = column.reading
    new = changed(
        old,
        trim="both" if trim or (old.as_format_1 and column.kind == "text") else old.trim,
        ignore=old.ignore or ("case" if ignore_case else ""),
        blanks=tuple(sorted({"", *old.blanks, *blanks})) if blanks else old.blanks,
        exact=old.exact or exact,
    )
    if old.as_format_1:  # every output takes over what only its reader of files did
        percent = "points" if column.kind == "number" else ""
        blank = tuple(sorted({"", *new.blanks}))
        new = changed(new, as_format_1=False, percent=percent, blanks=blank)
    edited = replace(model, columns={**model.columns, column.name: changed(column, reading=new)})
    check_blanks(edited)
    try:
        check_spellings(edited)
    except TreecompileError as error:
        raise TreecompileError(f"{error}. Train again, on data in which they are one.") from None
    if blanks:
        words.append(f"blank if {some(list(blanks))}")
    change = Change("read", f"{column.name}: {', '.join(words)}", model.fingerprint, note)
    keeps_figures = edited.fingerprint == model.fingerprint or _keeps_apart(column, new)
    return recorded(edited if keeps_figures else replace(edited, evidence={}), change)


def _keeps_apart(column: Column, reading: Reading) -> bool:
    """Whether the data's categories are known, and each is still read as itself."""
    levels = [*map(str, column.levels)]
    return bool(levels) and [*map(reading.reader(levels), levels)] == levels
