"""The commands that make a rules file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command, fail_unless
from treecompile.cli.importing import imported, sheet_paragraphs, sheet_summary
from treecompile.cli.options import READING, TRAINING, argument, table_file, takes, training_options
from treecompile.cli.overview import next_steps, say_overview
from treecompile.cli.paths import protect, protect_rules
from treecompile.cli.printing import say_json, summary
from treecompile.files import write_all
from treecompile.importers.registry import MODEL_FILES, Imported, importer_for

if TYPE_CHECKING:
    from treecompile.ir.model import RuleSet


@command("train", training=TRAINING, reading=READING, database=shared.DATABASE)
def train(
    target: shared.Target,
    training: dict[str, Any],
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.DataOrNone = None,
    sample: Annotated[
        str | None, takes("N|all", "Rows to draw from --db, or all to count them there.")
    ] = None,
    output: shared.RulesOutput = Path("rules.json"),
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Learn a tree from a table, and save its rules file."""
    protect([output], data)
    protect_rules(output, force)
    file, options = table_file(data, reading), training_options(training)
    rows: Any = int(sample) if sample and sample.isdecimal() else sample and sample.lower()
    model = tc.train(file, target, sample=rows, **database, **options)
    _save_and_show(model.ruleset, output, as_json)


@command("import", importing=shared.IMPORTING, reading=READING)
def import_model(
    model: Annotated[
        str, argument("MODEL", f"{', '.join(MODEL_FILES)}, .sql, or an exported .xlsx.")
    ],
    importing: dict[str, Any],
    reading: dict[str, Any],
    data: shared.OptionalData = None,
    target: shared.OptionalTarget = None,
    dialect: shared.Dialect = "postgres",
    column: shared.SqlColumn = None,
    new_decision: shared.NewDecision = False,
    output: shared.RulesOutput = Path("rules.json"),
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Compile another library's model, a CASE or an edited decision table into a rules file."""
    protect([output], model, data)
    protect_rules(output, force)
    options = importing | {"dialect": dialect, "column": column, "new_decision": new_decision}
    result = imported(importer_for(model), model, table_file(data, reading), target, options)
    _save_and_show(result.model, output, as_json, result)
    fail_unless(not result.problems)


@command("distill", training=TRAINING, reading=READING)
def distill(
    rules: shared.Rules,
    data: shared.Data,
    training: dict[str, Any],
    reading: dict[str, Any],
    output: shared.RulesOutput = Path("distilled.json"),
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Learn a small tree that imitates an ensemble, for reviewers."""
    protect([output], rules, data)
    protect_rules(output, force)
    small = tc.load(rules).distill(table_file(data, reading), **training_options(training))
    _save_and_show(small.ruleset, output, as_json)


def _save_and_show(
    model: "RuleSet", output: Path, as_json: bool, sheet: Imported | None = None
) -> None:
    from treecompile.ir.save import dumps

    write_all({output: dumps(model)})
    if as_json:
        say_json(summary(model) | {"files": [str(output)]} | sheet_summary(sheet))
    else:
        steps = {"Write and check the code": ["build", output]}
        closing = [f"Wrote {output}.", next_steps(model, output, steps)]
        say_overview(model, [*sheet_paragraphs(sheet), *closing])
