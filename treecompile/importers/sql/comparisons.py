"""One comparison in SQL as a condition on one column, which may be a derived one."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from fractions import Fraction
from typing import Any, NamedTuple

from sqlglot import exp

from treecompile.emit.sql.codes import AS_FLOAT32, CODES, Codes
from treecompile.errors import TreecompileError
from treecompile.importers.sql.arithmetic import exact
from treecompile.importers.sql.choices import SUM_MARK
from treecompile.importers.sql.formulas import SIGNS, Formulas
from treecompile.importers.sql.guards import filling, guards, shape_of
from treecompile.importers.sql.kinds import ISO_DATE, kind_of
from treecompile.importers.sql.rewriting import MIRRORED
from treecompile.importers.sql.shapes import is_sum, names_in
from treecompile.importers.sql.texts import FUNCTIONS, Texts, argument_of, inside_exact_text
from treecompile.importers.sql.values import NotConstant, constant, refusal
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.reading import Reading, is_digits
from treecompile.ir.schema import Column, Kind
from treecompile.ir.spelling import one_of, to_number

COMPARED_BY = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.EQ: "=", exp.NEQ: "<>"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class _Operand(NamedTuple):
    column: Column
    fill: Any = None  # the value that COALESCE puts for NULL
    mark: str = ""  # the text that a guard appends
    functions: tuple[Any, ...] = ()  # of text, the innermost first


class Comparisons:
    """What it cannot read raises `NotConstant`."""

    def __init__(
        self,
        formulas: Formulas,
        kinds: Mapping[str, Kind | None],
        categories: Mapping[str, Sequence[str]],
    ) -> None:
        self.formulas, self.dialect, self.columns = formulas, formulas.dialect, formulas.columns
        self.kinds, self.texts = kinds, Texts(self.dialect, self.columns, categories)
        # Sums of CASEs stand as columns, under these names, until they are multiplied out.
        self.sums: dict[Any, str] = {}
        self._pairs: set[tuple[Any, Any]] = set()

    def condition(self, node: exp.Expression, truth: bool) -> Condition:
        """The rows for which the comparison has this truth value."""
        if isinstance(node, exp.Is):
            return self._is(node, truth != bool(node.args.get("negate")))
        operand, sign, values = self._sides(node)
        nulls = (None, "") if self.dialect.empty_is_null else (None,)
        known = [value for value in values if value not in nulls]
        has_null = len(known) < len(values)
        operand = operand.unnest()
        number = filling(self.dialect.whole_part, operand, self.dialect)
        if number and not is_sum(number):
            return self._by_codes(number, sign, values, truth)
        if isinstance(operand, exp.Neg) and all(type(value) in (int, float) for value in known):
            operand, sign, known = operand.this, _MIRRORED.get(sign, sign), [-x for x in known]
        column, fill, mark, functions = self._operand(operand, kind_of(known[0] if known else 0))
        if column.kind == "date":
            self._check_times(column, sign, known, node)
        if column.kind == "number" and self.formulas.purpose == "import":
            known = [int(v) if isinstance(v, str) and is_digits(v) else v for v in known]
        is_top = sign == "<=" and known == [math.inf]
        stored = known if is_top else [_as_stored(column, value, mark) for value in known]
        has_blank = False
        if column.kind == "text" and known:
            stored = self.texts.matched(column.name, node, stored, functions, bool(mark))
            meant = [self.texts.spellings(column.name, value) for value in stored]
            stored, has_blank = [text for texts in meant for text in texts], not all(meant)
            if fill:
                fill = next(iter(self.texts.spellings(column.name, fill)), None)
        try:
            met = _compared(column, sign, stored, has_values=bool(known))
        except TreecompileError as error:
            raise refusal(node, str(error), self.dialect) from None
        if sign == "<>":
            truth = not truth
        if has_null and (not truth or not known):  # a NULL leaves it unknown
            return one_of(column, [])
        met = met if truth else ~met
        return with_missing(met, (has_blank and truth) if fill is None else fill in met)

    def _is(self, node: Any, truth: bool) -> Condition:
        value = constant(node.expression)
        kind: Kind = "number" if value is None else "boolean"
        column, fill, _, functions = self._operand(node.this, kind)
        if value is not None and column.kind != "boolean":
            raise NotConstant
        if functions and self.dialect.empty_is_null:
            raise NotConstant
        met = one_of(column, [] if value is None else [value], value is None)
        met = met if fill is None else with_missing(met, value is not None and fill in met)
        return met if truth else ~met

    def _check_times(self, column: Column, sign: str, values: list[Any], node: Any) -> None:
        """An engine brings plain text to the column's type, which may have no time of day."""
        held = self.formulas.types.get(column.name.lower())
        for value in values:
            found = ISO_DATE.fullmatch(value) if isinstance(value, str) else None
            time = found["time"] if found and sign not in ("<=", ">") else ""
            if time and (held == "text" or (held == "day" and time.strip(" T:.0"))):
                why = f"{column.name!r} has no times. Write a date, or TIMESTAMP before the text"
                raise refusal(node, why, self.dialect)

    def _by_codes(self, number: Any, sign: str, values: list[Any], truth: bool) -> Condition:
        """A test of a number's whole part."""
        if sign not in ("=", "<>") or not all(type(v) is int and v in CODES for v in values):
            raise NotConstant
        unrounded = filling(AS_FLOAT32, number, self.dialect)
        column, fill, *_ = self._operand(unrounded or number, "number")
        if column.kind != "number":
            raise NotConstant
        met = Codes(values, is_float32=bool(unrounded)).numbers(column.name)
        met = met if truth == (sign == "=") else ~met
        return with_missing(met, fill is not None and fill in met)

    def _sides(self, node: Any) -> tuple[Any, str, list[Any]]:
        if isinstance(node, exp.In) and node.expressions:
            return node.this, "=", [*map(self._constant, node.expressions)]
        if (sign := COMPARED_BY.get(type(node))) is None:
            return node, "=", [True]
        left, right = node.this, node.expression
        if not right.find(exp.Column):
            return left, sign, [self._constant(right)]
        if not left.find(exp.Column):
            return right, _MIRRORED.get(sign, sign), [self._constant(left)]
        is_untyped = not self.formulas.types and not any(map(self.kinds.get, names_in(node)))
        if is_untyped and self.formulas.purpose == "import" and sign in ("=", "<>"):
            why = "they may be text, and rules compare only numbers with each other. Give data"
            raise refusal(node, why, self.dialect)
        written = type(node)
        if (right, left) in self._pairs:  # one derived column serves both ways round
            left, right, sign = right, left, _MIRRORED.get(sign, sign)
            written = MIRRORED.get(written, written)
        self._pairs.add((left.copy(), right.copy()))
        difference = exp.Sub(this=_whole(left), expression=_whole(right))
        difference.meta["compares"] = written
        return difference, sign, [0]

    def _constant(self, node: exp.Expression) -> Any:
        value = exact(node, self.dialect)
        return float(value) if isinstance(value, Fraction) else value

    def _operand(self, node: Any, kind: Kind) -> _Operand:
        node = node.unnest()
        if isinstance(node, exp.Column):
            return _Operand(self._column(node.name, kind))
        if kind == "number" and self.formulas.purpose == "import" and is_sum(node):
            name = self.sums.setdefault(node.copy(), f"{SUM_MARK}{len(self.sums)}")
            return _Operand(Column(name, "number"))
        if isinstance(node, exp.Coalesce) and len(node.expressions) == 1:
            return self._filled(self._operand(node.this, kind), node.expressions[0])
        name = node.find(exp.Column)
        if name is None or isinstance(node, exp.Subquery | exp.Select):
            raise NotConstant
        shape = node.transform(lambda part: exp.column("x") if part == name else part)
        if shape not in guards(self.dialect):
            return self._worked_out(node, kind)
        column = self._column(name.name, kind)
        kinds = ("boolean", "number") if column.kind == "boolean" else (column.kind,)
        if guards(self.dialect)[shape] not in kinds:
            raise NotConstant
        is_marked = shape == shape_of(self.dialect.exact_text, self.dialect)
        return _Operand(column, mark=self.dialect.end_mark if is_marked else "")

    def _filled(self, operand: _Operand, filler: Any) -> _Operand:
        column = operand.column
        value = _as_stored(column, self._constant(filler), "")
        if operand.functions:  # they do not apply to the filler
            raise NotConstant
        if operand.fill is not None or value is None:
            return operand
        is_text = isinstance(value, str) and column.kind == "text"
        try:
            return operand._replace(fill=value if is_text else to_number(column, value))
        except TreecompileError as error:
            raise refusal(filler.parent, str(error), self.dialect) from None

    def _worked_out(self, node: Any, kind: Kind) -> _Operand:
        is_tidied = self.formulas.purpose == "import" and node.find(*FUNCTIONS)
        guarded = inside_exact_text(node, self.dialect) if is_tidied else None
        if guarded is not None:
            return self._text(guarded)._replace(mark=self.dialect.end_mark)
        if isinstance(node, exp.Collate):
            return self._operand(node.this, kind)
        if is_tidied and isinstance(node, FUNCTIONS):
            inner = self._text(argument_of(node))
            return inner._replace(functions=(*inner.functions, node))
        if kind != "number" or not node.find(*SIGNS, exp.Cast, exp.Neg):
            raise NotConstant
        return _Operand(self.formulas.column(node))

    def _text(self, node: Any) -> _Operand:
        inner = self._operand(node, "text")
        if inner.column.kind != "text" or inner.fill is not None or inner.mark:
            raise NotConstant
        return inner

    def _column(self, name: str, kind: Kind) -> Column:
        column = self.formulas.named(name)
        if column is None:
            shown = self.kinds.get(name.lower(), kind)
            if shown is None and self.formulas.purpose == "import":
                column = Column(name, "text", reading=Reading(any_type=True))
            else:
                column = Column(name, shown or kind)
        self.columns[column.name] = column
        return column


def _whole(side: Any) -> Any:
    return exp.Paren(this=side.copy()) if isinstance(side, exp.Binary) else side.copy()


def _as_stored(column: Column, value: Any, mark: str) -> Any:
    if column.kind == "boolean" and value in (0, 1):
        return bool(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise NotConstant
    if isinstance(value, datetime):
        return value.isoformat(" ") if column.kind == "date" else 0
    return value.removesuffix(mark) if isinstance(value, str) else value


def _compared(column: Column, sign: str, values: list[Any], has_values: bool) -> Condition:
    if sign in ("=", "<>") or not has_values:
        return one_of(column, values)
    if column.kind in ("text", "boolean"):
        raise TreecompileError(f"{column.name!r} is {column.kind}, which rules do not put in order")
    return Ranges.compared(column.name, sign, to_number(column, values[0]))
