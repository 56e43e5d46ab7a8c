"""How comparisons match text: by the engine, a collation, or LOWER, UPPER and TRIM."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace as changed
from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.importers.sql.guards import filling
from treecompile.importers.sql.shapes import function_name
from treecompile.importers.sql.values import BINARY_TYPES, NotConstant, constant, refusal
from treecompile.ir.reading import EXACT, Reading, folded
from treecompile.ir.schema import Column

FUNCTIONS = (exp.Lower, exp.Upper, exp.Trim)

_EXACT_COLLATION = re.compile(r"(?i)|c|posix|binary|ucs_basic|utf8|utf8_binary|.*_(0900|nopad)_bin")
_PADDED_COLLATION = re.compile(r"(?i).*_(bin2?|cs_as)")  # these still ignore trailing spaces
_ODD_LETTERS = re.compile("[\u0130\u0131\u017f\u212a]")  # whose other case is an ASCII letter


class Texts:
    def __init__(
        self, dialect: Dialect, columns: dict[str, Column], categories: Mapping[str, Sequence[str]]
    ) -> None:
        """`categories` has the known spellings, which a text in the SQL is brought to."""
        self.dialect, self.columns = dialect, columns
        self.categories = {name: list(levels) for name, levels in categories.items()}
        self.cells: Mapping[str, Sequence[str]] = {}  # the texts in the data, if there is some
        self._settled: dict[tuple[str, str], object] = {}

    def matched(
        self, name: str, test: Any, values: list[Any], functions: Sequence[Any], is_marked: bool
    ) -> list[Any]:
        """Sets the column's reading from a test, and gives the values that the test can meet."""
        own = EXACT if is_marked else _reading_of(test, self.dialect)
        reading = self._with_functions(own, functions, test)
        texts = [value for value in values if isinstance(value, str)]
        for function in functions:
            self._check_alike(function, texts, self.cells.get(name, ()), test)
        minds_case = own.ignore or any(text.lower() != text.upper() for text in texts)
        reading = self._agreed(name, reading, bool(minds_case), test)
        if reading != EXACT:
            self.columns[name] = changed(self.columns[name], reading=reading)
        # LOWER(x) is never 'A'.
        return [v for v in values if v not in texts or own.key(_after(functions, v)) == own.key(v)]

    def spellings(self, name: str, text: Any) -> list[Any]:
        """The known categories that a text stands for. A blank stands for none."""
        reading, known = self.columns[name].reading, self.categories.setdefault(name, [])
        if not isinstance(text, str) or reading == EXACT:
            return [text]
        if reading.key(text) in map(reading.key, reading.blanks):
            return []
        if same := [level for level in known if reading.keys(level) & reading.keys(text)]:
            return same
        known.append(text)
        return [text]

    def are_equal(self, left: str, right: str, test: Any) -> bool:
        reading = _reading_of(test, self.dialect)
        return reading.key(left) == reading.key(right)

    def _with_functions(self, own: Reading, functions: Sequence[Any], test: Any) -> Reading:
        trims = [each for each in functions if isinstance(each, exp.Trim)]
        ends = {end for trim in trims for end in _ends(trim)} | ({"end"} if own.trim else set())
        if trims and self.dialect.empty_is_null:
            raise refusal(test, f"in {self.dialect.name} TRIM makes NULL of spaces", self.dialect)
        if ends == {"start"}:
            raise refusal(test, "rules trim both ends of a text, or its end alone", self.dialect)
        reading = changed(own, trim="both" if "start" in ends else "end") if ends else own
        folds = len(trims) < len(functions)
        return changed(reading, ignore=own.ignore or "case") if folds else reading

    def _agreed(self, name: str, reading: Reading, minds_case: bool, test: Any) -> Reading:
        """A column has one reading, so all its comparisons must match text alike."""
        ways: dict[str, Any] = {"spaces": (reading.trim, reading.blanks)}
        ways |= {"letter case": reading.ignore} if minds_case else {}
        for what, way in ways.items():
            if self._settled.setdefault((name, what), way) != way:
                why = f"{name!r} is compared both with and without regard to {what}"
                raise refusal(test, f"{why}, and rules read a column one way", self.dialect)
        ignore: Any = self._settled.get((name, "letter case"), "")
        return changed(reading, ignore=ignore)

    def _check_alike(
        self, function: Any, texts: list[str], cells: Sequence[str], test: Any
    ) -> None:
        """Engines agree with the rules on ASCII letters and on plain spaces."""
        dialect = self.dialect
        if isinstance(function, exp.Trim):
            trims_more = dialect.trim != "TRIM({})" and not function.expression
            odd = [t for t in (*texts, *cells) if trims_more and t.strip() != t.strip(" \t\r\n")]
            odd += [t for t in cells if trims_more and dialect.name != "duckdb" and _ends_oddly(t)]
        elif isinstance(function, exp.Lower) and dialect.lowers_every_letter:
            odd = []
        else:
            odd = [text for text in texts if not _has_plain_cases(text, dialect)]
            keys = {folded(text) for text in texts}
            odd += [
                cell
                for cell in filter(_ODD_LETTERS.search, cells)
                if {folded(cell).strip(), folded(cell.upper()).strip()} & keys
            ]
        if odd:
            why = f"{dialect.name} may not treat {odd[0][:40]!r} as the rules would"
            raise refusal(test, why, dialect)


def inside_exact_text(node: Any, dialect: Dialect) -> Any:
    """None unless the node is the guard that makes a comparison of text exact."""
    for pattern in (dialect.exact_text, dialect.as_text):
        if pattern != "{}" and (inner := filling(pattern, node, dialect)):
            return inner
    return None


def argument_of(function: Any) -> Any:
    """Under LOWER, without any change of letters that only does its work for it, as ours has."""
    node = function.this
    while isinstance(function, exp.Lower):
        if isinstance(node, exp.Collate) and node.expression.name == "C":
            node = node.this
            continue
        if function_name(node) not in ("REPLACE", "TRANSLATE", "TRANSLATEUTF8"):
            break
        text, *letters = node.expressions or node.iter_expressions()
        if len(letters) != 2 or len({folded(str(constant(each))) for each in letters}) != 1:
            break
        node = text
    return node


def _ends_oddly(text: str) -> bool:
    return text.strip() != text.strip(" ")


def _has_plain_cases(text: str, dialect: Dialect) -> bool:
    letters = [each for each in text if not each.isascii() and each.lower() != each.upper()]
    if not dialect.lowers_every_letter:
        return not letters
    return all("À" <= each <= "ž" and each.lower().upper() == each for each in letters)


def _ends(trim: Any) -> set[str]:
    if trim.expression and not (trim.expression.is_string and trim.expression.name == " "):
        raise NotConstant
    position = str(trim.args.get("position") or "").upper()
    return {"LEADING": {"start"}, "TRAILING": {"end"}}.get(position, {"start", "end"})


def _after(functions: Sequence[Any], text: str) -> str:
    """What the functions, innermost first, make of a text."""
    for function in functions:
        if isinstance(function, exp.Trim):
            text = text.lstrip(" ") if "start" in _ends(function) else text
            text = text.rstrip(" ") if "end" in _ends(function) else text
        else:
            text = folded(text) if isinstance(function, exp.Lower) else text.upper()
    return text


def _reading_of(comparison: exp.Expression, dialect: Dialect) -> Reading:
    """How a comparison matches text: by the engine's default, or by the collation that it names."""
    if any(cast.to.is_type(*BINARY_TYPES) for cast in comparison.find_all(exp.Cast)):
        return EXACT
    collation = comparison.find(exp.Collate)
    if collation is None:
        return dialect.own_reading
    name = collation.expression.name
    if _EXACT_COLLATION.fullmatch(name):
        return EXACT
    if _PADDED_COLLATION.fullmatch(name):
        return Reading(trim="end")
    raise refusal(comparison, f"how the collation {name} matches text is not known", dialect)
