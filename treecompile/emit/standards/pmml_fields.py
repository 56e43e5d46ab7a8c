"""A model's fields in PMML: its inputs, the derived fields that read them, and its results."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from treecompile.emit.standards import pmml_readings as readings
from treecompile.emit.standards.pmml_elements import (
    FieldNames,
    PmmlElement,
    data_type,
    derived_field,
    element,
    field_ref,
    spelled,
    typed,
)
from treecompile.emit.standards.pmml_formulas import computed
from treecompile.errors import TreecompileError
from treecompile.ir.formulas import columns_in
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Label
from treecompile.lower.formulas import lower_formula
from treecompile.lower.lower import column_names

OUTPUTS = ("prediction", "rule_id", "probability", "reasons", "reason_codes")


def output_names(model: RuleSet) -> dict[str, str]:
    """For each output column, its field. That has the same name, unless an input has it."""
    names = FieldNames(column.name for column in model.inputs)
    given = column_names(model, [each for each in OUTPUTS if each in model.outputs])
    return {name: names.new(name) for name in given}


def is_double(column: Column) -> bool:
    """All other inputs are strings. In a boolean field, pypmml would take a blank for false."""
    return column.kind == "number" and not column.reading.symbols


class PmmlFields:
    def __init__(self, logic: RuleSet) -> None:
        """`logic` is the model on keys."""
        self.columns = {column.name: column for column in logic.inputs}
        self.described, self.formulas = logic.columns, logic.formulas
        self.outputs = output_names(logic)
        self.names = FieldNames([*self.columns, *self.outputs.values()])
        self.derived: list[PmmlElement] = []
        self.tested = {  # for each column, the field that holds its value as the model reads it
            name: self._read(column, logic.tested_levels.get(name, ()))
            for name, column in self.columns.items()
        }
        for name, formula in self.formulas.items():
            value = computed(lower_formula(formula), self.tested, partial(self._part, name))
            self.tested[name] = self._derive(name, "double", value)

    def inputs_behind(self, tested: Iterable[str]) -> list[str]:
        """Those that must be given, for these columns to be tested."""
        lists = (columns_in(self.formulas[c]) if c in self.formulas else [c] for c in tested)
        return list(dict.fromkeys(name for names in lists for name in names))

    def _derive(self, name: str, kind: str, value: PmmlElement) -> str:
        name = self.names.new(name)
        self.derived.append(derived_field(name, kind, value))
        return name

    def _part(self, column: str, role: str, kind: str, value: PmmlElement) -> str:
        return self._derive(f"{column}_{role}", kind, value)

    def _read(self, column: Column, keys: Collection[str]) -> str:
        derive = partial(self._part, column.name)
        cell, reading = field_ref(column.name), column.reading
        if column.kind == "text" and reading.tidies:
            return derive("key", "string", readings.category_key(cell, reading, keys))
        if column.kind == "text" or is_double(column):
            return column.name
        text = field_ref(derive("text", "string", readings.unless_blank(cell, reading)))
        if column.kind == "date":
            number = readings.microseconds(text, derive)
        elif column.kind == "boolean":
            number = readings.boolean_digit(text)
        else:
            number = readings.plain_number(text, reading)
        return derive("value", "double", readings.checked(number, text, derive))


def input_field(column: Column) -> PmmlElement:
    """It lists no categories, since an engine would then take any other for invalid."""
    if not column.name:
        raise TreecompileError("PMML needs each input to have a name, and one column has none.")
    kind, blanks = ("double", column.reading.blanks) if is_double(column) else ("string", ())
    values = [element("Value", value=blank, property="missing") for blank in blanks]
    label = {"displayName": column.label} if column.label else {}
    return element("DataField", *values, name=column.name, **label, **typed(kind))


def target_field(name: str, labels: Sequence[Label]) -> PmmlElement:
    """With no labels it is a number."""
    values = [element("Value", value=text) for text in dict.fromkeys(map(spelled, labels))]
    optype = "categorical" if labels else "continuous"
    return element("DataField", *values, name=name, optype=optype, dataType=data_type(labels))
