"""The commands that run a model, or its generated code."""

from pathlib import Path
from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command, fail_unless
from treecompile.cli.options import OUTPUT, READING, argument, flag, table_file, takes
from treecompile.cli.paths import protect
from treecompile.cli.printing import say, say_json
from treecompile.generated import has_content, not_ours


@command("predict", reading=READING)
def predict(
    rules: shared.Rules,
    data: shared.Data,
    reading: dict[str, Any],
    output: Annotated[
        Path | None, takes("FILE", "CSV, TSV or Parquet. Default: stdout.", *OUTPUT)
    ] = None,
    reasons: Annotated[bool, flag("--reasons", "Also add the reasons, and their codes.")] = False,
    force: shared.Force = False,
) -> None:
    """Add the columns prediction and rule_id to a table."""
    from treecompile.data.scored import is_scored
    from treecompile.review.row_reasons import reason_texts
    from treecompile.score.files import score_file

    protect([output] if output else [], rules, data)
    if output and has_content(output) and not force and not is_scored(output):
        raise not_ours(output, "a table that predict wrote")
    scorer = tc.load(rules).scorer
    more = reason_texts(scorer) if reasons else None
    rows = score_file(scorer, table_file(data, reading), output, more)
    if output:
        say(f"Wrote {rows:,} rows to {output}.")


@command("verify", reading=READING, database=shared.DATABASE)
def verify(
    path: Annotated[Path, argument("DIR|RULES", "A folder that has rules.json, or a rules file.")],
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.OptionalData = None,
    dialect: Annotated[str | None, takes("NAME", "Also read this dialect's SQL back.")] = None,
    function: Annotated[
        str | None, takes("NAME", "Run this compiled function in --db, in place of SQL.")
    ] = None,
    extension: Annotated[
        Path | None, takes("FILE", "SQLite: load this built extension, and run its function.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Run the generated code, and compare it with the model.

    Given a folder, it runs the files there, as they are. Given a rules file, it runs fresh code in
    every form, and no file from disk; one beside it that is out of date is a finding.
    """
    from treecompile.verify.shipped import stale_files

    folder = path if path.is_dir() else None
    model = tc.load(path / "rules.json" if folder else path)
    there: dict[str, Any] = database | {"function": function, "extension": extension}
    result = model.verify(table_file(data, reading), dialect=dialect, folder=folder, **there)
    if not folder:
        result.checks.extend(stale_files(model.ruleset, path))
    if as_json:
        say_json(result.to_dict())
    else:
        say(result)
    fail_unless(result.ok)
