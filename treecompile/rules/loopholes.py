"""Ways in which changing one value of a row gives it an outcome, or a rate, that it should not get.

The search is over the rules and not over data, so finding none proves that there is none.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from treecompile.ir.bodies import Rule
from treecompile.ir.boxes import Box, meets
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.formulas import columns_in
from treecompile.ir.model import RuleSet
from treecompile.ir.regions import Regions, witness
from treecompile.rules.directions import Direction
from treecompile.rules.figures import event_of, is_ranked, outcome_levels

Row = dict[str, Any]
Move = Callable[[Rule, Rule], bool]  # a test of a row's move from one rule to another
Part = tuple[int, Box]  # a rule's index, and some of the rows that meet its conditions


def suspect_moves(model: RuleSet) -> Move:
    """To a milder outcome or, where outcomes have no known order, to any other."""
    if is_ranked(model):
        return to_milder_outcome(model)
    return lambda start, end: None not in (start.then, end.then) and start.then != end.then


def to_milder_outcome(model: RuleSet) -> Move:
    levels = outcome_levels(model)

    def level(rule: Rule) -> float | None:
        is_number = not model.target.classes and rule.then is not None
        return float(rule.then or 0) if is_number else levels.get(rule.then)

    def is_milder(start: Rule, end: Rule) -> bool:
        before, after = level(start), level(end)
        return before is not None and after is not None and after < before

    return is_milder


def to_lower_rate(model: RuleSet) -> Move:
    event = event_of(model)

    def is_lower(start: Rule, end: Rule) -> bool:
        if event is None or not start.probabilities or not end.probabilities:
            return False
        return end.probabilities[event] < start.probabilities[event]

    return is_lower


def wrong_moves(model: RuleSet) -> list[Move]:
    """What a change that is meant to raise the risk may not do."""
    return [to_lower_rate(model), to_milder_outcome(model)]


def by_leaving_blank(model: RuleSet, name: str) -> dict[str, Row]:
    """The rules that a row can leave by a suspect move, each with such a row, after the change."""
    regions, is_suspect = Regions(model.policy("Checking")), suspect_moves(model)
    derived = [own for own, formula in model.formulas.items() if name in columns_in(formula)]
    found: dict[str, Row] = {}
    by_outcome = {rule.then: rule for rule in model.rules}.values()
    for rule, box in _parts(model):
        tests = [box[own] for own in (name, *derived) if own in box]
        if all(test.missing for test in tests):
            continue
        if not any(is_suspect(model.rules[rule], other) for other in by_outcome):
            continue
        blank: dict[str, Condition] = {
            own: Ranges(own, (), False, True) for own in (name, *derived)
        }
        blank |= {test.column: with_missing(test & ~test, True) for test in tests}
        given = {test.column: with_missing(test, False) for test in tests if test.has_values}
        for end in regions.meeting({**box, **blank}):
            is_open = is_suspect(model.rules[rule], model.rules[end[0]])
            if is_open and (row := _confirmed(model, regions, (rule, given), end)) is not None:
                found.setdefault(model.rules[rule].id, row)
                break
    return found


def against_direction(model: RuleSet, direction: Direction) -> dict[str, Row]:
    """The same, for a change that is meant to raise the risk, and lowers the outcome or rate."""
    found = dict(_against(model, direction, to_milder_outcome(model)))
    if model.has_probabilities:  # an override leaves the rate to the rules beneath it
        found = dict(_against(model.estimator, direction, to_lower_rate(model))) | found
    return {rule.id: found[rule.id] for rule in model.rules if rule.id in found}


def _parts(model: RuleSet) -> Iterator[Part]:
    return ((rule, box) for rule, boxes in enumerate(model.alternatives()) for box in boxes)


def _against(model: RuleSet, direction: Direction, is_wrong: Move) -> Iterator[tuple[str, Row]]:
    regions, name = Regions(model.policy("Checking")), direction.column.name
    for rule, box in _parts(model):
        for end in regions.meeting({**box, name: direction.riskier(box.get(name))}):
            if is_wrong(model.rules[rule], model.rules[end[0]]):
                rows = _in_order(model, regions, direction, (rule, box), end)
                if (row := next((row for row in rows if row is not None), None)) is not None:
                    yield model.rules[rule].id, row
                    break


def _in_order(
    model: RuleSet, regions: Regions, direction: Direction, start: Part, end: Part
) -> Iterator[Row | None]:
    """Listed rules may take some of a column's values, so each part of them is tried in turn."""
    name = direction.column.name
    rest = _without(end[1], {name: None})
    listed = [box for box in regions.before(max(start[0], end[0])) if meets(rest, box)]
    steps = direction.steps(box[name] for box in (start[1], end[1], *listed) if name in box)
    for place, step in enumerate(steps):
        if meets(start[1], {name: step}):
            for later in filter(lambda later: later & end[1][name], steps[place + 1 :]):
                moved = end[0], {**end[1], name: later}
                yield _confirmed(model, regions, (start[0], {name: step}), moved)


def _confirmed(model: RuleSet, regions: Regions, start: Part, end: Part) -> Row | None:
    """A row that reaches the second rule and, with the values of the first part, the first."""
    values = witness(start[1], [], model.columns)
    if values is None:
        return None
    earlier = [
        _without(box, values)
        for box in regions.before(start[0])
        if all(value in box[name] for name, value in values.items() if name in box)
    ]
    return witness(end[1], earlier + regions.before(end[0]), model.columns)


def _without(box: Box, names: Mapping[str, Any]) -> Box:
    return {name: test for name, test in box.items() if name not in names}
