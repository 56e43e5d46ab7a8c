"""A model as code tests it: each category is replaced by the keys of all its spellings."""

import re
from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet

_NUMBER = re.compile(r"(?i)\s*[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?\s*")


def on_keys(model: RuleSet) -> RuleSet:
    """What is left of reading a text column is `Reading.key`."""
    if not model.readers:
        return model
    columns = dict(model.columns)
    for name in model.readers:
        column, reading = columns[name], columns[name].reading
        levels = tuple(reading.key(str(level)) for level in column.levels)
        columns[name] = changed(column, levels=levels, reading=changed(reading, spellings={}))
    return replace(model.with_conditions(model.keyed), columns=columns)


def check_blanks(model: RuleSet) -> None:
    """A loader would make a number of such a blank before any output could see its text."""
    for column in model.columns.values():
        numbers = [blank for blank in column.reading.blanks if _NUMBER.fullmatch(blank)]
        if numbers and column.kind != "text":
            raise TreecompileError(
                f"{column.name!r} is not text, so the number {numbers[0]} cannot be a blank in it. "
                f"Train again with it as a code: --special {column.name}={numbers[0].strip()}."
            )


def check_spellings(model: RuleSet) -> None:
    """Texts that are read as one value must meet the same conditions."""
    for name, read in model.readers.items():
        twins = [(level, read(level)) for level in model.categories[name] if read(level) != level]
        tests = {test for test in model.conditions() if test.column == name} if twins else set()
        for level, meant in twins:
            if any((level in test) != (meant in test) for test in tests):
                what = "a blank" if meant is None else repr(meant)
                raise TreecompileError(
                    f"In {name!r}, {level!r} would be read as {what}, but the rules tell them apart"
                )
