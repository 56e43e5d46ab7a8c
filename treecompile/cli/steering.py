"""The commands that change the tree: split a rule, grow it further, or join rules."""

from pathlib import Path
from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command
from treecompile.cli.locking import Revision
from treecompile.cli.options import READING, argument, flag, option, table_file, takes
from treecompile.cli.printing import say, say_json, say_rules
from treecompile.errors import TreecompileError

RuleId = Annotated[str, argument("RULE", "A rule's id, such as R4.")]
MinLeaf = Annotated[int | None, takes("N", "The fewest rows that a new rule may have.", least=1)]

STEERING = {
    "data": option(str, "FILE", "A table with the target, unless it is in --db."),
    **shared.DATABASE,
    "ignore_directions": option(bool, None, "Even if that breaks one.", "--ignore-directions"),
    "note": option(str, "TEXT", "Why, for the record."),
    "output": shared.EditedOutput,
    "force": option(bool, None, "Write over edits, or over a file that is not ours.", "--force"),
    "as_json": option(bool, None, "Print the result as JSON.", "--json"),
}


@command("split", steering=STEERING, reading=READING)
def split(
    rules: shared.Rules,
    rule: RuleId,
    steering: dict[str, Any],
    reading: dict[str, Any],
    column: Annotated[str | None, takes("COLUMN", "Default: the best.")] = None,
    at: Annotated[
        str | None, takes("VALUE", "The first side goes up to this number, or this date.")
    ] = None,
    values: Annotated[list[str] | None, takes("A,B", "The first side's values.")] = None,
    blanks: Annotated[bool, flag("--blanks", "The first side takes the missing values.")] = False,
    min_leaf: MinLeaf = None,
) -> None:
    """Split a rule: where it is best, on a column, or where you say."""
    listed = [*shared.split_commas(values), *([None] if blanks else [])]
    if listed and at is not None:
        raise TreecompileError("Give either --at, or --values and --blanks.")
    step = _Step(rules, steering, reading)
    step.save(
        step.model.split(rule, column=column, at=listed or at, min_leaf=min_leaf, **step.given)
    )


@command("grow", steering=STEERING, reading=READING)
def grow(
    rules: shared.Rules,
    rule: RuleId,
    steering: dict[str, Any],
    reading: dict[str, Any],
    max_rules: Annotated[int | None, takes("N", "The most rules in its place.", least=2)] = None,
    min_leaf: MinLeaf = None,
) -> None:
    """Grow a rule further, as far as cross-validation bears out."""
    step = _Step(rules, steering, reading)
    step.save(step.model.grow(rule, max_rules=max_rules, min_leaf=min_leaf, **step.given))


@command("join", steering=STEERING, reading=READING)
def join(
    rules: shared.Rules,
    names: Annotated[list[str], argument("RULE...", "The ids of the sides of one split.")],
    steering: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Make one rule of the sides of a split."""
    step = _Step(rules, steering, reading)
    step.save(step.model.join(*shared.split_commas(names), **step.given))


class _Step:
    """One change to a rules file. `given` has the arguments that every way to steer takes."""

    def __init__(self, rules: Path, options: dict[str, Any], reading: dict[str, Any]) -> None:
        data, self.as_json = options.get("data"), "as_json" in options
        self.revision = Revision(rules, options.get("output"), data, "force" in options)
        self.model = tc.load(rules)
        self.given: dict[str, Any] = {
            "data": table_file(data, reading),
            "keep_directions": "ignore_directions" not in options,
            **{name: options[name] for name in ("db", "table", "note") if name in options},
        }

    def save(self, model: "tc.Model") -> None:
        from treecompile.rules.table import records

        self.revision.save(model.ruleset)
        change, path = model.ruleset.history[-1], self.revision.path
        new = [record for record in records(model.ruleset) if record["id"] in change.rules]
        if self.as_json:
            written = {"fingerprint": model.fingerprint, "files": [str(path)]}
            say_json(written | {"changes": [change], "rules": new})
            return
        say(f"In place of {', '.join(change.replaced)}:")
        say_rules(model.ruleset, new, len(new))
        if change.changed is not None:
            say(f"Of {change.rows:,} rows, {change.changed:,} get another outcome.")
        say(f"Wrote {path}, fingerprint {model.fingerprint}.")
