"""A shorter list with the same outcomes.

Finding the very shortest is intractable, so this does as logic minimisers do: widen each rule
while it meets no other outcome, and drop the rules that the others cover.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from treecompile.errors import TreecompileError
from treecompile.ir.boxes import Box, is_empty, part_outside
from treecompile.ir.conditions import Ranges
from treecompile.ir.model import RuleSet
from treecompile.ir.regions import Regions
from treecompile.ir.schema import Label

MOST_RULES = 1_000


class Merged(NamedTuple):
    """The first that matches wins, and the last matches every row."""

    when: tuple[Box, ...]
    then: Label | None
    covers: list[str]


def merged(model: RuleSet) -> list[Merged]:
    policy = model.policy("Merging")
    if model.rule_count > MOST_RULES:
        raise TreecompileError(f"At most {MOST_RULES:,} rules can be merged.")
    regions, rules, first = Regions(policy), policy.rules, len(policy.listed)
    leaves = dict(enumerate(policy.tree.boxes(), first))
    listed = zip(policy.listed, rules, strict=False)
    result = [Merged(boxes, rule.then, [rule.id]) for boxes, rule in listed]
    last, *others = (then for then, _ in Counter(rule.then for rule in rules[first:]).most_common())
    taken: set[Label | None] = set()  # an earlier outcome's rows cannot reach a later rule

    def fits(box: Box) -> bool:
        return all(rules[rule].then in taken for rule, _ in regions.leaves_meeting(box))

    for then in reversed(others):
        taken.add(then)
        own = [box for at, box in leaves.items() if rules[at].then == then and not is_empty(box)]
        boxes: list[Box] = []
        for box in own:
            if part_outside(box, boxes) is not None:
                for other in own:
                    if fits(joined := _hull(box, other)):
                        box = joined
                while (wider := next(filter(fits, _loosened(box)), None)) is not None:
                    box = wider
                boxes.append(box)
        for box in boxes[::-1]:
            rest = [other for other in boxes if other is not box]
            if all(part_outside(leaf, rest) is None for leaf in own):
                boxes = rest
        for box in boxes:
            met = [rules[rule] for rule, _ in regions.leaves_meeting(box)]
            result.append(Merged((box,), then, [rule.id for rule in met if rule.then == then]))
    return [*result, Merged(({},), last, [rule.id for rule in rules[first:] if rule.then == last])]


def _hull(a: Box, b: Box) -> Box:
    return {name: both for name in a if name in b and ~(both := a[name] | b[name])}


def _loosened(box: Box) -> Iterator[Box]:
    """The box without one of its conditions, or one bound of an interval."""
    for name, test in box.items():
        yield {other: own for other, own in box.items() if other != name}
        if isinstance(test, Ranges) and len(test.cuts) == 2 and not test.lowest:
            yield {**box, name: Ranges.span(name, test.cuts[0], None, test.missing)}
            yield {**box, name: Ranges.span(name, None, test.cuts[1], test.missing)}
