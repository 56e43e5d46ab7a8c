"""A derived column's formula as a PMML expression. Arithmetic on a missing value is missing."""

from collections.abc import Mapping

from treecompile.emit.standards.pmml_elements import PmmlElement, call, constant, field_ref
from treecompile.emit.standards.pmml_readings import Derive, if_present
from treecompile.lower.program import Constant, Expression, Input, Operation


def computed(expression: Expression, fields: Mapping[str, str], derive: Derive) -> PmmlElement:
    """`fields` hold each column's value as the model reads it."""
    if isinstance(expression, Input):
        return field_ref(fields[expression.column])
    if isinstance(expression, Constant):
        return constant(expression.value)
    assert isinstance(expression, Operation)
    operands = [computed(each, fields, derive) for each in expression.operands]
    if expression.operator != "blank if":
        # JPMML would stop at a NaN, such as the difference of two infinities.
        return call(expression.operator, *operands).having(invalidValueTreatment="asMissing")
    value, *numbers = operands
    if value.children:  # it is named, since it stands several times
        value = field_ref(derive("part", "double", value))
    tests = [call("notEqual", value, number) for number in numbers]
    return if_present(value, call("if", call("and", *tests) if tests[1:] else tests[0], value))
