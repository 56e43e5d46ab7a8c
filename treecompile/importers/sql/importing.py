"""A column of existing SQL as a model, measured on data if there is some."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed
from sqlglot import exp

from treecompile.data.sources import TableSource, open_table
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.recursion import room_to_recurse
from treecompile.errors import TreecompileError, log, some
from treecompile.files import PathLike, read_bytes
from treecompile.importers.registry import Imported, Stated
from treecompile.importers.sql.cases import predicates_for
from treecompile.importers.sql.choices import Computed
from treecompile.importers.sql.choosing import USUAL_NAME, CaseColumn, chosen_column
from treecompile.importers.sql.formulas import Formulas
from treecompile.importers.sql.jinja import not_run, stand_in_line
from treecompile.importers.sql.kinds import kinds_in
from treecompile.importers.sql.outputs import Outputs
from treecompile.importers.sql.policies import TooManyRules, as_policy
from treecompile.importers.sql.results import ResultReader
from treecompile.importers.sql.scripts import read_script
from treecompile.importers.sql.sources import Sources
from treecompile.importers.sql.stored import Stored, stored_in
from treecompile.importers.sql.sums import as_ensemble, linked_sum, our_classifier
from treecompile.importers.sql.synonyms import in_plain_terms
from treecompile.ir.bodies import Ensemble, Policy
from treecompile.ir.model import RuleSet, certain
from treecompile.ir.schema import Target, find_column, has_column
from treecompile.rules.measure import labelled, measured
from treecompile.rules.readings import with_file_readings
from treecompile.rules.refresh import for_target


def import_from(path: PathLike, data: Any, target: str | None, stated: Stated) -> Imported:
    content = read_bytes(path)
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as SQL Server's tools save
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        text = content.decode("cp1252", "replace")
    return from_sql(text, stated.dialect, data, target, stated.column)


def from_sql(
    text: str, dialect: str, data: Any, target: str | None, column: str | None = None
) -> Imported:
    if data is None:
        model = _read(text, dialect, column, None)
        return Imported(
            replace(model, target=changed(model.target, name=target or model.target.name))
        )
    with open_table(data) as source:
        model = _read(text, dialect, column, source)
        target = find_column(target, source.names) if target else None
        stored = {name: model.columns[name] for name in model.supplied}
        table = source.read({**stored, target: "apparent"} if target else stored)
    model, rows = with_file_readings(model, table, blanks=()), table
    if target:
        rows = labelled(table, target)
        if not model.target.classes and rows.cells[target].kind not in ("number", "boolean"):
            raise TreecompileError(f"The SQL gives a number, and {target!r} is none. Leave it out.")
        model = for_target(model, rows.cells[target], target)
    return Imported(measured(model, {"development": rows}, bool(target)), table)


@room_to_recurse()
def _read(text: str, dialect_name: str, column: str | None, source: TableSource | None) -> RuleSet:
    dialect = find_dialect(dialect_name)
    script = read_script(text, dialect, column)
    chosen = chosen_column(Outputs(script), column)
    names = None if source is None else source.names
    try:
        return _followed(text, chosen, Sources(dialect, script, names), source)
    except TooManyRules:
        raise
    except TreecompileError:
        with suppress(TreecompileError):
            lenient = Sources(dialect, script, names, takes_as_given=True)
            return _followed(text, chosen, lenient, source)
        raise


def _followed(
    text: str, chosen: CaseColumn, sources: Sources, source: TableSource | None
) -> RuleSet:
    dialect = sources.dialect
    tree = sources.column(chosen.relation, chosen.output)
    for part in tree.find_all(exp.Identifier, exp.Literal, exp.Anonymous, exp.National, exp.Var):
        if (line := stand_in_line(part.name)) is not None:
            raise not_run(line)
    tree = in_plain_terms(tree, dialect)
    stored = Stored({}, {}, {}) if source is None else _stored(tree, sources, source)
    formulas = Formulas(dialect, stored.columns, text, "import")
    formulas.types = stored.types
    predicates = predicates_for(tree, formulas, {})
    predicates.comparisons.texts.cells = stored.texts
    name = chosen.output.name or USUAL_NAME
    body, target = _body(tree, ResultReader(predicates), name, sources.script.is_ours)
    model = RuleSet(target, predicates.columns, body, {}, {"method": "sql", "from": dialect.name})
    needed = {column.name for column in model.used}
    unused = {c.name for c in model.columns.values() if c.formula and c.name not in needed}
    model = replace(model, columns={n: c for n, c in model.columns.items() if n not in unused})
    _say_what_is_assumed(model, sources, formulas)
    return model


def _stored(tree: Any, sources: Sources, source: TableSource) -> Stored:
    names = list(dict.fromkeys(each.name for each in tree.find_all(exp.Column, bfs=False)))
    for name in names:
        if (sql := sources.given.get(name.lower())) and not has_column(name, source.names):
            raise TreecompileError(f"Rules cannot work out {sql}, so the data must have {name!r}.")
    kinds = kinds_in(tree, sources.dialect)
    return stored_in(source, {name: kinds.get(name.lower()) for name in names})


def _body(
    tree: Any, results: ResultReader, name: str, is_ours: bool
) -> tuple[Policy | Ensemble, Target]:
    if is_ours and (found := our_classifier(tree, results)):
        return found[0], Target(name, found[1])
    if linked := linked_sum(tree, results):
        return linked, Target(name)
    value = results.value(tree)
    if sums := as_ensemble(value):
        return sums, Target(name)
    policy = as_policy(value, results.predicates.columns)
    rules = policy.rules
    outcomes = dict.fromkeys(rule.then for rule in rules if rule.then is not None)
    is_a_score = isinstance(value, Computed) and all(type(each) is int for each in outcomes)
    if is_a_score or any(isinstance(each, float) for each in outcomes):
        target = Target(name)
        rules = tuple(r if r.then is None else changed(r, then=float(r.then)) for r in rules)
    else:
        target = Target(name, tuple(sorted(outcomes)))
    return replace(policy, rules=certain(rules, target)), target


def _say_what_is_assumed(model: RuleSet, sources: Sources, formulas: Formulas) -> None:
    if isinstance(model.body, Ensemble) and model.target.classes:
        log.warning("The SQL gives only a class. Probabilities are taken as the sum's sigmoid.")
    if sources.is_filtered:
        log.warning(
            "The SQL leaves some rows out. The rules say nothing of that, and score any row."
        )
    for column in model.inputs:
        if sql := sources.given.get(column.name.lower()):
            log.warning("Rules cannot work out %s, so each row must supply %r.", sql, column.name)
    if aliases := sorted(sources.assumed_aliases):
        log.warning("With no data, the table is taken to have no column named %s.", some(aliases))
    if formulas.rests_on_types:
        log.warning(
            "With no data, formulas are taken to be on integers or doubles. On a DECIMAL column, "
            "a row that is exactly on a threshold may go the other way."
        )
