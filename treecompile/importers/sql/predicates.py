"""A SQL condition as boxes. SQL has three truth values, so NOT cannot be a plain complement:
each part is read either for the rows that make it true, or for those that make it false."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Any

from msgspec.structs import replace as changed
from sqlglot import exp

from treecompile.emit.sql.codes import AS_FLOAT32, CODES, Codes
from treecompile.emit.sql.dialect import Dialect
from treecompile.errors import TreecompileError
from treecompile.importers.sql.formulas import SIGNS, Formulas
from treecompile.importers.sql.guards import filling, guards, shape_of
from treecompile.importers.sql.values import BINARY_TYPES, NotConstant, constant, refusal
from treecompile.ir.boxes import Box, is_empty, narrowed
from treecompile.ir.conditions import Condition, Ranges, union, with_missing
from treecompile.ir.reading import EXACT, Reading
from treecompile.ir.schema import Column, Kind
from treecompile.ir.spelling import one_of, to_number

MOST_BOXES = 2_000
_SIGNS = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.EQ: "=", exp.NEQ: "<>"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_KINDS: dict[type, Kind] = {str: "text", bool: "boolean", datetime: "date"}
_EXACT_COLLATION = re.compile(r"(?i)|c|posix|binary|ucs_basic|utf8|utf8_binary|.*_(0900|nopad)_bin")
_PADDED_COLLATION = re.compile(r"(?i).*_(bin2?|cs_as)")  # these still ignore trailing spaces


class Predicates:
    def __init__(self, formulas: Formulas, categories: Mapping[str, list[str]]) -> None:
        """`categories` has the known spellings, which a text in the SQL is brought to."""
        self.formulas, self.dialect, self.columns = formulas, formulas.dialect, formulas.columns
        self.categories = {name: list(levels) for name, levels in categories.items()}
        self._collated: dict[str, Reading] = {}

    def learn_types(self, tree: Any) -> None:
        """A new column takes its type from the first constant that it is compared with."""
        self.formulas.stored_names = list({each.name for each in tree.find_all(exp.Column)})
        for node in tree.find_all(*_SIGNS, exp.In, exp.Between, bfs=False):
            sides = list(node.iter_expressions())
            for operand, value in product(sides[:2], sides[:2]):
                with suppress(NotConstant, TreecompileError):
                    if (known := constant(value)) is not None:
                        self._operand(operand, _KINDS.get(type(known), "number"))

    def boxes(self, node: Any, truth: bool = True) -> list[Box]:
        """The rows for which the condition has this truth value."""
        while isinstance(node, exp.Paren | exp.Not):
            node, truth = node.this, truth != isinstance(node, exp.Not)
        if isinstance(node, exp.And | exp.Or):
            parts = [self.boxes(part, truth) for part in node.flatten()]
            needs_all = isinstance(node, exp.And) == truth
            return self._all_of(parts, node) if needs_all else any_of(parts)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            low = exp.GTE(this=node.this.copy(), expression=node.args["low"].copy())
            high = exp.LTE(this=node.this.copy(), expression=node.args["high"].copy())
            return self.boxes(exp.And(this=low, expression=high), truth)
        if isinstance(node, exp.Boolean | exp.Null):
            return [{}] if constant(node) == truth else []
        try:
            if isinstance(node, exp.EQ) and node.this.is_int and node.expression.is_int:
                is_equal = constant(node.this) == constant(node.expression)
                return [{}] if is_equal == truth else []
            condition = self._atom(node, truth)
        except NotConstant:
            why = "a condition must compare one column, or a formula of + - * /, with constants"
            raise refusal(node, why, self.dialect) from None
        return any_of([[{condition.column: condition}]])

    def _all_of(self, parts: list[list[Box]], node: exp.Expression) -> list[Box]:
        boxes: list[Box] = [{}]
        for part in parts:
            if len(boxes) * len(part) > MOST_BOXES:
                raise refusal(node, f"it has more than {MOST_BOXES:,} alternatives", self.dialect)
            boxes = any_of([[narrowed(a, b.values()) for a, b in product(boxes, part)]])
        return boxes

    def _atom(self, node: exp.Expression, truth: bool) -> Condition:
        if isinstance(node, exp.Is):
            value, truth = constant(node.expression), truth != bool(node.args.get("negate"))
            column, fill, _ = self._operand(node.this, "number" if value is None else "boolean")
            met = one_of(column, [] if value is None else [value], value is None)
            met = met if fill is None else with_missing(met, value is not None and fill in met)
            return met if truth else ~met
        operand, sign, values = self._comparison(node)
        is_null = (None, "") if self.dialect.empty_is_null else (None,)
        known = [value for value in values if value not in is_null]
        operand = operand.unnest()
        if number := filling(self.dialect.whole_part, operand, self.dialect):
            return self._by_codes(number, sign, values, truth)
        if isinstance(operand, exp.Neg) and all(type(value) in (int, float) for value in known):
            operand, sign, known = operand.this, _MIRRORED.get(sign, sign), [-x for x in known]
        kind = _KINDS.get(type(known[0]), "number") if known else "number"
        column, fill, mark = self._operand(operand, kind)
        is_top = sign == "<=" and known == [math.inf]
        stored = known if is_top else [_as_stored(column, value, mark) for value in known]
        has_blank = False
        if column.kind == "text":
            column = self._with_collation(column, node, mark)
            meant = [self._spellings(column, value) for value in stored]
            stored, has_blank = [text for texts in meant for text in texts], not all(meant)
            if fill:
                fill = next(iter(self._spellings(column, fill)), None)
        try:
            met = _compared(column, sign, stored)
        except TreecompileError as error:
            raise refusal(node, str(error), self.dialect) from None
        if sign == "<>":
            truth = not truth
        if len(known) < len(values) and (not truth or not known):  # a NULL leaves it unknown
            return one_of(column, [])
        met = met if truth else ~met
        return with_missing(met, (has_blank and truth) if fill is None else fill in met)

    def _by_codes(self, number: Any, sign: str, values: list[Any], truth: bool) -> Condition:
        """A test of a number's whole part."""
        if sign not in ("=", "<>") or not all(type(v) is int and v in CODES for v in values):
            raise NotConstant
        unrounded = filling(AS_FLOAT32, number, self.dialect)
        column, fill, _ = self._operand(unrounded or number, "number")
        if column.kind != "number":
            raise NotConstant
        met = Codes(values, is_float32=bool(unrounded)).numbers(column.name)
        met = met if truth == (sign == "=") else ~met
        return with_missing(met, fill is not None and fill in met)

    def _with_collation(self, column: Column, node: exp.Expression, mark: str) -> Column:
        """A column has one reading, so all its comparisons must match text alike."""
        reading = EXACT if mark else _reading_of(node, self.dialect)
        if self._collated.setdefault(column.name, reading) != reading:
            raise refusal(node, f"{column.name!r} is compared under two collations", self.dialect)
        if reading != EXACT:
            column = self.columns[column.name] = changed(column, reading=reading)
        return column

    def _spellings(self, column: Column, text: Any) -> list[Any]:
        """The known categories that a text stands for. A blank stands for none."""
        reading, known = column.reading, self.categories.setdefault(column.name, [])
        if not isinstance(text, str) or reading == EXACT:
            return [text]
        if reading.key(text) in map(reading.key, reading.blanks):
            return []
        if same := [level for level in known if reading.keys(level) & reading.keys(text)]:
            return same
        known.append(text)
        return [text]

    def _comparison(self, node: Any) -> tuple[Any, str, list[Any]]:
        if isinstance(node, exp.In) and node.expressions:
            return node.this, "=", [*map(self._constant, node.expressions)]
        if (sign := _SIGNS.get(type(node))) is None:
            return node, "=", [True]
        try:
            return node.this, sign, [self._constant(node.expression)]
        except NotConstant:
            return node.expression, _MIRRORED.get(sign, sign), [self._constant(node.this)]

    def _constant(self, node: exp.Expression) -> Any:
        is_real = isinstance(node, exp.Cast) and node.to.is_type("float")
        if is_real and self.dialect.types.number == "REAL":  # there it is a double
            node = exp.cast(node.this, "double")
        return constant(node)

    def _operand(self, node: Any, kind: Kind) -> tuple[Column, Any, str]:
        """The column, the value that COALESCE puts for NULL, and the text that a guard appends."""
        node = node.unnest()
        if isinstance(node, exp.Coalesce) and len(node.expressions) == 1:
            column, fill, mark = self._operand(node.this, kind)
            value = _as_stored(column, constant(node.expressions[0]), "")
            if fill is None and value is not None:
                is_text = isinstance(value, str) and column.kind == "text"
                fill = value if is_text else to_number(column, value)
            return column, fill, mark
        name = node.find(exp.Column)
        if name is None or isinstance(node, exp.Subquery | exp.Select):
            raise NotConstant
        shape = node.transform(lambda part: exp.column("x") if part == name else part)
        if node is not name and shape not in guards(self.dialect):
            if isinstance(node, exp.Collate):
                return self._operand(node.this, kind)
            if kind != "number" or not node.find(*SIGNS):
                raise NotConstant
            return self.formulas.column(node), None, ""
        column = self.formulas.named(name.name) or Column(name.name, kind)
        self.columns[column.name] = column
        kinds = ("boolean", "number") if column.kind == "boolean" else (column.kind,)
        if node is not name and guards(self.dialect)[shape] not in kinds:
            raise NotConstant
        is_marked = shape == shape_of(self.dialect.exact_text, self.dialect)
        return column, None, self.dialect.end_mark if is_marked else ""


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


def any_of(parts: list[list[Box]]) -> list[Box]:
    """Alternatives that test the same single column become one."""
    alone: dict[str, list[Condition]] = {}
    boxes: list[Box] = []
    for box in (box for part in parts for box in part if not is_empty(box)):
        if len(box) == 1:
            alone.setdefault(next(iter(box)), []).extend(box.values())
        else:
            boxes.append(box)
    boxes = [{name: union(tests)} for name, tests in alone.items()] + boxes
    boxes = [{name: test for name, test in box.items() if ~test} for box in boxes]
    return boxes if all(boxes) else [{}]


def _as_stored(column: Column, value: Any, mark: str) -> Any:
    if column.kind == "boolean" and value in (0, 1):
        return bool(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise NotConstant
    if isinstance(value, datetime):
        return value.isoformat(" ") if column.kind == "date" else 0
    return value.removesuffix(mark) if isinstance(value, str) else value


def _compared(column: Column, sign: str, values: list[Any]) -> Condition:
    if sign in ("=", "<>") or not values:
        return one_of(column, values)
    if column.kind in ("text", "boolean"):
        raise TreecompileError(f"{column.name!r} is {column.kind}, which rules do not put in order")
    return Ranges.compared(column.name, sign, to_number(column, values[0]))
