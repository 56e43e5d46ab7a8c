"""A box is a conjunction: at most one condition for each column, all of which must hold."""

from collections.abc import Iterable, Mapping, Sequence

from treecompile.ir.conditions import Condition

Box = Mapping[str, Condition]


def narrowed(box: Box, conditions: Iterable[Condition]) -> Box:
    result = dict(box)
    for condition in conditions:
        known = result.get(condition.column)
        result[condition.column] = condition if known is None else known & condition
    return result


def is_empty(box: Box) -> bool:
    return not all(box.values())


def part_outside(box: Box, others: Sequence[Box]) -> Box | None:
    """Some part of `box` that none of `others` touches, or None if they cover it."""
    pending = [] if is_empty(box) else [(box, others)]
    while pending:
        part, candidates = pending.pop()
        touching = [other for other in candidates if meets(part, other)]
        if not touching:
            return part
        widest = min(touching, key=len)
        rest = [other for other in touching if other is not widest]
        for condition in widest.values():
            outside = narrowed(part, [~condition])
            if outside[condition.column]:
                pending.append((outside, rest))
            part = narrowed(part, [condition])
    return None


def meets(box: Box, other: Box) -> bool:
    return all(test & box[name] if name in box else test for name, test in other.items())
