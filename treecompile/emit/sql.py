"""A model as SQL: an expression, or a SELECT of several."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import sqlglot

from treecompile.emit.dialects import find_dialect
from treecompile.emit.layout import Step, policy_steps, tree_steps
from treecompile.emit.sql_sums import output_formulas, score_formula
from treecompile.emit.sql_terms import Terms
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, some, unknown
from treecompile.files import PathLike
from treecompile.ir.model import Ensemble, Policy, RuleSet
from treecompile.rules.table import OUTPUTS, output_values

_SLACK = 8  # levels of CASE that may be spent on keeping NULL in the ELSE
_ARMS_PARSED = 5_000  # sqlglot reads about this many a second
_MARGIN = "    "
_NUMBER = re.compile(r"(?<![\w'\"`])\d[\d.]*(e[-+]?\d+)?")


class Arm(NamedTuple):
    """A step, as the template sees it."""

    depth: int
    test: str  # empty for the ELSE that ends a CASE
    result: str | None  # None opens a CASE
    rule: str


class Stage(NamedTuple):
    """A subquery, which works out columns that the next one uses more than once."""

    name: str
    columns: dict[str, str]
    fence: str  # keeps the engine from copying those into each use


def to_sql(
    model: RuleSet,
    dialect: str = "duckdb",
    table: str | None = None,
    keep: Sequence[str] = (),
    outputs: Sequence[str] = ("prediction",),
    templates: PathLike | None = None,
) -> str:
    keep, outputs = ([each] if isinstance(each, str) else list(each) for each in (keep, outputs))
    for output in outputs:
        if output not in OUTPUTS:
            raise unknown("output", output, OUTPUTS)
        if output in ("confidence", "probability") and not model.target.classes:
            raise TreecompileError(f"A model that predicts a number has no {output}.")
    if table is None and (keep or len(outputs) > 1 or "probability" in outputs):
        raise TreecompileError("An expression is one column. For more, name a table.")
    _check_distinct([column.name for column in model.inputs])
    writer = _Writer(model, dialect, Templates(templates))
    text = checked = writer.statement(table, keep, outputs)
    if writer.arms > _ARMS_PARSED:
        checked = _Abridger(model, dialect, writer.templates).statement(table, keep, outputs)
    _validate(checked, writer.dialect.name)
    return text


class _Writer:
    def __init__(self, model: RuleSet, dialect: str, templates: Templates) -> None:
        self.model, self.dialect, self.templates = model, find_dialect(dialect), templates
        self.terms = Terms(self.dialect, model.columns)
        self.arms = 0

    def statement(self, table: str | None, keep: list[str], outputs: list[str]) -> str:
        model, terms, all_but = self.model, self.terms, self.dialect.all_but
        stages: list[Stage] = []
        if isinstance(model.body, Policy):
            columns = self._of_policy(model.body, outputs, "  " if table else "")
        else:
            is_staged = table is not None and ("*" not in keep or bool(all_but))
            columns, stages = self._of_ensemble(model.body, outputs, is_staged)
        _check_distinct([*keep, *columns])
        kept = [name if name == "*" else terms.name(name) for name in keep]
        if stages:
            helpers = ", ".join(name for stage in stages for name in stage.columns)
            kept = [all_but.format(helpers) if name == "*" else name for name in kept]
        return self.templates.render(
            "sql/expression.sql.j2" if table is None else "sql/select.sql.j2",
            fingerprint=model.fingerprint,
            caveat=model.caveat,
            dialect=self.dialect.name,
            outputs={terms.name(name): sql for name, sql in columns.items()},
            stages=stages,
            keep=kept,
            table=table and terms.table(table),
        )

    def case(self, arms: list[Arm], margin: str) -> str:
        self.arms += len(arms)
        return self.templates.render("sql/case.sql.j2", arms=arms, margin=margin).rstrip()

    def _of_policy(self, policy: Policy, outputs: list[str], margin: str) -> dict[str, str]:
        def arm(step: Step, output: str) -> Arm:
            rule = "" if step.rule is None or output == "rule_id" else policy.rules[step.rule].id
            return Arm(step.depth, self.terms.predicate(step.when), step.result, rule)

        columns = {}
        for name, values in output_values(self.model, outputs).items():
            steps = policy_steps(policy, [*map(self.terms.value, values)], _SLACK)
            columns[name] = self.case([arm(step, name) for step in steps], margin)
        return columns

    def _of_ensemble(
        self, ensemble: Ensemble, outputs: list[str], is_staged: bool
    ) -> tuple[dict[str, str], list[Stage]]:
        inputs = self.terms.clean_once(self.model.inputs) if is_staged else {}
        sums = [self._score(ensemble, score) for score in range(len(ensemble.base))]
        scores = {f"score_{number}_": sql for number, sql in enumerate(sums, 1)}
        classes = self.model.target.classes
        columns = output_formulas(
            ensemble, classes, outputs, self.terms, [*scores] if is_staged else sums
        )
        if not is_staged:
            return columns, []
        is_reused = "".join(columns.values()).count("score_1_") > 1
        stages = [
            Stage("inputs_", inputs, ""),
            Stage("scores_", scores, self.dialect.fence * is_reused),
        ]
        return columns, [stage for stage in stages if stage.columns]

    def _score(self, ensemble: Ensemble, score: int) -> str:
        terms, groups = self.terms, []
        for group in ensemble.groups:
            addends = [] if group.start else [terms.double(ensemble.base[score])]
            for index in group:
                values, column = ensemble.values[index], score - ensemble.first_score[index]
                if 0 <= column < values.shape[1] and values[:, column].any():
                    results = [*map(terms.double, values[:, column].tolist())]
                    steps = tree_steps(ensemble.trees[index], results, _SLACK)
                    arms = [Arm(s.depth, terms.predicate(s.when), s.result, "") for s in steps]
                    addends.append(self.case(arms, _MARGIN))
            groups += [f"\n{_MARGIN}+ ".join(addends)] * bool(addends)
        total = groups[0] if len(groups) == 1 else f"\n{_MARGIN}+ ".join(f"({g})" for g in groups)
        return score_formula(ensemble, terms).replace("{}", f"\n{_MARGIN}{total}\n{_MARGIN}")


class _Abridger(_Writer):
    """Writes one arm of each shape, since arms that differ only in their numbers parse alike."""

    def __init__(self, model: RuleSet, dialect: str, templates: Templates) -> None:
        super().__init__(model, dialect, templates)
        self.shapes: set[str] = set()

    def case(self, arms: list[Arm], margin: str) -> str:
        fresh = []
        for arm in arms:
            shape = _NUMBER.sub("1", f"{arm.test} {arm.result}")
            if shape not in self.shapes:
                self.shapes.add(shape)
                fresh.append(Arm(0, arm.test or "1 = 0", arm.result or "NULL", arm.rule))
        return super().case([*fresh, arms[-1]], margin)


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
