"""Bringing a rules file of an earlier format up to date, with the answers that it gave."""

from typing import TypeVar

from msgspec.structs import replace

from treecompile.ir.format import RulesFile
from treecompile.ir.reading import EXACT, Reading
from treecompile.ir.schema import Column, Target

Read = TypeVar("Read", Column, Target)
_AS_FORMAT_1 = Reading(as_format_1=True)


def migrated(file: RulesFile) -> RulesFile:
    if file.format != 1:
        return file
    columns = [_as_format_1(c) if c.kind in ("text", "number") else c for c in file.columns]
    target = file.target if file.target.classes else _as_format_1(file.target)
    return replace(file, format=2, columns=columns, target=target)


def _as_format_1(column: Read) -> Read:
    return replace(column, reading=_AS_FORMAT_1) if column.reading == EXACT else column
