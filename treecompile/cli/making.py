"""The commands that make a model or its outputs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from treecompile.cli import options as shared
from treecompile.cli.app import FINDING, command
from treecompile.cli.options import READING, TRAINING, protect, table_file, training_options
from treecompile.cli.printing import say, say_json, say_model, summary
from treecompile.errors import TreecompileError
from treecompile.files import write_all

_RULES_SHOWN = 60


@command("build", training=TRAINING, reading=READING)
def build(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A table, or a rules file.")],
    training: dict[str, Any],
    reading: dict[str, Any],
    target: Annotated[
        str | None, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR")] = Path("out"),
    data: shared.OptionalData = None,
    dialect: shared.Dialect = "duckdb",
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table that the SQL reads.")
    ] = None,
    templates: shared.Templates = None,
    as_json: shared.AsJson = False,
) -> None:
    """Write the rules, Python, SQL and policy page, shown to agree.

    The files are rules.json, rules.py, rules.sql and policy.html. None is written unless the code
    gives the model's result on every row.
    """
    from treecompile import api
    from treecompile.build import build
    from treecompile.emit.dialects import find_dialect
    from treecompile.learn.train import train

    find_dialect(dialect)
    is_rules_file = source.lower().endswith(".json")
    if is_rules_file:
        if training:
            raise TreecompileError(f"{source} is already a model, so it takes no training options.")
        model = api.load(source)
        rules, rows = model.ruleset, model.read(table_file(data, reading)) if data else None
    elif target is None or data:
        raise TreecompileError("To build from a table, name its --target column, and no --data.")
    else:
        rules, rows = train(table_file(source, reading), target, training_options(training))
    name = rows.name if rows else next((each.source for each in rules.evidence.values()), "")
    result = build(rules, rows, output, dialect, table or _table_name(name), templates)

    files = result.files if result.verification.ok else {}
    if is_rules_file and (output / "rules.json").resolve() == Path(source).resolve():
        files.pop(output / "rules.json", None)
    protect([*files], source, data)
    write_all(files)
    if as_json:
        verification = result.verification.to_dict()
        say_json(summary(rules) | {"files": [*map(str, files)], "verification": verification})
    else:
        say_model(rules, _RULES_SHOWN)
        say(f"\n{result.verification}")
        say(f"Wrote {', '.join(map(str, files))}." if files else "Nothing was written.")
    if not result.verification.ok:
        raise typer.Exit(FINDING)


def _table_name(source: str) -> str:
    """A file's name without its suffix, quoted so that a dot in it is no schema."""
    path = Path(source.removesuffix(".gz"))
    return '"' + (path.stem if path.suffix else "data").replace('"', '""') + '"'


@command("train", training=TRAINING, reading=READING)
def train(
    data: shared.Data,
    target: shared.Target,
    training: dict[str, Any],
    reading: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("rules.json"),
    as_json: shared.AsJson = False,
) -> None:
    """Learn a tree from a table, and save its rules file."""
    from treecompile import api

    protect([output], data)
    model = api.train(table_file(data, reading), target, **training_options(training))
    model.save(output)
    if as_json:
        say_json(summary(model.ruleset) | {"files": [str(output)]})
    else:
        say_model(model.ruleset, _RULES_SHOWN)
        say(f"\nWrote {output}.")


@command("export")
def export(
    rules: shared.Rules,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help=".py, .sql, .html, .md, .csv or .json"),
    ],
    dialect: shared.Dialect = "duckdb",
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="SQL: a SELECT from this table.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="SQL: columns to pass on, or *.")
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", help="SQL: prediction, rule_id, support, confidence, probability."
        ),
    ] = None,
    templates: shared.Templates = None,
) -> None:
    """Write one output of a rules file. The suffix picks the format."""
    from treecompile import api

    protect([output], rules)
    lists = {
        "keep": shared.split_commas(keep) or None,
        "outputs": shared.split_commas(outputs) or None,
    }
    api.load(rules).export(output, dialect=dialect, table=table, templates=templates, **lists)
    say(f"Wrote {output}.")
