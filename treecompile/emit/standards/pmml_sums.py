"""An ensemble as a chain of models: a sum for each score and group of trees, and then its head.

The head is printed from the lowered program. PMML's own links have no cut or bands, and leave
ties to the engine.
"""

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from treecompile.emit.standards.pmml_elements import (
    TRUE,
    PmmlElement,
    call,
    chain,
    constant,
    data_type,
    derived_field,
    element,
    field_ref,
    mining_schema,
    output_field,
    segmentation,
)
from treecompile.emit.standards.pmml_fields import PmmlFields, target_field
from treecompile.emit.standards.pmml_trees import (
    OPERATORS,
    PmmlTrees,
    comparison,
    node,
    tree_model,
)
from treecompile.errors import TreecompileError
from treecompile.ir.curves import Piece
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.lower.lower import lower
from treecompile.lower.passes import optimised
from treecompile.lower.passes.values import split_sums
from treecompile.lower.program import (
    Backend,
    Choice,
    Constant,
    Decision,
    Expression,
    Operation,
    TreeSum,
    Variable,
)

_BACKEND = Backend(passes=(split_sums,))  # a regression tree has one number in each leaf
_FUNCTIONS = {**OPERATORS, "total": "sum", "==": "equal", "log": "ln"}  # or their own names


def ensemble_model(
    model: RuleSet, logic: RuleSet, fields: PmmlFields
) -> tuple[PmmlElement, PmmlElement]:
    """The target's DataField, and the model."""
    if not fields.columns:
        raise TreecompileError(
            "PMML needs a sum of trees to have an input, and these trees test no column. "
            "Train the model again, so that it has a split."
        )
    program = optimised(lower(model, model.outputs, logic), _BACKEND)
    target, links = fields.names.new(model.target.name), PmmlChain(fields, program.pieces())
    for name, value in program.values.items():
        links.define(name, value)
    prediction, name = program.outputs["prediction"], fields.outputs["prediction"]
    labels = [label for label in model.outcomes if label is not None]
    outputs = [output_field(name, data_type(labels), "predictedValue")]
    outputs += [
        output_field(fields.outputs[name], "double", "transformedValue", links.formula(share))
        for name, share in program.outputs.items()
        if name != "prediction"
    ]
    result = (
        links.choice(prediction) if isinstance(prediction, Choice) else links.number(prediction)
    )
    parts = [mining_schema(links.sums, target), element("Output", *outputs)]
    if links.derived:
        parts.append(element("LocalTransformations", *links.derived))
    if labels:
        head = tree_model("classification", *parts, result)
    else:
        head = element("RegressionModel", *parts, result, functionName="regression")
    whole = chain(mining_schema(fields.columns, target), [*links.sums.values(), head])
    return target_field(target, labels), whole


class PmmlChain:
    """Gathers the models that add up trees, and the fields that the head derives from those."""

    def __init__(self, fields: PmmlFields, pieces: Sequence[Piece]) -> None:
        self.fields, self.trees, self.pieces = fields, PmmlTrees(fields), pieces
        self.sums: dict[str, PmmlElement] = {}  # by the name of their output
        self.derived: list[PmmlElement] = []
        self.names: dict[str, str] = {}  # the field for each of the program's values

    def define(self, name: str, value: Expression) -> None:
        if not isinstance(value, TreeSum):
            self.names[name] = self._derive(name, "double", self.formula(value))
            return
        assert isinstance(value.start, Constant)
        first, *later = [[addend.decision for addend in group] for group in value.groups]
        (start,) = value.start.value
        groups = [[self._constant_tree(start), *map(self._tree, first)]]
        groups += [[*map(self._tree, group)] for group in later if group]
        if len(groups) == 1:
            self.names[name] = self._sum(name, groups[0])
            return
        sums = [self._sum(f"{name}_group_{n}", group) for n, group in enumerate(groups, 1)]
        self.names[name] = self._derive(name, "double", call("sum", *map(field_ref, sums)))

    def formula(self, expression: Expression) -> PmmlElement:
        if isinstance(expression, Variable):
            return field_ref(self.names[expression.name])
        if isinstance(expression, Constant):
            return constant(expression.value)
        match expression:
            case Operation("curve", (number, Constant(first), Constant(stop))):
                return _on_curve(self.formula(number), self.pieces[first:stop])
        assert isinstance(expression, Operation)
        operator, operands = expression.operator, [*map(self.formula, expression.operands)]
        if operator == "negate":
            return call("*", -1, *operands)
        if operator == "+":
            return reduce(partial(call, "+"), operands)
        if operator == "clamp":
            value, lowest, highest = operands
            return call("min", call("max", value, lowest), highest)
        return call(_FUNCTIONS.get(operator, operator), *operands)

    def choice(self, choice: Choice) -> PmmlElement:
        """A predicate compares a field with a constant, so each test is a field of its own."""
        nodes = []
        for number, (test, label) in enumerate(choice.tested_arms(), 1):
            field = self._derive(f"test_{number}", "boolean", self.formula(test))
            nodes.append(node(comparison(field, "equal", True), score=_label(label)))
        return node(TRUE, *nodes, node(TRUE, score=_label(choice.otherwise)))

    def number(self, value: Expression) -> PmmlElement:
        assert isinstance(value, Variable)
        term = element("NumericPredictor", name=self.names[value.name], coefficient=1)
        return element("RegressionTable", term, intercept=0)

    def _derive(self, name: str, kind: str, value: PmmlElement) -> str:
        name = self.fields.names.new(name)
        self.derived.append(derived_field(name, kind, value))
        return name

    def _sum(self, name: str, trees: Sequence[PmmlElement]) -> str:
        name = self.fields.names.new(name)
        self.sums[name] = element(
            "MiningModel",
            mining_schema(self.fields.columns),
            element("Output", output_field(name, "double", "predictedValue", isFinalResult=False)),
            segmentation("sum", trees),
            functionName="regression",
        )
        return name

    def _tree(self, decision: Decision) -> PmmlElement:
        def leaf(at: int, test: PmmlElement) -> PmmlElement:
            return node(test, score=decision.results[at][0])

        tested = (branches[0].when.column for branches in decision.shape.splits.values())
        return self._regression_tree(tested, self.trees.root(decision.steps, leaf, node))

    def _constant_tree(self, value: float) -> PmmlElement:
        """A Target's constant would be added last, and so round differently."""
        return self._regression_tree([], node(TRUE, score=value))

    def _regression_tree(self, tested: Iterable[str], root: PmmlElement) -> PmmlElement:
        """A schema must name a field, even if the tree tests none."""
        columns = self.fields.inputs_behind(tested) or self.fields.columns
        return tree_model("regression", mining_schema(columns), root)


def _on_curve(x: PmmlElement, pieces: Sequence[Piece]) -> PmmlElement:
    """The piece is found by halving. NormContinuous would leave the rounding to the engine."""
    if len(pieces) > 1:
        low, high = pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]
        return call("if", call("lessThan", x, high[0].start), _on_curve(x, low), _on_curve(x, high))
    ((_, origin, level, slope),) = pieces
    return call("+", call("*", slope, call("-", x, origin)), level) if slope else constant(level)


def _label(expression: Expression) -> Label:
    assert isinstance(expression, Constant)
    label: Label = expression.value
    return label
