"""The command that watches new rows for drift."""

from typing import Any

import typer

from treecompile.cli import options as shared
from treecompile.cli.app import FINDING, command
from treecompile.cli.options import READING, table_file
from treecompile.cli.printing import figure, say, say_json, say_table


@command("monitor", reading=READING, database=shared.DATABASE)
def monitor(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    as_json: shared.AsJson = False,
) -> None:
    """Compare new rows with the figures in the rules file."""
    from treecompile import api

    drift = api.load(rules).monitor(table_file(data, reading), **database)
    if as_json:
        say_json(drift.to_dict())
    else:
        stability = "" if drift.psi is None else f", stability index {drift.psi:.3f}"
        outcomes = "with" if drift.has_outcomes else "without"
        say(
            f"{drift.rows:,} rows {outcomes} outcomes{stability}. "
            f"Alerts: {len(drift.alerts) or 'none'}."
        )
        rows = [
            [
                a.kind,
                a.subject,
                *(figure("mean" if a.kind == "mean" else "coverage", x) for x in (a.before, a.now)),
            ]
            for a in drift.alerts
        ]
        if rows:
            say_table(["Alert", "Most in", "Before", "Now"], rows, 2)
    if not drift.ok:
        raise typer.Exit(FINDING)
