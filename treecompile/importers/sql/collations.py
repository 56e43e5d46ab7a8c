"""How a SQL comparison matches text: by the engine's default, or by the collation that it names."""

import re
from typing import Any

from sqlglot import exp

from treecompile.emit.sql.dialects import Dialect
from treecompile.importers.sql.values import BINARY_TYPES, refusal
from treecompile.ir.reading import EXACT, Reading

_EXACT = re.compile(r"(?i)|c|posix|binary|ucs_basic|utf8|utf8_binary|.*_(0900|nopad)_bin")
_PADDED = re.compile(r"(?i).*_(bin2?|cs_as)")  # these still ignore trailing spaces


def reading_of(comparison: Any, dialect: Dialect) -> Reading:
    if any(cast.to.is_type(*BINARY_TYPES) for cast in comparison.find_all(exp.Cast)):
        return EXACT
    collation = comparison.find(exp.Collate)
    if collation is None:
        return dialect.own_reading
    name = collation.expression.name
    if _EXACT.fullmatch(name):
        return EXACT
    if _PADDED.fullmatch(name):
        return Reading(trim="end")
    raise refusal(comparison, f"how the collation {name} matches text is not known", dialect.name)
