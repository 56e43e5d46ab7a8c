"""The forms in which SQL is deployed: expression, SELECT, view, function, column and dbt."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from msgspec.structs import replace as changed

from treecompile.emit.sql.dialect import type_of
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.limits import check_syntax, fitted
from treecompile.emit.sql.literals import Literals, table_parts
from treecompile.emit.sql.methods import traits_of
from treecompile.emit.sql.operands import aliases
from treecompile.emit.sql.printer import SqlPrinter
from treecompile.emit.sql.query import Query, Select, plan
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, unknown
from treecompile.files import PathLike
from treecompile.ir.bodies import Ensemble
from treecompile.ir.conditions import Categories, Condition
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.keywords import Form, Layout
from treecompile.lower.lower import column_names, lower
from treecompile.lower.program import Decision, Program
from treecompile.rules.reason_words import REASON_OUTPUTS
from treecompile.rules.table import OUTPUTS

FORMS, LAYOUTS = get_args(Form), get_args(Layout)
_NEED_A_TABLE = ("select", "view", "column", "dbt-model")
_ONE_COLUMN = ("expression", "function", "column")


@dataclass(frozen=True)
class Request:
    """The options of `to_sql`, with their defaults filled in."""

    dialect: str
    form: str
    outputs: tuple[str, ...]
    table: str | None = None
    keep: tuple[str, ...] = ()
    name: str | None = None
    layout: str = "nested"
    fold_names: bool = False


def to_sql(
    model: RuleSet,
    dialect: str = "duckdb",
    table: str | None = None,
    keep: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    form: str | None = None,
    name: str | None = None,
    layout: str = "nested",
    fold_names: bool = False,
    templates: PathLike | None = None,
) -> str:
    form = form or ("select" if table else "expression")
    asked = _names(outputs) or ("prediction",)
    request = Request(dialect, form, asked, table, _names(keep), name, layout, fold_names)
    return write(model, request, templates=templates)


def write(
    model: RuleSet,
    request: Request,
    program: Program | None = None,
    templates: PathLike | None = None,
    is_parsed: bool = True,
) -> str:
    """`program` is the model lowered, if it has been. SQL that will be run need not be parsed."""
    _check(model, request)
    own_templates, query = Templates(templates), _query(model, request, program)
    if request.form.startswith("dbt"):
        text = _for_dbt(query, request, own_templates)
        query = replace(query, select=Select("source_"))  # so that every column is parsed
    else:
        text = fitted(query, own_templates, partial(_in_form, request))
    if is_parsed:
        check_syntax(query, own_templates)
    return text


def _query(model: RuleSet, request: Request, program: Program | None) -> Query:
    sql = Literals(find_dialect(request.dialect).in_form(request.form), request.fold_names)
    columns, is_flat = column_names(model, request.outputs), request.layout == "flat"
    has_own_logic = is_flat or sql.dialect.empty_is_null
    if program is None or has_own_logic or not set(columns) <= program.outputs.keys():
        program = lower(model, request.outputs, logic_in(model, sql), is_flat)
    select, parameters = None, None
    if request.form in ("select", "view"):
        select = Select(sql.table(request.table or ""), request.keep, request.form == "view")
    elif request.form == "function":
        parameters = _parameters(model, sql, sql.dialect.argument)
    return plan(program.only(columns), sql, select, is_flat, parameters, request.form == "column")


def expressions(model: RuleSet, sql: Literals, outputs: Sequence[str]) -> dict[str, str]:
    """For each output column, a compact expression that stands alone."""
    query = plan(lower(model, outputs, logic_in(model, sql)), sql)
    return SqlPrinter(query, Templates(None), indent="").columns()


def logic_in(model: RuleSet, sql: Literals) -> RuleSet:
    """The model with its categories as this dialect tests them."""

    def without_empty_text(condition: Condition) -> Condition:
        if not isinstance(condition, Categories) or "" not in condition.levels:
            return condition
        if ("" in condition) != condition.missing:
            raise sql.refusal(f"the category '' of {condition.column!r} is NULL there")
        return changed(condition, levels=condition.levels - {""})

    logic = on_keys(model)
    return logic.with_conditions(without_empty_text) if sql.dialect.empty_is_null else logic


def _names(names: Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _check(model: RuleSet, request: Request) -> None:
    form, table, outputs = request.form, request.table, request.outputs
    if form not in FORMS:
        raise unknown("form", form, FORMS)
    if request.layout not in LAYOUTS:
        raise unknown("layout", request.layout, LAYOUTS)
    if strangers := [output for output in outputs if output not in OUTPUTS]:
        raise unknown("output", strangers[0], OUTPUTS)
    if not model.target.classes and "probability" in outputs:
        raise TreecompileError("A model that predicts a number has no probabilities.")
    if "event_rate" in outputs and model.target.event is None:
        raise TreecompileError("The output event_rate needs an event. State it with edit --event.")
    if "reason_codes" in outputs and not model.has_reason_codes:
        raise TreecompileError(
            "The output reason_codes needs codes. Give them with edit --reason-code."
        )
    if isinstance(model.body, Ensemble) and not set(outputs).isdisjoint(REASON_OUTPUTS):
        _check_ranking(model, request)
    if bool(table) != (form in _NEED_A_TABLE):
        raise TreecompileError(f"The form {form} {'takes no' if table else 'needs a'} table.")
    if form in _ONE_COLUMN and (request.keep or len(outputs) > 1 or "probability" in outputs):
        raise TreecompileError(f"The form {form} is one column. For more, select from a table.")
    if request.layout == "flat":
        model.policy("The flat layout")
    dialect = find_dialect(request.dialect)
    if form in ("function", "column") and not getattr(dialect, form):
        raise TreecompileError(f"In {dialect.name}, SQL cannot define a {form}. Use a view.")


def _check_ranking(model: RuleSet, request: Request) -> None:
    sql = Literals(find_dialect(request.dialect))
    if request.form not in ("select", "view"):
        raise TreecompileError(
            f"An ensemble's reasons are ranked in subqueries, which the form {request.form} cannot "
            "have. Give a table, and use the form select or view."
        )
    if not Select("", request.keep).allows_stages(sql.dialect):
        raise sql.refusal(
            "* would pass on the workings of the reasons, so name the columns to keep"
        )
    if len(model.tested) > (most := sql.dialect.most_ranked):
        raise sql.refusal(
            f"reasons can be ranked among {most} columns, and the trees test {len(model.tested):,}"
        )


def _parameters(model: RuleSet, sql: Literals, pattern: str) -> dict[str, str]:
    """How a function declares each of the model's inputs, or refers to it."""
    dialect, names = sql.dialect, aliases(model.inputs, [])
    if len(names) > dialect.most_parameters:
        raise sql.refusal(f"a function is limited to {dialect.most_parameters} parameters")
    return {
        c.name: pattern.format(name=names[c.name], type=getattr(dialect.types, c.kind), place=place)
        for place, c in enumerate(model.inputs, 1)
    }


def _function_name(request: Request, sql: Literals) -> str:
    name, path = request.name or "policy", sql.dialect.function_path
    if len(table_parts(name)) <= len(path):
        raise TreecompileError(
            f"In {sql.dialect.name}, a function needs its {' and '.join(path)}. "
            f"Give a name such as {'.'.join(path)}.policy."
        )
    return sql.table(name)


def _in_form(request: Request, printer: SqlPrinter) -> str:
    sql, form, table, body = printer.sql, request.form, request.table, printer.statement()
    if form == "select":
        return body
    if form == "view":
        # The suffix goes inside the quotes of a quoted name.
        name = request.name or f"{table}_scored".replace('"_scored', '_scored"')
        return sql.dialect.view.format(name=sql.table(name), body=body)
    body = body.rstrip()
    if form == "expression":
        return body
    kind = _result_type(printer.query)
    if form == "function":
        name, model = _function_name(request, sql), printer.query.program.model
        parameters = ", ".join(_parameters(model, sql, sql.dialect.parameter).values())
        return sql.dialect.function.format(
            name=name, parameters=parameters, type=kind, traits=traits_of(body), body=body
        )
    name = sql.name(request.name or request.outputs[0])
    return sql.dialect.column.format(table=sql.table(table or ""), name=name, type=kind, body=body)


def _result_type(query: Query) -> str:
    ((name, output),), types = query.program.outputs.items(), query.sql.dialect.types
    if name in REASON_OUTPUTS:  # even if no rule has one
        return types.text
    values = output.results if isinstance(output, Decision) else query.program.model.outcomes
    return str(getattr(types, type_of(values)))


def _for_dbt(query: Query, request: Request, templates: Templates) -> str:
    model, sql, name = query.program.model, query.sql, request.name or "policy"
    keep = request.keep or ["*"]
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise TreecompileError(f"{name!r} cannot name a dbt macro. Use letters, digits and _.")

    def inert(text: str) -> str:
        return text.replace("{", "{{ '{' }}")

    def expression(column: str) -> str:
        alone = replace(query, program=query.program.only([column]))
        return fitted(alone, templates, lambda printer: printer.columns()[column])

    return templates.render(
        f"sql/{request.form}.sql.j2",
        fingerprint=model.fingerprint,
        caveat=model.caveat,
        dialect=sql.dialect.name,
        name=name,
        table=json.dumps(request.table or ""),
        alias=sql.dialect.star_alias if "*" in keep else "",
        keep=[sql.dialect.star if each == "*" else inert(sql.name(each)) for each in keep],
        outputs=[
            (json.dumps(column), inert(sql.name(sql.output(column))), inert(expression(column)))
            for column in query.program.outputs
        ],
    )
