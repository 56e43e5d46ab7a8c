"""The commands that measure a model on rows: how well it does, and whether they have drifted."""

from pathlib import Path
from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command, fail_unless
from treecompile.cli.locking import Revision
from treecompile.cli.options import OUTPUT, READING, flag, table_file, takes
from treecompile.cli.paths import protect
from treecompile.cli.printing import figure, say, say_json, say_rules, say_table
from treecompile.errors import TreecompileError

_SCORE_NAMES = {"accuracy": "Accuracy", "gini": "Gini", "r2": "R²"}


@command("evaluate", reading=READING, database=shared.DATABASE)
def evaluate(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    by: Annotated[str | None, takes("COLUMN", "Also measure each of its groups.")] = None,
    save: Annotated[
        bool, flag("--save", "With --by: keep the groups in RULES, for the document.")
    ] = False,
    limit: shared.Limit = 200,
    as_json: shared.AsJson = False,
) -> None:
    """Measure the model, each rule and each group on a labelled table."""
    from treecompile.rules.samples import with_grouping

    if save and by is None:
        raise TreecompileError("--save needs --by. To keep a sample's statistics, use validate.")
    revision, model = Revision(rules, output=None, data=None, force=False), tc.load(rules)
    result = model.evaluate(table_file(data, reading), by=by, **database)
    if save and result.grouping:
        revision.save(with_grouping(model.ruleset, result.grouping))
    if as_json:
        say_json(result.to_dict())
        return
    scores = [
        f"{_SCORE_NAMES.get(name, name.upper())} {figure(name, value)}"
        for name, value in result.scores().items()
    ]
    say(f"{result.rows:,} rows: {', '.join(scores)}\n")
    if result.grouping:
        from treecompile.document.groups import group_grid, group_notes
        from treecompile.document.wording import Wording

        words = Wording(model.ruleset)
        grid = group_grid(words, result.grouping)
        say_table(grid.header, grid.rows)
        say("\n" + "\n".join(group_notes(words)))
        if save:
            say(f"Wrote {rules}.")
        return
    if (confusion := result.confusion) is not None:
        counts = zip(confusion.index, confusion.to_numpy().tolist(), strict=True)
        rows = [[str(label), *(f"{count:,}" for count in row)] for label, row in counts]
        say_table(["Actual", *(f"Predicted\n{label}" for label in confusion.columns)], rows)
        say()
    if len(result.rules):
        say_rules(model.ruleset, result.to_dict()["rules"], limit)


@command("validate", reading=READING, database=shared.DATABASE)
def validate(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    name: Annotated[str | None, takes("TEXT", "The sample's name. Default: the file's.")] = None,
    target: shared.OptionalTarget = None,
    output: shared.EditedOutput = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Add a sample of rows that the model was not built on, for the document to lead with."""
    from treecompile.document.performance import results_grid
    from treecompile.document.wording import Wording
    from treecompile.rules.results import results

    revision, file = Revision(rules, output, data, force), table_file(data, reading)
    model = tc.load(rules).validate(file, name, target=target, **database).ruleset
    revision.save(model)
    if as_json:
        scores = {result.sample or "cross-validation": result.scores for result in results(model)}
        say_json({"samples": scores, "files": [str(revision.path)]})
        return
    grid = results_grid(Wording(model))
    say_table(grid.header, grid.rows)
    say(f"\nWrote {revision.path}.")


@command("monitor", reading=READING, database=shared.DATABASE)
def monitor(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    output: Annotated[
        Path | None, takes("FILE", "An HTML page with charts to write.", *OUTPUT)
    ] = None,
    lang: shared.Language = "en",
    templates: shared.Templates = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Compare new rows with the statistics in the rules file."""
    from treecompile.document.wording import Wording
    from treecompile.monitor.page import check_output
    from treecompile.monitor.words import headlines

    if output:
        protect([output], rules, data)
        check_output(output, force)
    drift = tc.load(rules).monitor(table_file(data, reading), **database)
    if output:
        drift.export(output, lang, templates, force)
    if as_json:
        say_json(drift.to_dict())
    else:
        stability = "" if drift.psi is None else f", stability index {drift.psi:.3f}"
        outcomes = "with" if drift.has_outcomes else "without"
        alerts = len(drift.alerts) or "none"
        say(f"{drift.rows:,} rows {outcomes} outcomes{stability}. Alerts: {alerts}.")
        for line in headlines(drift.alerts, Wording(drift.model)):
            say(f"- {line}")
        for line in drift.limits:
            say(line)
        if output:
            say(f"Wrote {output}.")
    fail_unless(drift.ok)
