"""Giving columns the names that they have somewhere else, such as in a warehouse."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import narrowed
from treecompile.ir.formulas import Arithmetic, Formula, Term, parse, spelled, terms_of
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Change, Column, find_column, has_column
from treecompile.rules.edits import recorded

Names = Mapping[str, str]  # from the old to the new


def rename(model: RuleSet, given: Any, note: str) -> RuleSet:
    """Readers go on seeing each old name, as its label. Every figure still holds."""
    names = _checked(model, given)
    columns = {name: _labelled(own, names) for name, own in model.columns.items()}
    target = model.target
    if target.name in names:
        target = changed(target, name=names[target.name], label=target.label or target.name)
    edited = with_names(replace(model, columns=columns, target=target), names)
    edited = replace(
        edited,
        origin=_in_origin(model.origin, names, edited),
        evidence={name: _in_profile(each, names) for name, each in model.evidence.items()},
        groupings=tuple(changed(g, column=names.get(g.column, g.column)) for g in model.groupings),
    )
    what = ", ".join(f"{old} → {new}" for old, new in names.items())
    return recorded(edited, Change("rename", what, model.fingerprint, note))


def with_names(model: RuleSet, names: Names) -> RuleSet:
    """Its columns, formulas and conditions."""
    terms, columns = terms_of(model.columns), {}
    for old, column in model.columns.items():
        formula = column.formula and spelled(_in_formula(parse(column.formula, terms), names))
        columns[names.get(old, old)] = changed(column, name=names.get(old, old), formula=formula)
    body = model.body.with_conditions(lambda c: changed(c, column=names.get(c.column, c.column)))
    if isinstance(body, Policy):  # a box is keyed by its columns
        listed = tuple(tuple(narrowed({}, box.values()) for box in own) for own in body.listed)
        body = replace(body, listed=listed)
    return replace(model, columns=columns, body=body)


def _checked(model: RuleSet, given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping) or not given:
        raise TreecompileError("Give each column its new name, as in {'Income': 'net_income'}.")
    known, names = list(dict.fromkeys([*model.columns, model.target.name])), dict[str, str]()
    for spelling, new in given.items():
        old = find_column(spelling, known)
        if not isinstance(new, str) or not new.strip() or names.setdefault(old, new) != new:
            raise TreecompileError(f"{old!r} needs one new name, as text.")
    for old, new in names.items():
        if has_column(new, [names.get(other, other) for other in known if other != old]):
            raise TreecompileError(f"Two columns would be called {new!r}.")
    return names


def _labelled(column: Column, names: Names) -> Column:
    return changed(column, label=column.label or column.name) if column.name in names else column


def _in_formula(formula: Formula, names: Names) -> Formula:
    if isinstance(formula, Arithmetic):
        sides = (_in_formula(side, names) for side in (formula.left, formula.right))
        return Arithmetic(formula.sign, *sides)
    if isinstance(formula, Term):
        return changed(formula, column=names.get(formula.column, formula.column))
    return formula


def _in_origin(origin: Mapping[str, Any], names: Names, edited: RuleSet) -> dict[str, Any]:
    """Steering goes by the options of training."""
    options = dict(origin)
    for option in origin.keys() & {"exclude", "categorical", "exact"}:
        options[option] = [names.get(name, name) for name in origin[option]]
    for option in origin.keys() & {"ordinal", "directions", "special"}:
        options[option] = {names.get(name, name): own for name, own in origin[option].items()}
    if "derive" in origin:
        derived = (edited.columns.get(names.get(name, name)) for name in origin["derive"])
        options["derive"] = {column.name: column.formula for column in derived if column}
    if "weights" in origin:
        options["weights"] = names.get(origin["weights"], origin["weights"])
    return options


def _in_profile(evidence: Evidence, names: Names) -> Evidence:
    if (profile := evidence.profile) is None:
        return evidence
    inputs = tuple(
        changed(each, column=names.get(each.column, each.column)) for each in profile.inputs
    )
    return replace(evidence, profile=changed(profile, inputs=inputs))
