"""An existing CASE expression as a model, measured on data if there is some."""

from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from treecompile.data.sources import TableSource, open_table
from treecompile.emit.sql.dialects import find_dialect
from treecompile.files import PathLike, read_bytes
from treecompile.importers.registry import Imported, Stated
from treecompile.importers.sql.cases import read_case
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet, certain
from treecompile.ir.schema import Column, Target, find_column
from treecompile.rules.measure import labelled, measured
from treecompile.rules.readings import with_file_readings
from treecompile.rules.refresh import for_target


def import_from(path: PathLike, data: Any, target: str | None, stated: Stated) -> Imported:
    return from_sql(read_bytes(path).decode("utf-8-sig", "replace"), stated.dialect, data, target)


def from_sql(text: str, dialect: str, data: Any, target: str | None) -> Imported:
    policy, columns, name = read_case(text, dialect, {})
    if data is None:
        return Imported(_model(policy, columns, target or name, dialect))
    with open_table(data) as source:
        policy, columns, name = read_case(text, dialect, _as_in(source, _stored(columns)))
        target = find_column(target, source.names) if target else None
        stored = _stored(columns)
        table = source.read({**stored, target: "apparent"} if target else stored)
    model = with_file_readings(_model(policy, columns, target or name, dialect), table, blanks=())
    rows = table
    if target:
        rows = labelled(table, target)
        model = for_target(model, rows, target)
    return Imported(measured(model, {"development": rows}, bool(target)), table)


def _stored(columns: dict[str, Column]) -> dict[str, Column]:
    return {name: column for name, column in columns.items() if not column.formula}


def _as_in(source: TableSource, columns: dict[str, Column]) -> dict[str, Column]:
    """The columns as the table spells and types them."""
    kinds = {find_column(name, source.names): column.kind for name, column in columns.items()}
    known = {}
    for name, cells in source.read(dict.fromkeys(kinds, "categories")).cells.items():
        # A constant such as '007' shows that a column is text, though its cells look numeric.
        is_code = (kinds[name], cells.kind) == ("text", "number")
        known[name] = Column(name, "text" if is_code else cells.kind)
    return known


def _model(policy: Policy, columns: dict[str, Column], name: str, dialect: str) -> RuleSet:
    rules = policy.rules
    outcomes = dict.fromkeys(rule.then for rule in rules if rule.then is not None)
    if any(isinstance(each, float) for each in outcomes):
        target = Target(name)
        rules = tuple(r if r.then is None else changed(r, then=float(r.then)) for r in rules)
    else:
        target = Target(name, tuple(sorted(outcomes)))
    origin = {"method": "sql", "from": find_dialect(dialect).name}
    return RuleSet(target, columns, replace(policy, rules=certain(rules, target)), {}, origin)
