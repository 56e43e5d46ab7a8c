"""A model as a SQL expression, or as a SELECT of several."""

import copy
import re
from typing import NamedTuple

import sqlglot

from treecompile.emit.dialects import find_dialect
from treecompile.emit.layout import Step, Test, flattened, policy_steps, tree_steps
from treecompile.emit.sql_sums import is_settled_by_second, output_formulas, scaled
from treecompile.emit.sql_terms import Terms
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, some
from treecompile.ir.model import Ensemble, Policy, RuleSet
from treecompile.rules.figures import figures
from treecompile.rules.table import output_values

_SLACK = 8  # levels of CASE that may be spent on keeping NULL in the ELSE
_ARMS_PARSED = 500  # sqlglot reads only a few thousand a second
_MARGIN = "    "
_NUMBER = re.compile(r"(?<![\w'\"`])\d[\d.]*(e[-+]?\d+)?")
_WHOLE_CASE = re.compile(r"CASE\n( *)  WHEN (?:.*\n)+?\1END")  # it ends at its own indentation
_INDENT = re.compile(r"(?m)^ +(?=WHEN |ELSE |END\b|\+ )")


class Request(NamedTuple):
    source: str | None  # the SQL of a table or a subquery, or None for an expression
    keep: list[str]
    outputs: list[str]
    is_view: bool = False


class Arm(NamedTuple):
    """A step, as the template sees it."""

    depth: int
    test: str  # empty for the ELSE that ends a CASE
    result: str | None  # None opens a CASE
    comment: str


class Stage(NamedTuple):
    """A subquery, which works out columns that the next one uses more than once."""

    name: str
    columns: dict[str, str]
    fence: str


class Writer:
    def __init__(
        self,
        model: RuleSet,
        dialect: str,
        templates: Templates | None = None,
        is_flat: bool = False,
        fold_names: bool = False,
    ) -> None:
        self.model, self.dialect, self.is_flat = model, find_dialect(dialect), is_flat
        self.templates = templates or Templates(None)
        self.terms = Terms(self.dialect, model.columns, fold_names)
        self.cases: list[tuple[list[Arm], str]] = []  # each that has been written, with its text
        _check_distinct([column.name for column in model.inputs])

    def statement(self, request: Request) -> str:
        model, terms, all_but = self.model, self.terms, self.dialect.all_but
        source, keep, outputs, _ = request
        # Subqueries add helper columns, which `*` would pass on unless it can leave some out.
        if source and self._staging_pays(request) and ("*" not in keep or all_but):
            columns, stages = self._staged(outputs)
        else:
            columns, stages = self.columns(outputs, "  " if source else ""), []
        _check_distinct([*keep, *columns])
        if source and self.dialect.aliases_shadow:
            _check_distinct([*(column.name for column in model.inputs), *columns])
        kept = [name if name == "*" else terms.name(name) for name in keep]
        if stages:
            helpers = ", ".join(name for stage in stages for name in stage.columns)
            kept = [all_but.format(helpers) if name == "*" else name for name in kept]
        return self.templates.render(
            "sql/select.sql.j2" if source else "sql/expression.sql.j2",
            fingerprint=model.fingerprint,
            caveat=model.caveat,
            dialect=self.dialect.name,
            outputs={terms.name(name): sql for name, sql in columns.items()},
            stages=stages,
            advice=self.dialect.advice * (sum(len(arms) for arms, _ in self.cases) > _ARMS_PARSED),
            keep=kept,
            table=source,
        )

    def columns(self, outputs: list[str], margin: str) -> dict[str, str]:
        """For each output column, an expression that stands alone."""
        model, body = self.model, self.model.body
        if isinstance(body, Ensemble):
            is_enough = (
                outputs == ["prediction"] and not model.target.bounds and is_settled_by_second(body)
            )
            sums = [self._sum(body, range(at, at + 1)) for at in range(is_enough, len(body.base))]
            scores = [""] * is_enough + [scaled(body, self.terms, each) for each in sums]
            return output_formulas(model, body, outputs, self.terms, scores)
        columns = {}
        for name, values in output_values(model, outputs).items():
            own = model.estimator if name.startswith("probability") else model
            columns[name] = self._case(
                self._steps(own, [*map(self.terms.value, values)]),
                margin,
                self._comments(own, name),
            )
        return columns

    def fitted(self, text: str) -> str:
        """The text, without its indentation if that is what it takes to fit the engine."""
        limit = self.dialect.most_bytes
        if len(text.encode()) > limit:
            text = _INDENT.sub("", text)
        if (size := len(text.encode())) > limit:
            raise self.terms.refusal(
                f"{size:,} bytes are past its limit of {limit:,} for a statement"
            )
        return text

    def _steps(self, model: RuleSet, results: list[str]) -> list[Step]:
        if not self.is_flat:
            return policy_steps(model, results, _SLACK)
        whens = [
            [[Test(test) for test in box.values()] for box in boxes]
            for boxes in model.alternatives()
        ]
        steps = [
            Step(0, when if all(when) else (), results[rule], rule)
            for rule, when in enumerate(whens)
        ]
        return [*steps, Step(0, (), "NULL")] if steps[-1].when else steps

    def _comments(self, model: RuleSet, output: str) -> list[str]:
        ids = [rule.id for rule in model.rules]
        if not self.is_flat:
            return [] if output == "rule_id" else ids
        return [
            name
            + ("" if each.support is None else f", support {each.support:.1%}")
            + ("" if each.confidence is None else f", confidence {each.confidence:.1%}")
            for name, each in zip(
                ids, figures(model, model.evidence.get("development")), strict=True
            )
        ]

    def _case(self, steps: list[Step], margin: str, comments: list[str]) -> str:
        arms = [
            Arm(
                depth,
                self.terms.predicate(when),
                result,
                comments[rule] if comments and rule is not None else "",
            )
            for depth, when, result, rule in flattened(steps, self.dialect.most_nesting)
        ]
        self.cases.append((arms, self.render_case(arms, margin)))
        return self.cases[-1][1]

    def render_case(self, arms: list[Arm], margin: str) -> str:
        return self.templates.render("sql/case.sql.j2", arms=arms, margin=margin).rstrip()

    def _staging_pays(self, request: Request) -> bool:
        """Some engines need a fence, which also keeps a view's WHERE from reaching its table."""
        model = self.model
        if isinstance(model.body, Policy):
            return self.dialect.nan == "erratic"
        is_reused = (
            len(model.body.base) > 1
            or len(model.target.bounds) > 1
            or "probability" in request.outputs
        )
        return not self.dialect.fence or (is_reused and not request.is_view)

    def _staged(self, outputs: list[str]) -> tuple[dict[str, str], list[Stage]]:
        """Clean each input once, and work out each score once."""
        model, body, dialect, writer = self.model, self.model.body, self.dialect, copy.copy(self)
        writer.terms = Terms(dialect, model.columns, self.terms.fold_names)
        inputs = writer.terms.clean_once(model.inputs)
        stages = [Stage("inputs_", inputs, dialect.fence)] * bool(inputs)
        if isinstance(body, Policy):
            return writer.columns(outputs, "  "), stages
        scores, sums, count = [], {}, len(body.base)
        size = 2 if dialect.pair and all(values.shape[1] == count for values in body.values) else 1
        for first in range(0, count, size):
            name, own = f"sum__{first + 1}", range(first, min(first + size, count))
            sums[name] = writer._sum(body, own)
            scores += [
                scaled(body, self.terms, name + f"[{at}]" * (len(own) > 1))
                for at in range(len(own))
            ]
        if len(sums) == 2 == count and outputs == ["prediction"] and not model.target.bounds:
            scores[0] = scaled(body, self.terms, sums.pop("sum__1"))  # it is needed only near a tie
        columns = output_formulas(model, body, outputs, self.terms, scores, is_cheap=True)
        return columns, [*stages, Stage("scores_", sums, dialect.fence)]

    def _sum(self, ensemble: Ensemble, scores: range) -> str:
        """The sum for one score or, as a pair, for two."""

        def literal(values: list[float]) -> str:
            return (
                self.terms.double(*values)
                if len(values) == 1
                else self.dialect.pair.format(*values)
            )

        groups, plus = [], f"\n{_MARGIN}+ "
        for group in ensemble.groups:
            addends = [] if group.start else [literal([ensemble.base[score] for score in scores])]
            for index in group:
                first, values = ensemble.first_score[index], ensemble.values[index]
                columns = [
                    score - first for score in scores if 0 <= score - first < values.shape[1]
                ]
                own = values[:, columns]
                if own.any():
                    steps = tree_steps(ensemble.trees[index], [*map(literal, own.tolist())], _SLACK)
                    addends.append(self._case(steps, _MARGIN, []))
            groups += [plus.join(addends)] * bool(addends)
        total = groups[0] if len(groups) == 1 else plus.join(f"({group})" for group in groups)
        return f"(\n{_MARGIN}{total}\n{_MARGIN})"


def checked(writer: Writer, request: Request) -> str:
    """The statement, within the engine's limit on size, and parsed by sqlglot.

    sqlglot checks the syntax only. Its own rendering can change meaning, so that is not used.
    """
    writer.cases.clear()
    text = parsed = writer.statement(request)
    arms, limit = sum(len(arms) for arms, _ in writer.cases), writer.dialect.most_arms
    if arms > limit:
        raise writer.terms.refusal(f"{arms:,} branches are past its limit of about {limit:,}")
    if arms > _ARMS_PARSED:
        parsed = _abridged(writer, text)
    try:
        sqlglot.parse(parsed, read=writer.dialect.name)
    except sqlglot.errors.SqlglotError as error:
        raise TreecompileError(f"The SQL does not parse: {str(error).splitlines()[0]}") from error
    return text


def _abridged(writer: Writer, text: str) -> str:
    """Keep one arm of each shape, since arms that differ only in their numbers parse alike."""
    shapes: set[str] = set()
    short: dict[str, str] = {}
    for arms, case in writer.cases:
        fresh = []
        for arm in arms:
            if (shape := _NUMBER.sub("1", f"{arm.test} {arm.result}")) not in shapes:
                shapes.add(shape)
                fresh.append(Arm(0, arm.test or "1 = 0", arm.result or "NULL", arm.comment))
        short.setdefault(case, writer.render_case([*fresh, arms[-1]], ""))
    return _WHOLE_CASE.sub(lambda found: short.get(found[0], found[0]), text)


def _check_distinct(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            twins = some([seen[name.lower()], name])
            raise TreecompileError(f"SQL cannot tell the columns {twins} apart. Rename one.")
        seen[name.lower()] = name
