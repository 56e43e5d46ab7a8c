"""The commands that write outputs: all of them, checked, or just one."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command, fail_unless
from treecompile.cli.importing import (
    imported,
    refuse_model_options,
    sheet_paragraphs,
    sheet_summary,
)
from treecompile.cli.options import IMPORTING, READING, TRAINING, argument, flag, takes
from treecompile.cli.overview import next_steps, say_overview
from treecompile.cli.paths import protect, protect_rules
from treecompile.cli.printing import say, say_json, summary
from treecompile.errors import TreecompileError
from treecompile.files import write_all
from treecompile.generated import fingerprint_in, protect_code
from treecompile.importers.registry import DECISION_TABLE, head_of, is_json, owner_of

if TYPE_CHECKING:
    from treecompile.ir.model import RuleSet

_SUFFIXES = (
    "Code: .py, .sql, .mjs, .js, .ts, .java, .cs, .go, .rs, .c, .dmn or .pmml. "
    "With --dialect postgres or sqlite, .c is a function for that engine. "
    "Documents: .html, .md, .docx, .pdf or .xlsx. A picture of the tree: .svg. "
    "The rule table: .csv or .json."
)


@command("build", training=TRAINING, importing=IMPORTING, folding=shared.FOLDING, reading=READING)
def build(
    source: Annotated[
        str, argument("SOURCE", "A table, a rules or model file, or an exported .xlsx.")
    ],
    training: dict[str, Any],
    importing: dict[str, Any],
    folding: dict[str, Any],
    reading: dict[str, Any],
    target: shared.OptionalTarget = None,
    output: Annotated[Path, takes("DIR", None, *shared.OUTPUT)] = Path("out"),
    data: shared.OptionalData = None,
    dialect: shared.Dialect = "duckdb",
    column: shared.SqlColumn = None,
    table: Annotated[str | None, takes("NAME", "The table that the SQL reads.")] = None,
    lang: shared.Language = "en",
    templates: shared.Templates = None,
    new_decision: shared.NewDecision = False,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Write the rules, Python, SQL and policy page, shown to agree.

    The files are rules.json, rules.py, rules.sql and policy.html. None is written unless the code
    gives the model's result on every row.
    """
    from treecompile.build import build
    from treecompile.data.sources import open_file
    from treecompile.emit.sql.dialects import find_dialect
    from treecompile.learn.train import train

    find_dialect(dialect)
    is_in_place = (output / "rules.json").resolve() == Path(source).resolve()
    protect_rules(output / "rules.json", force or is_in_place)
    importer = owner_of(source)
    is_xlsx = source.lower().endswith(".xlsx")
    if not importer and target is None and is_xlsx and fingerprint_in(Path(source)):
        importer = DECISION_TABLE  # of an earlier version, and its reader says what to do
    is_rules = not importer and is_json(head_of(source))
    is_table = not importer and not is_rules
    if is_table and (target is None or data or importing):
        raise TreecompileError("To build from a table, name its --target column, and no --data.")
    if training and not is_table:
        raise TreecompileError(f"{source} is already a model, so it takes no training options.")
    file = shared.table_file(source if is_table else data, reading)
    with open_file(file) if file else nullcontext() as opened:  # a pipe can be read only once
        found, rows = None, None
        if importer:
            options = importing | {
                "dialect": dialect,
                "column": column,
                "new_decision": new_decision,
            }
            found = imported(importer, source, opened, target, options)
            rules, rows = found.model, found.rows
        elif is_rules:
            refuse_model_options(source, importing)
            rules = tc.load(source).ruleset
        else:
            options = shared.training_options(training) | {"cross_validate": True}
            rules, rows = train(opened, target or "", options)
        if opened and not rows:
            rows = tc.Model(rules).read(opened)
        name = rows.name if rows else next((each.source for each in rules.evidence.values()), "")
        table = table or _table_name(name)
        result = build(rules, rows, opened, output, dialect, table, lang, bool(folding), templates)

    is_sound = result.verification.ok and not (found and found.problems)
    files = result.files if is_sound else {}
    if is_in_place and is_rules:
        files.pop(output / "rules.json", None)
    protect([*files], source, data)
    if not force and not templates:  # a template of the user's may leave the fingerprint out
        for path in files:
            if path.suffix != ".json":
                protect_code(path)
    write_all(files)
    if as_json:
        verification = result.verification.to_dict()
        written = {"files": [*map(str, files)], "verification": verification}
        say_json(summary(rules) | written | sheet_summary(found))
    else:
        closing = _written(rules, output, files) if files else ["Nothing was written."]
        say_overview(rules, [*sheet_paragraphs(found), str(result.verification), *closing])
    fail_unless(is_sound)


def _written(model: "RuleSet", folder: Path, files: Iterable[Path]) -> list[str]:
    rules = folder / "rules.json"
    steps = {
        "Score new rows": ["predict", rules, "DATA"],
        "Make a PDF": ["export", rules, "-o", folder / "policy.pdf"],
    }
    return [f"Wrote {', '.join(map(str, files))}.", next_steps(model, rules, steps)]


def _table_name(source: str) -> str:
    """A file's name without its suffix, quoted so that a dot in it is no schema."""
    path = Path(source.removesuffix(".gz"))
    return '"' + (path.stem if path.suffix else "data").replace('"', '""') + '"'


@command("export", sql=shared.SQL)
def export(
    rules: shared.Rules,
    sql: dict[str, Any],
    output: Annotated[Path, takes("FILE", _SUFFIXES, *shared.OUTPUT)],
    dialect: shared.Dialect = "duckdb",
    lang: shared.Language = "en",
    merge: shared.Merge = False,
    batch: Annotated[bool, flag("--batch", "Python: add predict_batch.")] = False,
    explain: Annotated[
        bool | None,
        shared.takes(None, "An ensemble's code: with reasons, or not.", "--explain/--no-explain"),
    ] = None,
    package: Annotated[str | None, takes("NAME", "Java, C#, Go: the package or namespace.")] = None,
    templates: shared.Templates = None,
    check: Annotated[bool, flag("--check", "Write nothing. Exit 1 if FILE would change.")] = False,
    force: shared.Force = False,
) -> None:
    """Write one output of a rules file. The suffix picks the format."""
    from treecompile.emit.functions.calls import MOST_ARGUMENTS
    from treecompile.emit.sql.dialects import find_dialect

    protect([output], rules)
    lists = {name: shared.split_commas(sql[name]) for name in sql.keys() & {"keep", "outputs"}}
    options = {"dialect": dialect, "lang": lang, "templates": templates, **sql, **lists}
    options |= {"merge": merge or None, "batch": batch or None, "package": package}
    options["explain"] = explain
    model = tc.load(rules)
    if not check:
        model.export(output, force=force, **options)
        say(f"Wrote {output}.")
        if output.suffix == ".c" and find_dialect(dialect).name in MOST_ARGUMENTS:
            say("Its first lines say how to build and install it.")
        return
    if is_current := model.is_exported(output, **options):
        say(f"{output} is up to date.")
    else:
        say(f"{output} is not what export would write. To write it, leave out --check.")
    fail_unless(is_current)
