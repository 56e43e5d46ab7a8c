"""A decision's steps as PMML nodes, with predicates that mean exactly what their conditions mean.

A row takes the first child whose predicate is true. A comparison with a blank is unknown, which
counts as false, and nothing here negates one. So a blank passes only a test for it.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

from treecompile.emit.standards.pmml_elements import TRUE, PmmlElement, element
from treecompile.emit.standards.pmml_fields import PmmlFields
from treecompile.ir.conditions import Condition, Ranges, bounds
from treecompile.ir.schema import Label, natural
from treecompile.ir.spelling import members
from treecompile.lower.program import Expression, Operation, Predicate, Steps

OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}

# Engines differ on quotes, backslashes, empty texts and runs of white space in an Array.
_FITS_AN_ARRAY = re.compile(r'[^\s"\\]+(?: [^\s"\\]+)*')

Leaf = Callable[[int, PmmlElement], PmmlElement]  # from a result's index and a predicate to a Node
Split = Callable[..., PmmlElement]  # from a predicate and children to a Node


class PmmlTrees:
    def __init__(self, fields: PmmlFields) -> None:
        self.fields = fields
        self._condition = cache(self._spelled)  # the trees of a sum have many in common

    def root(self, steps: Steps, leaf: Leaf, split: Split) -> PmmlElement:
        """Each block of steps is the children of one node."""
        blocks = [[TRUE]]  # for each open node, its predicate and its children so far
        for step in steps:
            test = TRUE if step.when is None else self._test(step.when)
            if step.result is None:
                blocks.append([test])
                continue
            blocks[-1].append(leaf(step.result, test))
            if step.when is None and len(blocks) > 1:
                finished = blocks.pop()
                blocks[-1].append(split(*finished))
        return blocks[0][-1] if len(steps) == 1 else split(*blocks[0])

    def _test(self, test: Expression) -> PmmlElement:
        if isinstance(test, Predicate):
            return self._condition(test.condition)
        assert isinstance(test, Operation)
        return _joined(test.operator, [*map(self._test, test.operands)])

    def _spelled(self, condition: Condition) -> PmmlElement:
        field = self.fields.tested[condition.column]
        if not condition.has_values:
            tests = []
        elif not (~condition).has_values:
            tests = [element("SimplePredicate", field=field, operator="isNotMissing")]
        else:
            tests = [self._of_values(field, condition)]
        if condition.missing:
            tests.append(element("SimplePredicate", field=field, operator="isMissing"))
        return _joined("or", tests)

    def _of_values(self, field: str, condition: Condition) -> PmmlElement:
        column = self.fields.described[condition.column]
        if column.kind in ("text", "number") and (listed := members(condition, column)):
            return _membership(field, *listed)
        assert isinstance(condition, Ranges)
        spans = [
            [comparison(field, OPERATORS[sign], natural("number", at)) for sign, at in bounds(span)]
            for span in condition.spans()
        ]
        return _joined("or", [_joined("and", tests) for tests in spans])


def tree_model(function: str, *parts: PmmlElement) -> PmmlElement:
    return element("TreeModel", *parts, functionName=function, missingValueStrategy="none")


def node(*children: PmmlElement, **attributes: Label) -> PmmlElement:
    return element("Node", *children, **attributes)


def comparison(field: str, operator: str, value: Label) -> PmmlElement:
    return element("SimplePredicate", field=field, operator=operator, value=value)


def _membership(field: str, values: list[Label], all_but: bool) -> PmmlElement:
    together = [v for v in values if isinstance(v, str) and _FITS_AN_ARRAY.fullmatch(v)]
    tests, alone = [], values
    if len(together) > 1:
        text = " ".join(f'"{value}"' for value in together)
        array = PmmlElement("Array", {"type": "string"}, text=text)
        operator = "isNotIn" if all_but else "isIn"
        tests.append(element("SimpleSetPredicate", array, field=field, booleanOperator=operator))
        alone = sorted(set(values).difference(together), key=str)
    tests += [comparison(field, "notEqual" if all_but else "equal", value) for value in alone]
    return _joined("and" if all_but else "or", tests)


def _joined(operator: str, tests: Sequence[PmmlElement]) -> PmmlElement:
    parts: list[PmmlElement] = []
    for test in tests:
        parts += test.children if test.attributes.get("booleanOperator") == operator else [test]
    if not parts:
        return TRUE if operator == "and" else element("False")
    if len(parts) == 1:
        return parts[0]
    return element("CompoundPredicate", *parts, booleanOperator=operator)
