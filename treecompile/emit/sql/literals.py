"""Names and literals in one SQL dialect. A user's text never becomes anything but text."""

import math
import re
from decimal import Context, Decimal

from treecompile.emit.sql.dialect import Dialect
from treecompile.errors import TreecompileError
from treecompile.ir.schema import Label

# What an engine, a driver's placeholders or a second pass of Jinja would act on inside a literal.
_ACTIVE = re.compile(r"([\x01-\x1f\x7f\\%]|\$(?=[${])|\{(?=[{%#])|(?<![:\w]):(?=\w))")
_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"|([^."]+)')
_DECIMALS = Context(prec=28)
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FLOAT32_WHOLE = 2**24  # up to here a whole number compares alike with every numeric type


def table_parts(path: str) -> list[str]:
    """Dots part schema from table, except inside double quotes."""
    return [bare or quoted.replace('""', '"') for quoted, bare in _TABLE_PART.findall(path)] or [""]


def is_small_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= _FLOAT32_WHOLE


class Literals:
    def __init__(self, dialect: Dialect, fold_names: bool = False) -> None:
        """With `fold_names`, plain names get the case that the engine gives unquoted ones."""
        self.dialect, self.fold_names = dialect, fold_names

    def refusal(self, what: str) -> TreecompileError:
        return TreecompileError(f"Cannot write exact SQL for {self.dialect.name}: {what}.")

    def name(self, name: str) -> str:
        """Of a column."""
        if barred := [letter for letter in name if letter in self.dialect.barred_in_names]:
            raise self.refusal(
                f"a column's name cannot have {barred[0]!r}, as {name!r} does. "
                "Give the rules the table's own name with edit --rename"
            )
        return self._quoted(name)

    def output(self, name: str) -> str:
        """What an output column is called. Its name may hold a label, which cannot be changed."""
        return name.translate(dict.fromkeys(map(ord, self.dialect.barred_in_names), "_"))

    def _quoted(self, name: str) -> str:
        dialect, (opening, closing) = self.dialect, self.dialect.quotes
        is_substituted = "${" in name and dialect.substitutes
        if (
            not name
            or "\0" in name
            or is_substituted
            or ("$$" in name and "$$" in dialect.function)
        ):
            raise self.refusal(f"it cannot have the name {name!r}")
        if len(name.encode()) > dialect.most_name_bytes:
            raise self.refusal(
                f"{name!r} is past the limit of {dialect.most_name_bytes} bytes for a name"
            )
        if self.fold_names and dialect.folds_to and _PLAIN_NAME.fullmatch(name):
            name = name.lower() if dialect.folds_to == "lower" else name.upper()
        if dialect.names_have_escapes:
            escaped = (
                name.replace("\\", "\\\\").replace(closing, f"\\{closing}").replace("\n", "\\n")
            )
            return opening + escaped + closing
        return opening + name.replace(closing, closing * 2) + closing

    def table(self, path: str) -> str:
        return ".".join(map(self._quoted, table_parts(path)))

    def text(self, text: str) -> str:
        dialect = self.dialect
        if "\0" in text or (not text and dialect.empty_is_null):
            raise self.refusal(f"it cannot hold the text {text!r}")
        pattern = dialect.ascii_text if dialect.ascii_text and text.isascii() else dialect.text
        pieces = [
            dialect.character.format(ord(piece))
            if index % 2
            else pattern.format(piece.replace("'", dialect.apostrophe))
            for index, piece in enumerate(_ACTIVE.split(text))
            if piece or not text
        ]
        whole, between = dialect.joined
        return pieces[0] if len(pieces) == 1 else whole.format(between.join(pieces))

    def double(self, number: float) -> str:
        smallest, largest = self.dialect.double_range
        if number and not smallest <= abs(number) <= largest:
            raise self.refusal(f"{number} is outside its range of numbers")
        if self.dialect.misrounds:
            return _sqlite_double(number)
        digits, pattern = repr(number).removesuffix(".0"), self.dialect.double
        return (pattern.removesuffix("e0") if "e" in digits else pattern).format(digits)

    def bound(self, number: float) -> str:
        """A number to compare with. Only in arithmetic must a whole one be a double."""
        return self.value(int(number) if is_small_whole(number) else number)

    def moment(self, iso: str) -> str:
        return (self.dialect.timestamp if " " in iso else self.dialect.date).format(iso)

    def value(self, value: Label | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            false, true = self.dialect.booleans
            return true if value else false
        if isinstance(value, str):
            return self.text(value)
        return str(value) if isinstance(value, int) else self.double(value)


def _sqlite_double(number: float) -> str:
    """Older SQLite misrounds decimals that lie near the middle of two doubles, or far from 1."""
    if number and not 1e-80 < abs(number) < 1e100:
        mantissa, exponent = math.frexp(number)
        steps, rest = divmod(abs(exponent - 53), 62)
        sign = " * " if exponent > 53 else " / "
        factors = [f"CAST({int(mantissa * 2**53)} AS REAL)", 2**rest, *[2**62] * steps]
        return f"({sign.join(map(str, factors))})"
    error = abs(float(_DECIMALS.subtract(Decimal(repr(number)), Decimal.from_float(number))))
    return repr(number) if error <= 0.45 * math.ulp(math.nextafter(number, 0)) else f"{number:.16e}"
