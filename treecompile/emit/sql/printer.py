"""A query as text."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace as changed

from treecompile.emit.expressions import AND, ATOM, LOOSE, OR, USUAL_FORMS, Printer, StepLine
from treecompile.emit.sql.comments import comments, formula_notes
from treecompile.emit.sql.curves import on_curve
from treecompile.emit.sql.methods import Methods, Part, size_of
from treecompile.emit.sql.predicates import alternatives
from treecompile.emit.sql.query import Query, stages_of
from treecompile.emit.templates import Templates
from treecompile.lower.program import (
    Choice,
    Constant,
    Decision,
    Expression,
    Operation,
    Predicate,
    TreeSum,
    Variable,
    parts,
)
from treecompile.rules.reason_words import REASON_OUTPUTS

MANY_ARMS = 500  # from here on a query is large
_LONG_SUM = 16
_ON_MINUS = "-x < -5 means x > 5, and is false if x is NaN."


class Stage(NamedTuple):
    """A subquery, which works out columns that the next one uses more than once."""

    name: str
    columns: dict[str, str]
    fence: str


class SqlPrinter(Printer):
    def __init__(self, query: Query, templates: Templates, indent: str = "  ") -> None:
        self.query, self.templates, self.indent = query, templates, indent
        self.sql, self.dialect = query.sql, query.sql.dialect
        least, greatest = self.dialect.extremes
        self.forms = {
            **USUAL_FORMS,
            "abs": "ABS({0})",
            "exp": "EXP({0})",
            "log": self.dialect.log,
            "total": " + ",
            "min": least + "({all})",
            "max": greatest + "({all})",
            "strongest": greatest + "({all})",
            "clamp": greatest + "(" + least + "({0}, {2}), {1})",
            "<= <=": "{1} BETWEEN {0} AND {2}",
            "and": " AND ",
            "or": " OR ",
        }
        self.pieces = query.program.pieces()
        self.methods = Methods(query) if self.dialect.own_method else None
        self.bound: dict[str, str] = {}  # how an expression refers to the values that it names
        # Predicates and sums come up again and again, and have the same text each time.
        self.predicate, self.sum = cache(self._predicate), cache(self._sum)

    def statement(self) -> str:
        query, model, dialect = self.query, self.query.program.model, self.dialect
        sql, fence = self.sql, dialect.fence if query.program.backend.keeps_values else ""
        stages = [Stage("inputs_", dict(query.helpers), fence)] if query.helpers else []
        for stage, names in query.stages.items():
            columns = {_column(name): self.text(query.program.values[name]) for name in names}
            stages.append(Stage(stage, columns, fence))
        helpers = [name for stage in stages for name in stage.columns]
        advice = [dialect.advice] if dialect.advice and arm_count(query) > MANY_ARMS else []
        if query.has_minus:
            advice.append(_ON_MINUS)
        return self.templates.render(
            "sql/select.sql.j2" if query.select else "sql/expression.sql.j2",
            fingerprint=model.fingerprint,
            caveat=model.caveat,
            dialect=dialect.name,
            output=next(iter(query.program.outputs)),
            outputs={sql.name(sql.output(name)): text for name, text in self.columns().items()},
            stages=stages,
            advice=" ".join(advice),
            formulas=formula_notes(model),
            keep=[
                self._everything_but(helpers) if name == "*" else sql.name(name)
                for name in (query.select.keep if query.select else ())
            ],
            table=query.select.in_from(dialect) if query.select else None,
        )

    def columns(self) -> dict[str, str]:
        return {name: self._output(name) for name in self.query.program.outputs}

    def _output(self, name: str) -> str:
        query, dialect = self.query, self.dialect
        output = query.program.outputs[name]
        if not isinstance(output, Decision):
            return self._with_values(name)
        if all(result is None for result in _reached(output)):  # SQL Server refuses such a CASE
            kind = dialect.types.text if name in REASON_OUTPUTS else dialect.types.number
            return dialect.typed_null.format(kind)
        notes = comments(query.program.model, name, query.is_flat)
        return self._case(output, self.indent if query.select else "", notes)

    def _with_values(self, output: str) -> str:
        """With no subqueries to hold the values that an output needs, it names them itself."""
        program, let = self.query.program, self.dialect.let
        if not let or not program.backend.binds_values:
            return self.text(program.outputs[output])
        stages = stages_of(program.only([output]))
        for stage, names in stages.items():
            for at, name in enumerate(names):
                places = {"from_0": at, "from_1": at + 1}
                self.bound[name] = let.item.format(name=stage, column=_column(name), **places)
        body = self.text(program.outputs[output])
        for stage, names in reversed(stages.items()):
            values = {_column(name): self.text(program.values[name]) for name in names}
            body = let.whole.format(
                body=body,
                name=stage,
                values=", ".join(values.values()),
                columns=", ".join(values),
                named=", ".join(f"{value} AS {column}" for column, value in values.items()),
            )
        return body

    def text(self, expression: Expression, place: int = LOOSE) -> str:
        match expression:
            case Operation("curve", (number, Constant(first), Constant(stop))):
                x, pieces = self.text(number, ATOM), self.pieces[first:stop]
                return on_curve(self.sql, x, pieces, self.indent * 2, self.methods)
        return super().text(expression, place)

    def operand(self, expression: Expression) -> tuple[str, int]:
        match expression:
            case Predicate():
                return self.predicate(expression)
            case Constant("") if self.dialect.empty_is_null and self.query.ranks_reasons:
                return "NULL", ATOM  # which is joined to a text as '' would be
            case Constant(value):
                return self._literal(value), ATOM
            case Variable(name):
                return self.bound.get(name, _column(name)), ATOM
            case TreeSum():
                return self.sum(expression), ATOM
            case Choice():
                return self._choice(expression), ATOM
        raise TypeError(f"SQL has no {type(expression).__name__}")

    def form(self, operation: Operation) -> str:
        if operation.operator == "joined":
            whole, between = self.dialect.joined
            return whole.format(between.join(f"{{{at}}}" for at in range(len(operation.operands))))
        if operation.operator != "place of max":
            return super().form(operation)
        # Arrays compare by their first items, so the greatest brings its place along.
        pairs = [f"ARRAY[{{{at}}}, {-1 - at}]" for at in range(len(operation.operands))]
        return f"-(GREATEST({', '.join(pairs)}))[2]"

    def _choice(self, choice: Choice) -> str:
        cases, results = ([*map(self.text, own)] for own in zip(*choice.arms, strict=True))
        arms = " ".join(map("WHEN {} THEN {}".format, cases, results))
        otherwise = self.text(choice.otherwise)
        if choice.subject is None:
            return f"CASE {arms} ELSE {otherwise} END"
        is_costly = any(isinstance(part, TreeSum) for part in parts(choice.subject))
        pattern = self.dialect.subject_once if is_costly else ""
        return (pattern or self.dialect.simple_case).format(
            subject=self.text(choice.subject),
            arms=arms,
            cases=", ".join(cases),
            results=", ".join(results),
            otherwise=otherwise,
        )

    def _predicate(self, predicate: Predicate) -> tuple[str, int]:
        tests = alternatives(self.sql, self.query.operands[predicate.condition.column], predicate)
        return " OR ".join(tests), OR if len(tests) > 1 else AND

    def _literal(self, value: Any) -> str:
        if not isinstance(value, tuple):
            return self.sql.value(value)
        return self.sql.double(*value) if len(value) == 1 else self.dialect.pair.format(*value)

    def _case(self, decision: Decision, margin: str, notes: Sequence[str] = ()) -> str:
        if self.methods:
            return self._case_in_parts(self.methods, decision, margin, notes).text
        return self._arms(self.lines(decision, notes), margin)

    def _arms(self, lines: list[StepLine], margin: str) -> str:
        context = {"arms": lines, "margin": margin, "indent": self.indent}
        return self.templates.render("sql/case.sql.j2", **context).rstrip()

    def _case_in_parts(
        self, methods: Methods, decision: Decision, margin: str, notes: Sequence[str] = ()
    ) -> Part:
        """A CASE for each part, which is written out in the step that calls it."""
        cut, first_call = methods.cut(decision, self.text), len(decision.results)
        results = [*decision.results, *[None] * len(cut)]  # the calls are filled in below
        # A part that gives NULL is taken to have failed, so such results go inside an array.
        is_boxed = len(cut) > 1 and None in _reached(decision)
        done: list[Part] = []
        for steps in cut:
            lines = self.lines(changed(decision, steps=steps, results=results), notes)
            size = sum(1 + size_of(line.test) for line in lines)
            for at, step in enumerate(steps):
                if step.result is None:
                    continue
                if step.result >= first_call:
                    call = methods.apart(done[step.result - first_call].text)
                    lines[at] = lines[at]._replace(result=call.text)
                    size += call.size
                elif is_boxed:
                    lines[at] = lines[at]._replace(result=f"ARRAY[{lines[at].result}]")
            own_margin = margin if steps is cut[-1] else margin + self.indent * 2
            done.append(Part(self._arms(lines, own_margin), size))
        whole = done[-1]
        return Part(f"({whole.text})[1]", whole.size) if is_boxed else whole

    def _sum(self, whole: TreeSum) -> str:
        margin = self.indent * 2
        if methods := self.methods:
            sized = [
                [self._case_in_parts(methods, each.decision, margin) for each in group]
                for group in whole.groups
            ]
            if sum(1 + tree.size for group in sized for tree in group) > methods.room_for_a_sum:
                return methods.total(self.text(whole.start), sized, f"\n{margin}")
        groups = [[self._case(each.decision, margin) for each in group] for group in whole.groups]
        groups[0].insert(0, self.text(whole.start))
        totals = []
        for addends in filter(None, groups):
            pattern = self.dialect.long_sum if len(addends) > _LONG_SUM else "({})"
            lines = f"\n{margin}+ ".join(addends)
            totals.append(pattern.format(f"\n{margin}{lines}\n{margin}"))
        return totals[0] if len(totals) == 1 else f"({' + '.join(totals)})"

    def _everything_but(self, helpers: list[str]) -> str:
        """The table's own columns. An output replaces the column that an earlier scoring left."""
        dialect, sql, program = self.dialect, self.sql, self.query.program
        outputs = [sql.output(name).lower() for name in program.outputs]
        if dialect.all_others:
            return dialect.all_others.format(", ".join(map(sql.text, outputs + helpers)))
        old = [name for name in program.model.supplied if name.lower() in outputs]
        if old and not dialect.all_but:
            raise sql.refusal(f"the table has a column {old[0]!r}, so name the ones to keep")
        left_out = [*map(sql.name, old), *helpers]
        return dialect.all_but.format(", ".join(left_out)) if left_out else dialect.star


def arm_count(query: Query) -> int:
    return sum(len(decision.steps) for decision in query.program.decisions())


def _reached(decision: Decision) -> list[Any]:
    return [decision.results[step.result] for step in decision.steps if step.result is not None]


def _column(value: str) -> str:
    """No input's helper, and hardly any table's column, ends in two underscores."""
    return f"{value}__"
