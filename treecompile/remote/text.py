"""Text columns that are not what they seem: numbers or dates held as text, and padding."""

from collections.abc import Sequence

from msgspec.structs import replace as changed

from treecompile.data.numbers import BLANKS, parse_number
from treecompile.errors import TreecompileError
from treecompile.ir.schema import Column, has_column
from treecompile.learn.options import Options
from treecompile.remote.table import RemoteTable

_FEW_CODES = 10


def refuse_numbers_as_text(name: str, values: Sequence[str], table: str, options: Options) -> None:
    """As SQLite's .import leaves them. Each number would be learned as a category."""
    texts = [text.strip() for text in values if text.strip().lower() not in BLANKS]
    are_numbers = all(parse_number(text, ".") is not None for text in texts)
    is_coded = has_column(name, [*options.categorical, *options.ordinal])
    if len(texts) > _FEW_CODES and are_numbers and not is_coded:
        raise TreecompileError(
            f"Column {name!r} of {table} holds numbers as text, such as {texts[0]!r}. "
            "Give it a numeric type, or name it as categorical or excluded."
        )


def holds_dates(remote: RemoteTable, name: str) -> bool:
    """SQLite has no type for dates. There, a column of ISO text without time zones is one."""
    if not remote.dialect.keeps_text:
        return False
    column = remote.column(name)
    is_date = (
        f"date({column}) IS substr({column}, 1, 10) "
        f"AND substr({column}, 11) NOT GLOB '*[^ T0-9:.]*'"
    )
    is_given = f"{column} <> ''"
    return not remote.has_row(f"{is_given} AND NOT ({is_date})") and remote.has_row(is_given)


def as_held(column: Column, remote: RemoteTable) -> Column:
    """Where dates are text, an empty one is a blank."""
    if column.kind != "date" or not remote.dialect.keeps_text or column.reading.takes_text:
        return column
    return changed(column, reading=changed(column.reading, blanks=("",)))


def is_padded(remote: RemoteTable, name: str, values: Sequence[str]) -> bool:
    """Whether the engine ignores a column's trailing spaces, as it does for char(8)."""
    padded = next((text for text in values if text.endswith(" ") and text.strip()), None)
    if padded is None:
        return False
    column, text = remote.column(name), remote.literals.text
    short = padded.rstrip(" ")
    return remote.has_row(f"{column} = {text(padded)} AND {column} = {text(short)}")
