"""The commands that run a model, or its generated code."""

from pathlib import Path
from typing import Annotated, Any

import typer

from treecompile.cli import options as shared
from treecompile.cli.app import FINDING, command
from treecompile.cli.options import READING, table_file
from treecompile.cli.paths import protect
from treecompile.cli.printing import say, say_json


@command("predict", reading=READING)
def predict(
    rules: shared.Rules,
    data: shared.Data,
    reading: dict[str, Any],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="CSV, TSV or Parquet. Default: stdout."
        ),
    ] = None,
) -> None:
    """Add the columns prediction and rule_id to a table."""
    from treecompile import api
    from treecompile.score.files import score_file

    protect([output] if output else [], rules, data)
    rows = score_file(api.load(rules).scorer, table_file(data, reading), output)
    if output:
        say(f"Wrote {rows:,} rows to {output}.")


@command("verify", reading=READING, database=shared.DATABASE)
def verify(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.OptionalData = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also read this dialect's SQL back.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Run the generated code, and compare it with the model."""
    from treecompile import api

    result = api.load(rules).verify(table_file(data, reading), dialect=dialect, **database)
    if as_json:
        say_json(result.to_dict())
    else:
        say(result)
    if not result.ok:
        raise typer.Exit(FINDING)
