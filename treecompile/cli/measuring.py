"""The commands that measure a model on labelled rows."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from treecompile.cli import options as shared
from treecompile.cli.app import command
from treecompile.cli.locking import Revision
from treecompile.cli.options import READING, table_file
from treecompile.cli.printing import figure, say, say_json, say_rules, say_table
from treecompile.errors import TreecompileError

if TYPE_CHECKING:
    from treecompile.ir.model import RuleSet
    from treecompile.ir.summaries import Grouping

_SCORE_NAMES = {"accuracy": "Accuracy", "gini": "Gini", "r2": "R²"}


@command("evaluate", reading=READING, database=shared.DATABASE)
def evaluate(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also measure each of its groups.")
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="With --by: keep the groups in RULES, for the document.")
    ] = False,
    limit: shared.Limit = 200,
    as_json: shared.AsJson = False,
) -> None:
    """Measure the model, each rule and each group on a labelled table."""
    from treecompile import api
    from treecompile.rules.samples import with_grouping

    if save and by is None:
        raise TreecompileError("--save needs --by. To keep a sample's figures, use validate.")
    revision, model = Revision(rules, output=None, data=None, force=False), api.load(rules)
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
        _say_groups(model.ruleset, result.grouping)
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


def _say_groups(model: "RuleSet", grouping: "Grouping") -> None:
    from treecompile.document.groups import group_grid, group_notes
    from treecompile.document.wording import Wording

    words = Wording(model)
    grid = group_grid(words, grouping)
    say_table(grid.header, grid.rows)
    say("\n" + "\n".join(group_notes(words)))


@command("validate", reading=READING, database=shared.DATABASE)
def validate(
    rules: shared.Rules,
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The sample's name. Default: the file's.")
    ] = None,
    target: shared.OptionalTarget = None,
    output: shared.EditedOutput = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Add a sample of rows that the model was not built on, for the document to lead with."""
    from treecompile import api
    from treecompile.document.performance import results_grid
    from treecompile.document.wording import Wording
    from treecompile.rules.results import results

    revision, file = Revision(rules, output, data, force), table_file(data, reading)
    model = api.load(rules).validate(file, name, target=target, **database).ruleset
    revision.save(model)
    if as_json:
        scores = {result.sample or "cross-validation": result.scores for result in results(model)}
        say_json({"samples": scores, "files": [str(revision.path)]})
        return
    grid = results_grid(Wording(model))
    say_table(grid.header, grid.rows)
    say(f"\nWrote {revision.path}.")
