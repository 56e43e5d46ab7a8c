"""The commands that report on a model."""

from pathlib import Path
from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command
from treecompile.cli.options import READING, SPLITTING, flag, table_file, takes, training_options
from treecompile.cli.printing import (
    figure,
    formula_lines,
    heading,
    say,
    say_if_cut_short,
    say_json,
    say_rules,
    say_table,
    summary,
)
from treecompile.errors import TreecompileError, log


@command("show")
def show(
    rules: shared.Rules,
    tree: Annotated[bool, flag("--tree", "As a tree, with each condition once.")] = False,
    merge: shared.Merge = False,
    limit: shared.Limit = 200,
    as_json: shared.AsJson = False,
) -> None:
    """Print the rules with their statistics, as a table or as a tree."""
    from treecompile.cli.tree_view import tree_lines
    from treecompile.ir.bodies import Policy
    from treecompile.rules.table import merged_records, records

    if tree and (merge or as_json):
        raise TreecompileError("--tree cannot go with --merge or --json.")
    model = tc.load(rules).ruleset
    if as_json:
        say_json(summary(model) | {"rules": (merged_records if merge else records)(model)})
    elif merge:
        say_rules(model, merged_records(model), limit)
    elif tree:
        say("\n".join([heading(model), "", *tree_lines(model, limit), *formula_lines(model)]))
        say_if_cut_short(model.rule_count, limit)
    elif isinstance(model.body, Policy):
        say(f"{heading(model)}\n")
        say_rules(model, records(model), limit)
    else:
        say(heading(model))
        say("For rules that a person can read, use distill. To list the leaves, export a .csv.")


@command("splits", splitting=SPLITTING, reading=READING, database=shared.DATABASE)
def splits(
    splitting: dict[str, Any],
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    target: shared.OptionalTarget = None,
    rules: Annotated[Path | None, takes("FILE", "A rules file, in place of --target.")] = None,
    rule: Annotated[str | None, takes("ID", "Its rule, such as R4.")] = None,
    limit: Annotated[int, takes("N", "The most for each column.", least=1)] = 12,
    as_json: shared.AsJson = False,
) -> None:
    """Score every split that the root, or a rule, could take."""
    if target is not None and not (rules or rule):
        table = tc.splits(
            table_file(data, reading), target, **database, **training_options(splitting)
        )
    elif rules and rule and target is None and not splitting:
        table = tc.load(rules).splits(rule, table_file(data, reading), **database)
    else:
        raise TreecompileError(
            "Give either --target, with any options of the search, or else --rules and --rule."
        )
    if as_json:
        say_json(table.to_dict("records"))
        return
    ranks = table.groupby("column")["score"].rank("first", table.attrs["lowest_is_best"])
    shown = table[(ranks <= limit) | table["best"]]
    if len(shown) < len(table):
        log.warning("Showing the best %d splits of each column. For more: --limit.", limit)
    by_branch = [name for name in ("rows", "mean", "sd", "cv") if name in table]
    rows = []
    for split in shown.to_dict("records"):
        marks = ", ".join(mark for mark in ("best", "boundary") if split[mark])
        between = "\n" if " | " in split["split"] else " / "
        figures = [between.join(figure(name, x) for x in split[name]) for name in by_branch]
        branches = split["split"].replace(" | ", "\n")
        rows.append([branches, marks, f"{split['score']:,.4f}", *figures])
    names = [name.upper() if len(name) == 2 else name.title() for name in by_branch]
    say_table(["Split", "", "Score", *names], rows, text_columns=2)
