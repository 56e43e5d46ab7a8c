"""The SQL that `verify` runs: fresh statements, and those in files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import jinja2
import sqlglot

from treecompile.emit.sql.dialects import find_dialect
from treecompile.errors import TreecompileError
from treecompile.generated import read_text
from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet
from treecompile.rules.reason_words import REASON_OUTPUTS
from treecompile.verify.checks import Check, Code, compared
from treecompile.verify.engines import EMBEDDED
from treecompile.verify.expected import SMALL, ranked_in_sql
from treecompile.verify.read_back import read_back
from treecompile.verify.statements import TABLE, Statement, statement_in
from treecompile.verify.verifier import Verifier


def sql_code(verifier: Verifier, name: str, statement: Statement) -> Code:
    engine = verifier.engines[statement.dialect]
    parses = [column.name for column in verifier.model.inputs if column.reading.is_parsed]
    return Code(
        Check(name),
        "SQL",
        partial(engine.run, statement),
        statement.outputs,
        parses=() if statement.form == "function" else parses,  # its parameters have types
        on_file=lambda file: [file.in_engine(name, engine, statement)],
        worker=engine.worker,
    )


def every_output(verifier: Verifier) -> Iterator[Code]:
    """A fresh SELECT, in each embedded engine."""
    for dialect, name in EMBEDDED.items():
        outputs = requests(verifier.model, dialect)[0]
        code = sql_code(verifier, name, fresh_select(verifier, dialect, outputs))
        brief = verifier.model.body.main_outputs
        if verifier.is_long and len(brief) < len(outputs):
            statement = fresh_select(verifier, dialect, brief)
            code = replace(code, run_briefly=partial(verifier.engines[dialect].run, statement))
        yield code


def fresh_select(verifier: Verifier, dialect: str, outputs: tuple[str, ...]) -> Statement:
    return Statement(dialect, "select", outputs, TABLE).written(verifier.program)


def other_paths(verifier: Verifier) -> Iterator[Code]:
    for dialect, name in EMBEDDED.items():
        for words, statement in requests(verifier.model, dialect)[1].items():
            yield sql_code(verifier, f"{name}, {words},", statement.written(verifier.program))


def requests(model: RuleSet, dialect: str) -> tuple[tuple[str, ...], dict[str, Statement]]:
    """The outputs of the main SELECT, and each request that is planned or printed another way."""
    engine, alone = find_dialect(dialect), Statement(dialect, "expression", ("prediction",))
    select = replace(alone, form="select", table=TABLE)
    outputs, paths = model.outputs, {"as an expression": alone}
    if model.listed_categories > SMALL:  # the reasons would spell out the lists for each row
        outputs = tuple(each for each in outputs if each not in REASON_OUTPUTS)
    is_small = model.rule_count + model.listed_categories <= SMALL
    if isinstance(model.body, Ensemble):
        paths["the prediction alone"] = select
        if reasons := ranked_in_sql(model):
            paths["with its reasons"] = replace(select, outputs=reasons)
        if not engine.all_but:  # then it has no subqueries
            paths["keeping every column"] = replace(select, keep=("*",), outputs=outputs)
    elif is_small:
        paths["laid out flat"] = replace(select, layout="flat", outputs=("rule_id",))
    elif dialect == "duckdb":
        outputs = ("rule_id",)
    elif dialect == "sqlite":  # its expression is the same as the CASE in its SELECT
        paths = {}
    if is_small:
        paths["as a view"] = replace(select, form="view", keep=("*",), name=f"{TABLE}_scored")
    if is_small and engine.function:
        paths["as a function"] = replace(alone, form="function", name="policy")
    is_too_long = isinstance(model.body, Ensemble) and model.body.head.reuses_scores
    if is_small and "{table}" in engine.column and not is_too_long:
        paths["as a column"] = replace(select, form="column", name="prediction")
    return outputs, paths


def of_file(verifier: Verifier, path: Path) -> Iterator[Code | Check]:
    text = read_text(path)
    if "{{ ref(" in text:
        yield Check(path.name, is_run=False, remark="only calls the dbt macro")
        return
    try:
        statement = statement_in(text, verifier.dialect)
        parts = statement.parts()
    except (TreecompileError, jinja2.TemplateError) as error:
        yield Check(path.name, error=str(error).rstrip("."), is_run=False, remark="cannot be run")
        return
    is_run, fresh = statement.dialect in EMBEDDED, _fresh_texts(verifier, statement)
    is_fresh = any(_same_sql(text, each, statement.dialect) for each in fresh)
    for part in parts:
        name = f"{path.name} ({part.outputs[0]})" if len(parts) > 1 else path.name
        if is_run:
            yield replace(sql_code(verifier, name, part), texts=(text, fresh[0] if fresh else ""))
        if not (is_run and is_fresh):
            yield from _without_running(verifier, name, part, is_fresh)


def _fresh_texts(verifier: Verifier, statement: Statement) -> list[str]:
    """What export writes now, for each value of the options that a file does not state."""
    # Nested SQL can look flat, since it too may end in ELSE NULL.
    layouts = ["flat", "nested"] if statement.layout == "flat" else ["nested"]
    foldings = [False] if statement.dialect in EMBEDDED else [False, True]
    texts = []
    for layout, fold_names in product(layouts, foldings):
        request = replace(statement, layout=layout, fold_names=fold_names)
        with suppress(TreecompileError):
            texts.append(request.written(verifier.program).text)
    return texts


def _without_running(
    verifier: Verifier, name: str, statement: Statement, is_fresh: bool
) -> Iterator[Check]:
    """A proof finds what no row does. SQL that is run needs none, so it may be beyond one."""
    is_run, check = statement.dialect in EMBEDDED, None
    if statement.form in ("select", "expression"):
        with suppress(TreecompileError):
            check = replace(read_back(verifier.model, statement), name=name)
    if check and (not check.ok or (is_fresh and not is_run)):
        yield check
    elif not is_run:
        remark = f"is what export writes for {statement.dialect}, which cannot run here"
        yield compared(name, is_fresh, remark)


def _same_sql(one: str, other: str, dialect: str) -> bool:
    """But for comments and spaces."""

    def words(text: str) -> list[str]:
        return [token.text for token in sqlglot.tokenize(text, dialect)]

    try:
        return one == other or words(one) == words(other)
    except sqlglot.errors.TokenError:
        return False
