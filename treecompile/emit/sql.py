"""A model as SQL: a CASE expression, or a SELECT of several."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlglot

from treecompile.emit.dialects import find_dialect
from treecompile.emit.layout import Step, policy_steps
from treecompile.emit.sql_terms import Terms
from treecompile.emit.templates import render
from treecompile.errors import TreecompileError, some, unknown
from treecompile.files import PathLike
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.figures import figures

OUTPUTS = ("prediction", "rule_id", "support", "confidence", "probability")
_SLACK = 8  # levels of CASE that may be spent on keeping NULL in the ELSE


@dataclass(frozen=True)
class Arm:
    """A step, as the template sees it."""

    depth: int
    test: str  # empty for the ELSE that ends a CASE
    result: str | None  # None opens a CASE
    rule: str


def to_sql(
    model: RuleSet,
    dialect: str = "duckdb",
    table: str | None = None,
    keep: Sequence[str] = (),
    outputs: Sequence[str] = ("prediction",),
    templates: PathLike | None = None,
) -> str:
    terms = Terms(find_dialect(dialect), model.columns)
    keep, outputs = ([each] if isinstance(each, str) else list(each) for each in (keep, outputs))
    results = output_values(model, outputs)
    _check_distinct([column.name for column in model.inputs])
    _check_distinct([*keep, *results])
    if table is None and (keep or len(results) > 1):
        raise TreecompileError(
            "An expression has one output. For more, or to keep columns, name a table."
        )
    policy = model.policy("SQL")
    cases = {
        terms.name(name): _arms(
            model, terms, policy_steps(policy, [*map(terms.value, values)], _SLACK), name
        )
        for name, values in results.items()
    }
    text = render(
        "sql/expression.sql.j2" if table is None else "sql/select.sql.j2",
        templates,
        fingerprint=model.fingerprint,
        dialect=terms.dialect.name,
        outputs=cases,
        keep=[name if name == "*" else terms.name(name) for name in keep],
        table=table and terms.table(table),
    )
    _validate(text, terms.dialect.name)
    return text


def output_values(model: RuleSet, outputs: Sequence[str]) -> dict[str, list[Label | None]]:
    """For each column that the outputs make, its value under each rule."""
    columns: dict[str, list[Label | None]] = {}
    for output in outputs or [""]:
        if output not in OUTPUTS:
            raise unknown("output", output, OUTPUTS)
        if output in ("confidence", "probability") and not model.target.classes:
            raise TreecompileError(f"A model that predicts a number has no {output}.")
        if output == "probability":
            for index, label in enumerate(model.target.classes):
                columns[f"probability_{label}"] = [
                    rule.probabilities[index] for rule in model.rules
                ]
        elif output in ("support", "confidence"):
            measured = figures(model, model.evidence.get("development"))
            columns[output] = [getattr(each, output) for each in measured]
        else:
            columns[output] = [
                rule.id if output == "rule_id" else rule.then for rule in model.rules
            ]
    return columns


def _arms(model: RuleSet, terms: Terms, steps: list[Step], output: str) -> list[Arm]:
    def rule(step: Step) -> str:
        return "" if step.rule is None or output == "rule_id" else model.rules[step.rule].id

    return [Arm(step.depth, terms.predicate(step.when), step.result, rule(step)) for step in steps]


def _check_distinct(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            twins = some([seen[name.lower()], name])
            raise TreecompileError(f"SQL cannot tell the columns {twins} apart. Rename one.")
        seen[name.lower()] = name


def _validate(text: str, dialect: str) -> None:
    """sqlglot checks the syntax only. Its own rendering can change meaning, so it is not used."""
    try:
        sqlglot.parse(text, read=dialect)
    except sqlglot.errors.SqlglotError as error:
        raise TreecompileError(f"The SQL does not parse: {str(error).splitlines()[0]}") from error
