"""Literals and conditions in generated Python, each meaning exactly what the IR means.

A plain comparison is false for NaN, and raises TypeError for None, pd.NA and text. The generated
functions catch that, and try again on a cleaned row.
"""

import keyword
import re
import struct
from collections.abc import Mapping, Sequence
from decimal import Decimal

from treecompile.emit.layout import Step, Test
from treecompile.ir.conditions import Categories, Condition, Ranges, bounds
from treecompile.ir.schema import Column, Label, natural
from treecompile.lower.names import plain_name

SLACK = 4  # levels of indentation that may be spent on tests without `not`
_LONGEST_INLINE_SET = 44
_UNREAD = "\0"  # stands for a value until its uses are counted; no literal holds it unescaped
_MIRRORED = {">": "<", ">=": "<="}


def literal(value: Label | None) -> str:
    text = repr(value)
    if isinstance(value, str) and '"' not in value:
        return f'"{text[1:-1]}"'
    return text


def outcome(value: Label | None) -> str:
    """Booleans get names, or linters would ask for the last test to be returned as it is."""
    return ("_NO", "_YES")[value] if isinstance(value, bool) else literal(value)


def wrapped(text: str, width: int) -> list[str]:
    """Literals that join up to the text."""
    lines = re.findall(rf"(?s).{{1,{width}}}\Z|.{{1,{width - 1}}} |.{{1,{width}}}", text)
    return [literal(line) for line in lines]


def variable_names(columns: Sequence[Column]) -> dict[str, str]:
    """A name for each column that is no keyword, and that generated code has no other use for."""
    taken = {"math", "row", "type", "float", "str", "l", "predict", "rule_id", *keyword.kwlist}
    names: dict[str, str] = {}
    for column in columns:
        name = plain_name(column.name)
        name = f"x_{name}" if re.fullmatch(r"(score|total)(_\d+)?", name) else name
        names[column.name] = name = f"{name}__{len(names)}" if name in taken else name
        taken.add(name)
    return names


class Terms:
    def __init__(
        self, columns: Mapping[str, Column], variables: Mapping[str, str], checked: set[str]
    ) -> None:
        """`variables` names the columns that the code has cleaned beforehand.

        The text columns that are `checked` always go through `_text`.
        """
        self.columns, self.variables, self.checked = columns, variables, checked
        self.sets: dict[tuple[str, ...], str] = {}  # the literals of each long set, to its name
        self.moments: dict[str, str] = {}  # the name of each date, to its ISO text
        self.converts = False  # whether some value is made a float before it is compared

    def predicates(self, steps: Sequence[Step]) -> list[str]:
        """For each step. A value that will be tested again is kept in a variable."""
        names = variable_names(list(self.columns.values()))
        held: list[dict[str, int]] = []  # by depth: the columns read so far, and by which step
        texts, reused = [], set[int]()
        for index, (depth, when, _, _) in enumerate(steps):
            held[depth + 1 :] = []
            if depth == len(held):
                held.append(dict(held[-1]) if held else {})
            columns = [test.condition.column for tests in when for test in tests]
            known = {name: names[name] for name in columns if name in held[depth]}
            reused.update(held[depth][name] for name in known)
            if columns and columns[0] not in known:  # only the first test is sure to be made
                held[depth][columns[0]], known[columns[0]] = index, _UNREAD
            texts.append(self.predicate(when, known))
        for index, text in enumerate(texts):
            if _UNREAD in text:
                name = steps[index].when[0][0].condition.column
                is_kept = index in reused or text.count(_UNREAD) > 1
                texts[index] = _with_read(text, self._read(name), names[name] * is_kept)
        return texts

    def predicate(self, alternatives: Sequence[Sequence[Test]], known: Mapping[str, str]) -> str:
        def conjunction(tests: Sequence[Test]) -> str:
            parts = [
                self._test(test, known.get(name := test.condition.column) or self._read(name))
                for test in tests
            ]
            return " and ".join(
                f"({text})" if is_compound and len(parts) > 1 else text
                for text, is_compound in parts
            )

        return " or ".join(map(conjunction, alternatives))

    def _read(self, name: str) -> str:
        if name in self.checked:
            return f"_text(row[{literal(name)}], {literal(name)})"
        is_date = self.columns[name].kind == "date"
        return f"_moment(row, {literal(name)})" if is_date else f"row[{literal(name)}]"

    def _test(self, test: Test, value: str) -> tuple[str, bool]:
        """The code, and whether it has an `or` at the top."""
        condition = test.condition
        if isinstance(condition, Categories):
            return self._of_text(value, condition, test.is_present)
        column = self.columns[condition.column]
        code, has_or = self._of_ranges(value, condition)
        if test.is_present or self.variables or column.kind == "date" or not column.blanks:
            return code, has_or
        # None is common here, and is quicker to test for than to catch.
        if condition.missing:
            return f"{value} is None or {code}", True
        return f"{value} is not None and {f'({code})' if has_or else code}", False

    def _of_ranges(self, value: str, condition: Ranges) -> tuple[str, bool]:
        if not condition.missing:
            options = self._of_numbers(value, condition)
            return " or ".join(options), len(options) > 1
        options = self._of_numbers(value, ~condition)
        if len(options) == 1 and options[0].startswith("not "):
            return options[0].removeprefix("not "), False
        if len(options) == 1 and (~condition).as_points():
            return self._among(value, ~condition, "not in"), False
        negated = options[0] if len(condition.cuts) < 2 else f"({' or '.join(options)})"
        return f"not {negated}", False

    def _of_numbers(self, value: str, condition: Ranges) -> list[str]:
        """Comparisons of which any one is enough, and which NaN fails."""
        if not condition.cuts:
            return [f"not math.isnan({value})" if condition.lowest else f"{value} < -math.inf"]
        if condition.as_points():
            return [self._among(value, condition, "in")]
        column = self.columns[condition.column]
        spans = [bounds(span) for span in condition.spans()]
        if (
            column.kind == "number"
            and not self.variables
            and not all(_is_sturdy(*each) for s in spans for each in s)
        ):
            value = self._as_float(value)
        return [
            "".join(f"{self._number(column, low)} {_MIRRORED[sign]} " for sign, low in lower)
            + f"{value} {operator} {self._number(column, bound)}"
            for *lower, (operator, bound) in spans
        ]

    def _among(self, value: str, condition: Ranges, operator: str) -> str:
        column = self.columns[condition.column]
        points = [self._number(column, point) for point in condition.as_points() or ()]
        return self._membership(self._as_float(value), condition, points, operator)

    def _as_float(self, value: str) -> str:
        self.converts = not self.variables
        return f"float(+{value})" if self.converts else value

    def _of_text(self, value: str, condition: Categories, is_present: bool) -> tuple[str, bool]:
        levels = [literal(level) for level in sorted(condition.levels)]
        member = self._membership(value, condition, levels, "not in" if condition.all_but else "in")
        if is_present or condition.missing == condition.all_but:
            return member, False
        parts = [member] if levels else []
        missing, present = f"_is_missing({value})", f"not _is_missing({value})"
        if self.variables:
            missing, present = f"{value} is None", f"{value} is not None"
        if condition.missing:
            return " or ".join([*parts, missing]), bool(parts)
        return " and ".join([*parts, present]), False

    def _membership(self, value: str, condition: Condition, items: list[str], operator: str) -> str:
        if len(items) == 1:
            return f"{value} {'==' if operator == 'in' else '!='} {items[0]}"
        collection = f"{{{', '.join(items)}}}" if items else "()"
        if len(collection) > _LONGEST_INLINE_SET:
            name = f"_{plain_name(condition.column).upper()}_{len(self.sets) + 1}"
            collection = self.sets.setdefault(tuple(items), name)
        return f"{value} {operator} {collection}"

    def _number(self, column: Column, number: float) -> str:
        if column.kind != "date":
            return repr(number if self.variables else natural("number", number))
        moment = str(natural("date", number))
        name = "_AT_" + re.sub(r"\D", "_", moment)
        self.moments[name] = moment
        return name


def _with_read(text: str, read: str, variable: str) -> str:
    """Read the value at its first use and, given a variable, keep it in that."""
    before, _, after = text.partition(_UNREAD)
    if variable:
        is_argument = before.endswith("(") and after.startswith(")")
        read = f"{variable} := {read}" if is_argument else f"({variable} := {read})"
    return before + read + after.replace(_UNREAD, variable)


def _is_sturdy(operator: str, bound: float) -> bool:
    """Whether a numpy float32, a Decimal and a long integer compare with this as floats would.

    numpy rounds the bound to float32, and the other two are compared without being rounded.
    """
    if abs(bound) >= 2**53:
        return False
    side = 1 if operator in ("<=", ">") else -1  # values just above the bound go the other way
    narrowed: float = struct.unpack("f", struct.pack("f", bound))[0]
    typed = Decimal(repr(bound))
    is_typable = len(typed.as_tuple().digits) <= 15
    return side * (narrowed - bound) <= 0 and not (
        is_typable and side * (typed - Decimal(bound)) > 0
    )
