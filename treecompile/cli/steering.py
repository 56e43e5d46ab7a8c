"""The commands that change the tree: split a rule, grow it further, or join rules."""

from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command
from treecompile.cli.locking import Revision
from treecompile.cli.options import READING, argument, flag, table_file, takes
from treecompile.cli.printing import say, say_json, say_rules
from treecompile.errors import TreecompileError

RuleId = Annotated[str, argument("RULE", "A rule's id, such as R4.")]
LabelledData = Annotated[str, takes("FILE", "A table with the target.", "--data")]
MinLeaf = Annotated[int | None, takes("N", "The fewest rows that a new rule may have.", least=1)]
IgnoreDirections = Annotated[bool, flag("--ignore-directions", "Even if that breaks one.")]
Note = Annotated[str, takes("TEXT", "Why, for the record.")]


@command("split", reading=READING)
def split(
    rules: shared.Rules,
    rule: RuleId,
    data: LabelledData,
    reading: dict[str, Any],
    column: Annotated[str | None, takes("COLUMN", "Default: the best.")] = None,
    at: Annotated[
        str | None, takes("VALUE", "The first side goes up to this number, or this date.")
    ] = None,
    values: Annotated[list[str] | None, takes("A,B", "The first side's values.")] = None,
    blanks: Annotated[bool, flag("--blanks", "The first side takes the blanks.")] = False,
    min_leaf: MinLeaf = None,
    ignores: IgnoreDirections = False,
    note: Note = "",
    output: shared.EditedOutput = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Split a rule: where it is best, on a column, or where you say."""
    listed = [*shared.split_commas(values), *([None] if blanks else [])]
    if listed and at is not None:
        raise TreecompileError("Give either --at, or --values and --blanks.")
    revision, table = Revision(rules, output, data, force), table_file(data, reading)
    model = tc.load(rules).split(
        rule, table, column, listed or at, min_leaf=min_leaf, keep_directions=not ignores, note=note
    )
    _save(model, revision, as_json)


@command("grow", reading=READING)
def grow(
    rules: shared.Rules,
    rule: RuleId,
    data: LabelledData,
    reading: dict[str, Any],
    max_rules: Annotated[int | None, takes("N", "The most rules in its place.", least=2)] = None,
    min_leaf: MinLeaf = None,
    ignores: IgnoreDirections = False,
    note: Note = "",
    output: shared.EditedOutput = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Grow a rule further, as far as cross-validation bears out."""
    revision, table = Revision(rules, output, data, force), table_file(data, reading)
    model = tc.load(rules).grow(
        rule, table, max_rules=max_rules, min_leaf=min_leaf, keep_directions=not ignores, note=note
    )
    _save(model, revision, as_json)


@command("join", reading=READING)
def join(
    rules: shared.Rules,
    names: Annotated[list[str], argument("RULE...", "The ids of the sides of one split.")],
    reading: dict[str, Any],
    data: shared.OptionalData = None,
    ignores: IgnoreDirections = False,
    note: Note = "",
    output: shared.EditedOutput = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Make one rule of the sides of a split."""
    revision, table = Revision(rules, output, data, force), table_file(data, reading)
    model = tc.load(rules).join(
        *shared.split_commas(names), data=table, keep_directions=not ignores, note=note
    )
    _save(model, revision, as_json)


def _save(model: "tc.Model", revision: Revision, as_json: bool) -> None:
    from treecompile.rules.table import records

    revision.save(model.ruleset)
    change = model.ruleset.history[-1]
    new = [
        record
        for record in records(model.ruleset, brief=not as_json)
        if record["id"] in change.rules
    ]
    if as_json:
        written = {"fingerprint": model.fingerprint, "files": [str(revision.path)]}
        say_json(written | {"changes": [change], "rules": new})
        return
    say(f"In place of {', '.join(change.replaced)}:")
    say_rules(model.ruleset, new, len(new))
    if change.changed is not None:
        say(f"Of {change.rows:,} rows, {change.changed:,} get another outcome.")
    say(f"Wrote {revision.path}, fingerprint {model.fingerprint}.")
