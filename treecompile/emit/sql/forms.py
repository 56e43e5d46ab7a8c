"""The forms in which SQL is deployed: expression, SELECT, view, function, column and dbt."""

import json
import re
from collections.abc import Sequence

from treecompile.emit.sql.terms import aliases
from treecompile.emit.sql.writer import Request, Writer
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, unknown
from treecompile.files import PathLike
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.rules.table import OUTPUTS, output_values

FORMS = ("expression", "select", "view", "function", "column", "dbt-macro", "dbt-model")
LAYOUTS = ("nested", "flat")
_NEED_A_TABLE = ("select", "view", "column", "dbt-model")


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
    kept, asked = (
        [each] if isinstance(each, str) else list(each or ()) for each in (keep, outputs)
    )
    form, asked = form or ("select" if table else "expression"), asked or ["prediction"]
    _check(model, form, layout, table, kept, asked)
    writer = Writer(model, dialect, Templates(templates), layout == "flat", fold_names)
    terms, dialect = writer.terms, writer.dialect.name
    if form in ("select", "view"):
        select = writer.statement(Request(terms.table(table or ""), kept, asked, form == "view"))
        view = terms.table(name or f"{table}_scored".replace('"_scored', '_scored"'))
        return writer.fitted(
            select if form == "select" else writer.dialect.view.format(name=view, body=select)
        )
    if form.startswith("dbt"):
        return _for_dbt(writer, form, name or "policy", table or "", kept, asked)
    pattern = "{body}" if form == "expression" else getattr(writer.dialect, form)
    if not pattern:
        raise TreecompileError(f"In {dialect}, SQL cannot define a {form}. Use a view.")
    parameters = _parameters(writer) if form == "function" else ""
    return writer.fitted(
        pattern.format(
            body=writer.statement(Request(None, [], asked)).rstrip(),
            name=terms.table(name or "policy")
            if form == "function"
            else terms.name(name or asked[0]),
            table=table and terms.table(table),
            parameters=parameters,
            type=_result_type(writer, asked[0]),
        )
    )


def _check(
    model: RuleSet, form: str, layout: str, table: str | None, keep: list[str], outputs: list[str]
) -> None:
    for what, value, choices in (
        ("form", form, FORMS),
        ("layout", layout, LAYOUTS),
        *(("output", o, OUTPUTS) for o in outputs),
    ):
        if value not in choices:
            raise unknown(what, value, choices)
    if not model.target.classes and "probability" in outputs:
        raise TreecompileError("A model that predicts a number has no probabilities.")
    if "event_rate" in outputs and model.target.event is None:
        raise TreecompileError("The output event_rate needs an event. State it with edit --event.")
    if bool(table) != (form in _NEED_A_TABLE):
        raise TreecompileError(f"The form {form} {'takes no' if table else 'needs a'} table.")
    if form in ("expression", "function", "column") and (
        keep or len(outputs) > 1 or "probability" in outputs
    ):
        raise TreecompileError(f"The form {form} is one column. For more, select from a table.")
    if layout == "flat":
        model.policy("The flat layout")


def _parameters(writer: Writer) -> str:
    """The model's inputs in order. From here on the writer refers to them by these names."""
    dialect, inputs = writer.dialect, writer.model.inputs
    if len(inputs) > dialect.most_parameters:
        raise writer.terms.refusal(f"a function is limited to {dialect.most_parameters} parameters")
    names = aliases(inputs, [])
    declared = [
        dialect.parameter.format(name=names[c.name], type=getattr(dialect.types, c.kind))
        for c in inputs
    ]
    writer.terms.use_parameters(
        {c.name: text.split()[0] for c, text in zip(inputs, declared, strict=True)}
    )
    return ", ".join(declared)


def _result_type(writer: Writer, output: str) -> str:
    model, types = writer.model, writer.dialect.types
    values = (
        output_values(model, [output])[output] if isinstance(model.body, Policy) else model.outcomes
    )
    kinds = {type(value) for value in values if value is not None}
    by_type = {str: types.text, bool: types.boolean, int: types.integer}
    return by_type.get(kinds.pop(), types.number) if len(kinds) == 1 else types.number


def _for_dbt(
    writer: Writer, form: str, name: str, table: str, keep: list[str], outputs: list[str]
) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise TreecompileError(f"{name!r} cannot name a dbt macro. Use letters, digits and _.")

    def inert(sql: str) -> str:
        return sql.replace("{", "{{ '{' }}")

    writer.statement(Request("source_", [], outputs))
    columns = writer.columns(outputs)
    return writer.templates.render(
        f"sql/{form}.sql.j2",
        fingerprint=writer.model.fingerprint,
        caveat=writer.model.caveat,
        dialect=writer.dialect.name,
        name=name,
        table=json.dumps(table),
        keep=[each if each == "*" else inert(writer.terms.name(each)) for each in keep or ["*"]],
        outputs=[
            (json.dumps(key), inert(writer.terms.name(key)), inert(writer.fitted(sql)))
            for key, sql in columns.items()
        ],
    )
