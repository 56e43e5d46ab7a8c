"""The commands that write outputs: all of them, checked, or just one."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treecompile.cli import options as shared
from treecompile.cli.app import FINDING, command
from treecompile.cli.options import IMPORTING, READING, TRAINING, table_file, training_options
from treecompile.cli.paths import file_kind, is_workbook, protect, protect_code, protect_rules
from treecompile.cli.printing import say, say_json, say_model, summary
from treecompile.cli.sheets import NewDecision, say_sheet, sheet_summary
from treecompile.errors import TreecompileError, log
from treecompile.files import read_bytes, write_all
from treecompile.generated import fingerprint_in

if TYPE_CHECKING:
    from treecompile.data.table import Table
    from treecompile.importers.sheet.importing import Imported
    from treecompile.ir.model import RuleSet


@command("build", training=TRAINING, importing=IMPORTING, folding=shared.FOLDING, reading=READING)
def build(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A table, a rules or model file, or an exported .xlsx."
        ),
    ],
    training: dict[str, Any],
    importing: dict[str, Any],
    folding: dict[str, Any],
    reading: dict[str, Any],
    target: shared.OptionalTarget = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR")] = Path("out"),
    data: shared.OptionalData = None,
    dialect: shared.Dialect = "duckdb",
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table that the SQL reads.")
    ] = None,
    lang: shared.Language = "en",
    templates: shared.Templates = None,
    new_decision: NewDecision = False,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Write the rules, Python, SQL and policy page, shown to agree.

    The files are rules.json, rules.py, rules.sql and policy.html. None is written unless the code
    gives the model's result on every row.
    """
    from treecompile.build import build
    from treecompile.data.sources import open_file
    from treecompile.emit.sql.dialects import find_dialect
    from treecompile.model import Model

    find_dialect(dialect)
    is_in_place = (output / "rules.json").resolve() == Path(source).resolve()
    protect_rules(output / "rules.json", force or is_in_place)
    kind = file_kind(source)
    if kind == "table" and target is None and is_workbook(source) and fingerprint_in(Path(source)):
        kind = "sheet"  # of an earlier version, and its reader says what to do
    if kind == "table" and (target is None or data or importing):
        raise TreecompileError("To build from a table, name its --target column, and no --data.")
    if kind != "table" and training:
        raise TreecompileError(f"{source} is already a model, so it takes no training options.")
    importing = importing | {"dialect": dialect} if kind == "sql" else importing
    file = table_file(source if kind == "table" else data, reading)
    with open_file(file) if file else nullcontext() as opened:  # a pipe can be read only once
        sheet = None
        if kind == "sheet":
            sheet = read_sheet(source, opened, target, importing, new_decision)
            rules, rows = sheet.model, Model(sheet.model).read(opened) if opened else None
        else:
            rules, rows = _model_from(source, opened, target, training, importing)
        name = rows.name if rows else next((each.source for each in rules.evidence.values()), "")
        table = table or _table_name(name)
        result = build(rules, rows, opened, output, dialect, table, lang, bool(folding), templates)

    is_sound = result.verification.ok and not (sheet and sheet.problems)
    files = result.files if is_sound else {}
    if is_in_place and kind == "rules":
        files.pop(output / "rules.json", None)
    protect([*files], source, data)
    if not force and not templates:  # a template of the user's may leave the fingerprint out
        protect_code([path for path in files if path.suffix != ".json"])
    write_all(files)
    if as_json:
        verification = result.verification.to_dict()
        written = {"files": [*map(str, files)], "verification": verification}
        say_json(summary(rules) | written | sheet_summary(sheet))
    else:
        say_model(rules)
        say_sheet(sheet)
        say(f"\n{result.verification}")
        say(f"Wrote {', '.join(map(str, files))}." if files else "Nothing was written.")
    if not is_sound:
        raise typer.Exit(FINDING)


def _model_from(
    source: str, data: Any, target: str | None, training: dict[str, Any], importing: dict[str, Any]
) -> tuple["RuleSet", "Table | None"]:
    from treecompile import api
    from treecompile.learn.train import train

    kind = file_kind(source)
    if kind == "table":
        return train(data, target or "", training_options(training) | {"cross_validate": True})
    if kind != "rules":
        return imported(source, data, target, importing)
    _refuse_model_options(source, importing)
    model = api.load(source)
    return model.ruleset, model.read(data) if data else None


def imported(
    source: str, table: Any, target: str | None, importing: dict[str, Any]
) -> tuple["RuleSet", "Table | None"]:
    from treecompile.importers.checking import checked_import
    from treecompile.importers.foreign import Stated
    from treecompile.importers.sql.importing import from_sql

    if file_kind(source) == "sql":
        _refuse_model_options(source, importing)
        text = read_bytes(source).decode("utf-8-sig", "replace")
        return from_sql(text, importing.get("dialect", "postgres"), table, target)
    stated = Stated(
        classes=shared.split_commas(importing.get("classes")) or None,
        columns=shared.split_commas(importing.get("columns")) or None,
        missing=importing.get("missing"),
    )
    result = checked_import(source, table, target, stated, "allow_pickle" in importing)
    if result.checked_rows:
        log.warning("The rules agree with the model itself on %s rows.", f"{result.checked_rows:,}")
    return result.model, result.data


def read_sheet(
    source: str, table: Any, target: str | None, importing: dict[str, Any], new_decision: bool
) -> "Imported":
    from treecompile.importers.sheet.importing import from_table

    _refuse_model_options(source, importing)
    return from_table(source, table, target, new_decision)


def _refuse_model_options(source: str, importing: dict[str, Any]) -> None:
    if given := [name for name in ("classes", "columns", "missing") if name in importing]:
        raise TreecompileError(
            f"--{given[0]} is for another library's model, which {source} is not."
        )


def _table_name(source: str) -> str:
    """A file's name without its suffix, quoted so that a dot in it is no schema."""
    path = Path(source.removesuffix(".gz"))
    return '"' + (path.stem if path.suffix else "data").replace('"', '""') + '"'


@command("export", sql=shared.SQL)
def export(
    rules: shared.Rules,
    sql: dict[str, Any],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=".py, .sql, .html, .md, .docx, .pdf, .xlsx, .csv or .json",
        ),
    ],
    dialect: shared.Dialect = "duckdb",
    lang: shared.Language = "en",
    merge: shared.Merge = False,
    batch: Annotated[bool, typer.Option("--batch", help="Python: add predict_batch.")] = False,
    templates: shared.Templates = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing. Exit 1 if FILE would change.")
    ] = False,
    force: shared.Force = False,
) -> None:
    """Write one output of a rules file. The suffix picks the format."""
    from treecompile import api

    protect([output], rules)
    lists = {name: shared.split_commas(sql[name]) for name in sql.keys() & {"keep", "outputs"}}
    options = {"dialect": dialect, "lang": lang, "templates": templates, **sql, **lists}
    options |= {"merge": merge or None, "batch": batch or None}
    model = api.load(rules)
    if not check:
        model.export(output, force=force, **options)
        say(f"Wrote {output}.")
    elif model.is_exported(output, **options):
        say(f"{output} is up to date.")
    else:
        say(f"{output} is not what export would write. To write it, leave out --check.")
        raise typer.Exit(FINDING)
