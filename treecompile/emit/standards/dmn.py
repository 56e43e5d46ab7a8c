"""A tree or a rule list as a DMN 1.3 decision table."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from treecompile.emit.standards import feel, feel_formulas
from treecompile.emit.standards.markup import escaped
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, log, some
from treecompile.files import PathLike
from treecompile.ir.bodies import Ensemble
from treecompile.ir.boxes import is_empty
from treecompile.ir.conditions import Condition
from treecompile.ir.formulas import columns_in
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Label
from treecompile.rules.reason_words import REASON_OUTPUTS
from treecompile.rules.table import output_values, probability_names
from treecompile.rules.variants import keyed_variants, variants

Results = Mapping[str, Sequence[Label | None]]  # for each output, its value under each rule

_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


class InputClause(NamedTuple):
    number: int  # of its column among the model's inputs and then its derived columns, from 1
    column: Column
    name: str
    type: str
    expression: str


class OutputClause(NamedTuple):
    name: str
    type: str


class TableRule(NamedTuple):
    tests: list[str]
    results: list[str]


class DmnDecision(NamedTuple):
    id: str
    name: str
    hit_policy: str
    required: list[InputClause]  # what the engine is given
    inputs: list[InputClause]  # the table's columns
    outputs: list[OutputClause]
    rules: Iterator[TableRule]


def to_dmn(model: RuleSet, path: Path, templates: PathLike | None = None) -> str:
    text = dmn_text(model, path.stem, templates)
    _warn_of_inputs(model)
    return text


def dmn_text(model: RuleSet, stem: str, templates: PathLike | None = None) -> str:
    if isinstance(model.body, Ensemble):
        raise TreecompileError(
            f"DMN cannot say a sum of {model.body} exactly, since it adds decimals and not "
            "doubles. Export it as .pmml or, to get a tree that imitates it, use distill."
        )
    feel_formulas.check_formulas(model)
    logic, variables = on_keys(model), variable_names(model)
    keys = keyed_variants(model, logic).tested_levels
    inputs = []
    for number, column in enumerate(model.inputs, 1):
        name = variables[column.name]
        expression = feel.as_read(column, name, keys.get(column.name, ()))
        inputs.append(InputClause(number, column, name, feel.TYPES[column.kind], expression))
    derived = []
    for number, (name, formula) in enumerate(model.formulas.items(), len(inputs) + 1):
        expression = feel_formulas.expression(formula, variables)
        derived.append(InputClause(number, model.columns[name], "", "number", expression))
    return Templates(templates).render(
        "standards/model.dmn.j2",
        fingerprint=model.fingerprint,
        caveat=model.caveat,
        target=model.target.label or model.target.name,
        inputs=inputs,
        whole=_whole_inputs(model),
        decisions=_decisions(model, logic, stem, inputs + derived),
        attribute=escaped,
        text=lru_cache(4096)(_element_text),
    )


def variable_names(model: RuleSet) -> dict[str, str]:
    """For each input, the name by which an engine is given its value."""
    has_dates = any(column.kind == "date" for column in model.inputs)
    hiding = ["time"] if has_dates else []  # feelin would find the variable in `date and time`
    return feel.names((column.name for column in model.inputs), hiding)


def output_names(model: RuleSet) -> dict[str, str]:
    """For each output that is written, its name in the table."""
    outputs = ["prediction", "rule_id"]
    if model.has_probabilities:
        outputs += probability_names(model.target.classes)
    outputs += [each for each in REASON_OUTPUTS if each in model.outputs]
    named = feel.names(outputs)
    return {output: named[output] for output in outputs}


def _whole_inputs(model: RuleSet) -> list[str]:
    """Those in which a fraction could take a derived column to the wrong side of a cut."""
    names = [name for name in model.formulas if feel_formulas.needs_whole_numbers(model, name)]
    return list(dict.fromkeys(each for name in names for each in columns_in(model.formulas[name])))


def _warn_of_inputs(model: RuleSet) -> None:
    """An engine may take an input under another name, or of another type, without an error."""
    renamed = [name for column, name in variable_names(model).items() if name != column]
    if renamed:
        log.warning("Some columns need other names in DMN. Give the engine %s.", some(renamed))
    if whole := _whole_inputs(model):
        log.warning(
            "The data had only whole numbers in %s. Give the engine no others.", some(whole)
        )
    parsed = [c.name for c in model.inputs if c.kind != "text" and c.reading.is_parsed]
    if parsed:
        log.warning(
            "DMN cannot read the symbols and blanks that the data wrote in %s. "
            "Give the engine plain values there, and null for a blank.",
            some(parsed),
        )


def _decisions(
    model: RuleSet, logic: RuleSet, stem: str, inputs: list[InputClause]
) -> list[DmnDecision]:
    """An override leaves the probabilities to later rules, so they then get a table to themselves.

    Neither table needs the other, since engines differ on how to name another's results.
    """
    taken = [each.name for each in inputs]
    name, outputs = feel.names([stem], taken)[stem], output_names(model)

    found, finer = variants(model), keyed_variants(model, logic)

    def results(*wanted: str) -> Results:
        values = output_values(model, [each for each in wanted if each in model.outputs])
        return {outputs[output]: own for output, own in values.items()}

    def by_row(*wanted: str) -> Results:
        """With the reasons, for which a rule may take several rows."""
        repeated = {n: [own[each.rule] for each in found] for n, own in results(*wanted).items()}
        return {**repeated, **results(*REASON_OUTPUTS)}

    if not model.has_overrides:
        return [_decision(name, finer, inputs, by_row("prediction", "rule_id", "probability"))]
    [second] = feel.names([f"{name}_probabilities"], taken).values()
    return [
        _decision(name, finer, inputs, by_row("prediction", "rule_id")),
        _decision(second, logic.estimator, inputs, results("probability")),
    ]


def _decision(
    name: str, logic: RuleSet, inputs: list[InputClause], results: Results
) -> DmnDecision:
    required, tested = ({c.name for c in own} for own in (logic.inputs, logic.tested))
    columns = [each for each in inputs if each.column.name in tested]
    return DmnDecision(
        id="".join(letter if letter.isascii() else f"_{ord(letter):x}" for letter in name),
        name=name,
        hit_policy="FIRST" if logic.body.listed else "UNIQUE",
        required=[each for each in inputs if each.column.name in required],
        inputs=columns,
        outputs=[OutputClause(output, _type_of(values)) for output, values in results.items()],
        rules=_rules(logic, [each.column.name for each in columns], results),
    )


def _rules(logic: RuleSet, columns: list[str], results: Results) -> Iterator[TableRule]:
    """A row for each of a rule's alternatives, but for those that nothing can meet."""

    @lru_cache(4096)  # neighbouring rules share most
    def cell(condition: Condition | None) -> str:
        if condition is None:
            return feel.ANYTHING
        is_quotient = feel_formulas.is_quotient(logic.formulas.get(condition.column))
        return feel.unary_tests(condition, logic.columns[condition.column], is_quotient)

    for boxes, *values in zip(logic.alternatives(), *results.values(), strict=True):
        for box in boxes:
            if not is_empty(box):
                tests = [cell(box.get(name)) for name in columns]
                yield TableRule(tests, [*map(feel.literal, values)])


def _type_of(values: Sequence[Label | None]) -> str:
    types = {_TYPES[type(value)] for value in values if value is not None} or {"string"}
    return types.pop() if len(types) == 1 else "Any"


def _element_text(text: str) -> str:
    """FEEL is full of quotes, which only an attribute needs escaped."""
    return escaped(text).replace("&quot;", '"')
