"""The command that watches new rows for drift."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treecompile.cli import options as shared
from treecompile.cli.app import FINDING, command
from treecompile.cli.options import READING, table_file
from treecompile.cli.paths import protect
from treecompile.cli.printing import say, say_json

if TYPE_CHECKING:
    from treecompile.monitor.drift import Drift


@command("monitor", reading=READING, database=shared.DATABASE)
def monitor(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="An HTML page with charts to write."),
    ] = None,
    lang: shared.Language = "en",
    templates: shared.Templates = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Compare new rows with the figures in the rules file."""
    from treecompile import api
    from treecompile.monitor.page import check_output

    if output:
        protect([output], rules, data)
        check_output(output, force)
    drift = api.load(rules).monitor(table_file(data, reading), **database)
    if output:
        drift.export(output, lang, templates, force)
    if as_json:
        say_json(drift.to_dict())
    else:
        _say_drift(drift)
        if output:
            say(f"Wrote {output}.")
    if not drift.ok:
        raise typer.Exit(FINDING)


def _say_drift(drift: "Drift") -> None:
    from treecompile.document.wording import Wording
    from treecompile.monitor.words import headlines

    stability = "" if drift.psi is None else f", stability index {drift.psi:.3f}"
    outcomes = "with" if drift.has_outcomes else "without"
    alerts = len(drift.alerts) or "none"
    say(f"{drift.rows:,} rows {outcomes} outcomes{stability}. Alerts: {alerts}.")
    for line in headlines(drift.alerts, Wording(drift.model)):
        say(f"- {line}")
    for line in drift.limits:
        say(line)
