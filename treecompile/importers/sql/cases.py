"""The ways in: a condition for an override, and our own SQL for a proof."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace as changed
from sqlglot import exp

from treecompile.data.categories import loose
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.recursion import room_to_recurse
from treecompile.errors import TreecompileError, log, some, unknown
from treecompile.importers.sql.choosing import chosen_column
from treecompile.importers.sql.comparisons import Comparisons
from treecompile.importers.sql.formulas import Formulas
from treecompile.importers.sql.kinds import kinds_in
from treecompile.importers.sql.parsing import parse
from treecompile.importers.sql.policies import as_policy
from treecompile.importers.sql.predicates import Predicates
from treecompile.importers.sql.results import ResultReader
from treecompile.importers.sql.scripts import Relation, Script, as_select
from treecompile.importers.sql.sources import Sources
from treecompile.importers.sql.synonyms import in_plain_terms
from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Categories
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import FROM_TEXT
from treecompile.ir.schema import Column


def predicates_for(
    tree: Any, formulas: Formulas, categories: Mapping[str, Sequence[str]]
) -> Predicates:
    formulas.stored_names = list({each.name for each in tree.find_all(exp.Column)})
    kinds = {} if formulas.purpose == "proof" else kinds_in(tree, formulas.dialect)
    return Predicates(Comparisons(formulas, kinds, categories))


@room_to_recurse()
def read_condition(text: str, model: RuleSet) -> tuple[list[Box], dict[str, Column]]:
    """The rows that meet it, and the columns with any new ones."""
    columns, tree, dialect = model.columns, parse(text, "duckdb"), find_dialect("duckdb")
    if isinstance(tree, exp.Command):  # it begins with a column such as `load` or `show`
        tree = parse(f"({text})", "duckdb")
    tree = in_plain_terms(Sources(dialect, Script()).inlined(tree), dialect)
    formulas = Formulas(dialect, dict(columns), text, "override")
    predicates = predicates_for(tree, formulas, model.categories)
    boxes = predicates.boxes(tree)
    stored = {name for name, column in predicates.columns.items() if not column.formula}
    for name in sorted(stored - columns.keys()):
        if difflib.get_close_matches(name.lower(), map(str.lower, columns), cutoff=0.8):
            raise unknown("column", name, columns)
        log.warning("%r is a new column, which every table to be scored will need.", name)
        if any(column.reading.takes_text for column in columns.values()):
            predicates.columns[name] = changed(predicates.columns[name], reading=FROM_TEXT)
    for test in (test for box in boxes for test in box.values() if isinstance(test, Categories)):
        _check_categories(predicates.columns[test.column], test)
    return boxes, predicates.columns


def _check_categories(column: Column, test: Categories) -> None:
    """A known category that is mistyped would never match, and the override never apply."""
    alike = {loose(str(level)): level for level in column.levels}
    if not alike:
        return
    for level in sorted(test.levels.difference(column.levels)):
        if loose(level) in alike and not column.reading.exact:
            raise TreecompileError(
                f"The data had no {level!r} in {column.name!r}. Write {alike[loose(level)]!r}, "
                f"or if it is new, first run edit --exact {column.name!r}."
            )
        log.warning("The data had no %r in %r, only %s.", level, column.name, some(column.levels))


@room_to_recurse()
def read_case(
    text: str, dialect_name: str, columns: Mapping[str, Column], output: str
) -> tuple[Policy, dict[str, Column]]:
    """The policy of an expression, or of a SELECT's `output` or only CASE, and its columns."""
    dialect = find_dialect(dialect_name)
    select = as_select(parse(text, dialect.name))
    sources = Sources(dialect, Script(results=[Relation(select)]))
    is_named = output in map(str.lower, select.named_selects)
    chosen = chosen_column(sources.outputs, output if is_named else None)
    tree = in_plain_terms(sources.column(chosen.relation, chosen.output), dialect)
    predicates = predicates_for(tree, Formulas(dialect, dict(columns), text, "proof"), {})
    return as_policy(ResultReader(predicates).value(tree), predicates.columns), predicates.columns
