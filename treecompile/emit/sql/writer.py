"""A model as a SQL expression, or as a SELECT of several."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace as changed

from treecompile.emit.layout import Step, Test, policy_steps
from treecompile.emit.sql.cases import SLACK, Cases
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.sums import Columns, Sums
from treecompile.emit.sql.terms import Terms
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, some
from treecompile.ir.bodies import Ensemble, Policy
from treecompile.ir.conditions import Categories, Condition
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.rates import goes_by_rate
from treecompile.rules.table import figure_names, output_values

_READ_BY_EYE = 50  # rules; a larger model gets the quickest guard against NaN, not the plainest
_INDENT = re.compile(r"(?m)^ +(?=WHEN |ELSE |END\b|\+ )")
_ON_NEGATION = "-x < -5 means x > 5, and is false if x is NaN."


class Request(NamedTuple):
    source: str | None  # the SQL of a table or a subquery, or None for an expression
    keep: list[str]
    outputs: list[str]
    is_view: bool = False


class Stage(NamedTuple):
    """A subquery, which works out columns that the next one uses more than once."""

    name: str
    columns: Columns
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
        self.logic, self.templates = on_keys(model), templates or Templates(None)
        if self.dialect.empty_is_null:
            self.logic = self.logic.with_conditions(self._without_empty_text)
        may_negate = model.rule_count > _READ_BY_EYE and not is_flat
        self.terms = Terms(self.dialect, self.logic, fold_names, may_negate)
        _check_distinct([column.name for column in model.inputs])

    def statement(self, request: Request, is_parsed: bool = True) -> str:
        """The text, within the engine's limit on branches."""
        model, dialect, terms = self.model, self.dialect, self.terms
        source, keep, outputs, _ = request
        # Subqueries add helper columns, which `*` would pass on unless it can leave some out.
        if source and self._staging_pays(request) and ("*" not in keep or dialect.all_but):
            terms = terms.on_helpers(model.inputs, are_clean=isinstance(model.body, Ensemble))
        cases = Cases(terms, self.templates)
        columns, sums = self._columns(cases, outputs, "  " if source else "")
        stages = [
            Stage(name, own, dialect.fence)
            for name, own in {"inputs_": terms.sorted_helpers(), **sums}.items()
            if own
        ]
        _check_distinct([*keep, *columns])
        if source and dialect.aliases_shadow:
            _check_distinct([*(column.name for column in model.inputs), *columns])
        helpers = [name for stage in stages for name in stage.columns]
        everything = self._everything_but(list(columns), helpers) if "*" in keep else ""
        advice = [dialect.advice * cases.are_many, _ON_NEGATION * terms.has_negated]
        text = self.templates.render(
            "sql/select.sql.j2" if source else "sql/expression.sql.j2",
            fingerprint=model.fingerprint,
            caveat=model.caveat,
            dialect=dialect.name,
            output=outputs[0],
            outputs={terms.name(name): sql for name, sql in columns.items()},
            stages=stages,
            advice=" ".join(filter(None, advice)),
            keep=[everything if name == "*" else terms.name(name) for name in keep],
            table=source,
        )
        cases.check_size()
        if is_parsed:
            cases.check_syntax(text)
        return text

    def _without_empty_text(self, condition: Condition) -> Condition:
        if not isinstance(condition, Categories) or "" not in condition.levels:
            return condition
        if ("" in condition) != condition.missing:
            what = f"the category '' of {condition.column!r} is NULL there"
            raise Literals(self.dialect).refusal(what)
        return changed(condition, levels=condition.levels - {""})

    def _everything_but(self, outputs: list[str], helpers: list[str]) -> str:
        """The table's own columns. An output replaces the column that an earlier scoring left."""
        dialect, terms, names = self.dialect, self.terms, [name.lower() for name in outputs]
        if dialect.all_others:
            return dialect.all_others.format(", ".join(map(terms.text, names + helpers)))
        old = [name for name in self.model.columns if name.lower() in names]
        if old and not dialect.all_but:
            raise terms.refusal(f"the table has a column {old[0]!r}, so name the ones to keep")
        left_out = [*map(terms.name, old), *helpers]
        return dialect.all_but.format(", ".join(left_out)) if left_out else "*"

    def columns(self, outputs: list[str]) -> Columns:
        """For each output column, an expression that stands alone."""
        return self._columns(Cases(self.terms, self.templates), outputs, "")[0]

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

    def _columns(
        self, cases: Cases, outputs: list[str], margin: str
    ) -> tuple[Columns, dict[str, Columns]]:
        """The outputs, and the stages of an ensemble's sums that they refer to."""
        model, columns = self.logic, {}
        if isinstance(model.body, Ensemble):
            sums = Sums(model, cases)
            if sums.is_staged and self.dialect.shares_tests:
                cases.share_repeated(model.conditions())
            columns = sums.columns(outputs)
            tests = {name: sql for sql, name in cases.shared.items()}
            return columns, {"tests_": tests, **sums.stages}
        for name, values in output_values(self.model, outputs).items():
            own = model.estimator if name.startswith("probability") else model
            steps = self._steps(own, [*map(self.terms.value, values)])
            columns[name] = cases.write(steps, margin, self._comments(own, name))
        return columns, {}

    def _steps(self, model: RuleSet, results: list[str]) -> list[Step]:
        if not self.is_flat:
            return policy_steps(model, results, SLACK)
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
        if output == "confidence" and model.target.decisions:
            names = ["confidence"]
        elif not self.is_flat:
            return [] if output == "rule_id" else [rule.id for rule in model.rules]
        elif model.target.event is not None and goes_by_rate(model):
            names = ["event_rate"]
        else:
            names = ["support", "confidence"]
        values = output_values(model, figure_names(model))

        def remarks(rule: int) -> Iterator[str]:
            yield model.rules[rule].id
            for name in names:
                if (share := values[name][rule]) is None:
                    continue
                label = values["confidence_in"][rule] if "confidence_in" in values else None
                of_class = "" if name != "confidence" or label is None else _in_class(model, label)
                yield f"{name.replace('_', ' ')} {share:.1%}{of_class}"

        return [", ".join(remarks(rule)) for rule in range(model.rule_count)]

    def _staging_pays(self, request: Request) -> bool:
        """Some engines need a fence, which also keeps a view's WHERE from reaching its table."""
        model, dialect = self.model, self.dialect
        if isinstance(model.body, Policy):
            return dialect.nan == "erratic" or dialect.opaque != "{}"
        is_reused = (
            len(model.body.base) > 1
            or len(model.target.bounds) > 1
            or "probability" in request.outputs
        )
        return not dialect.fence or (is_reused and not request.is_view)


def _in_class(model: RuleSet, label: Label) -> str:
    """A label that an engine or a driver might act on, even in a comment, goes by its number."""
    is_plain = re.fullmatch(r"[\w .-]{1,40}", str(label))
    return f" in {label}" if is_plain else f" in class {model.target.classes.index(label) + 1}"


def _check_distinct(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            twins = some([seen[name.lower()], name])
            raise TreecompileError(f"SQL cannot tell the columns {twins} apart. Rename one.")
        seen[name.lower()] = name
