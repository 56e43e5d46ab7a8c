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
    left, right = (computed(each, fields, derive) for each in expression.operands)
    if expression.operator != "blank if":
        # JPMML would stop at a NaN, such as the difference of two infinities.
        return call(expression.operator, left, right).having(invalidValueTreatment="asMissing")
    if left.children:  # it is named, since it stands three times
        left = field_ref(derive("part", "double", left))
    return if_present(left, call("if", call("notEqual", left, right), left))
