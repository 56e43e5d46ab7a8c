"""An existing CASE expression as a model, measured on data if there is some."""

from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from treecompile.data.sources import open_table
from treecompile.data.table import Table
from treecompile.emit.sql.dialects import find_dialect
from treecompile.importers.sql.cases import read_case
from treecompile.ir.model import RuleSet, certain
from treecompile.ir.schema import Column, Target, find_column
from treecompile.rules.measure import labelled, measured
from treecompile.rules.readings import with_file_readings
from treecompile.rules.refresh import for_target


def from_sql(
    text: str, dialect: str, data: Any, target: str | None
) -> tuple[RuleSet, Table | None]:
    policy, columns, name = read_case(text, dialect, {})
    table = None
    if data is not None:
        with open_table(data) as source:
            spelled = {find_column(name, source.names): column for name, column in columns.items()}
            cells = source.read(dict.fromkeys(spelled, "categories")).cells
            # A constant such as '007' shows that a column is text, though its cells look numeric.
            known = [
                Column(
                    name,
                    "text"
                    if (own.kind, cells[name].kind) == ("text", "number")
                    else cells[name].kind,
                )
                for name, own in spelled.items()
            ]
            policy, columns, name = read_case(
                text, dialect, {column.name: column for column in known}
            )
            target = target and find_column(target, source.names)
            table = source.read({**columns, **({target: "apparent"} if target else {})})

    outcomes = list(dict.fromkeys(rule.then for rule in policy.rules if rule.then is not None))
    if any(isinstance(each, float) for each in outcomes):
        rules = [
            changed(rule, then=None if rule.then is None else float(rule.then))
            for rule in policy.rules
        ]
        goal = Target(target or name)
    else:
        rules, goal = list(policy.rules), Target(target or name, tuple(sorted(outcomes)))
    origin = {"method": "sql", "from": find_dialect(dialect).name}
    model = RuleSet(goal, columns, replace(policy, rules=certain(tuple(rules), goal)), {}, origin)
    if table is None:
        return model, None
    model = with_file_readings(model, table, blanks=())
    rows = labelled(table, target) if target else table
    return measured(
        for_target(model, rows, target) if target else model, {"development": rows}, bool(target)
    ), table
