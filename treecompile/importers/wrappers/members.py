"""Putting together the models that a wrapper holds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.importers.foreign import Foreign, ForeignTree, refuse
from treecompile.importers.pipelines import Matrix
from treecompile.ir.head import Floats, Head, Part

Read = Callable[[Any, Matrix], Foreign]


def as_sum(foreign: Foreign) -> Foreign:
    """A lone tree becomes a sum of one."""
    if foreign.base is not None:
        return foreign
    return replace(foreign, base=[0.0] * foreign.trees[0].values.shape[1], evidence=None)


def base_of(foreign: Foreign) -> Floats:
    return np.array(as_sum(foreign).base, np.float64)


def with_values(foreign: Foreign, change: Callable[[Floats], Floats]) -> Foreign:
    return replace(foreign, trees=[t._replace(values=change(t.values)) for t in foreign.trees])


def with_own_classes(foreign: Foreign, model: Any) -> Foreign:
    classes = model.classes_.tolist() if foreign.classes else ()
    return replace(foreign, classes=classes, knows_labels=True)


def is_linear(head: Head) -> bool:
    return head.link == "identity" and not head.parts


def on_line(foreign: Foreign, slope: float, offset: float) -> Foreign:
    """For a linear head: its scores times `slope`, plus `offset`, are the new model's sums."""
    factor = foreign.head.scores(slope)
    base = (factor * base_of(foreign) + offset).tolist()
    return replace(with_values(foreign, lambda values: factor * values), base=base, head=Head())


def as_part(foreign: Foreign, wrapper: str) -> Part:
    """What its head does to its sums, short of choosing a class."""
    head = foreign.head
    if len(head.parts) > 1:
        raise refuse(f"{wrapper} of {foreign.library}, which is itself an average of models,")
    if head.parts:
        return head.parts[0]
    return Part(len(base_of(foreign)), head.link, head.scale, head.divisor)


def added(members: Sequence[Foreign], head: Head) -> Foreign:
    """One model, in which the members add to the same scores."""
    trees = [tree for member in members for tree in member.trees]
    return _joined(members, trees, np.sum([*map(base_of, members)], 0), head)


def margins(foreign: Foreign) -> Foreign:
    """The model whose scores are its decision_function."""
    if not foreign.members:
        return replace(foreign, head=foreign.margin)
    scaled = [on_line(margins(member), 1, 0) for member in foreign.members]
    mean = added(scaled, Head(divisor=float(len(scaled))))
    return replace(foreign, trees=mean.trees, base=mean.base, head=mean.head, members=())


def side_by_side(members: Sequence[Foreign], parts: Sequence[Part]) -> Foreign:
    """One model, in which each member has scores of its own."""
    trees: list[ForeignTree] = []
    base: list[float] = []
    for member in members:
        trees += [tree._replace(first_score=tree.first_score + len(base)) for tree in member.trees]
        base += base_of(member).tolist()
    return _joined(members, trees, np.array(base), Head(parts=tuple(parts)))


def _joined(
    members: Sequence[Foreign], trees: list[ForeignTree], base: Floats, head: Head
) -> Foreign:
    categories: dict[str, list[Any]] = {}
    for member in members:
        for name, levels in member.categories.items():
            categories[name] = [*dict.fromkeys([*categories.get(name, ()), *levels])]
    return Foreign(
        " and ".join(dict.fromkeys(member.library for member in members)),
        [feature for member in members for feature in member.features],
        trees,
        members[0].classes,
        base.tolist(),
        head,
        knows_labels=any(member.knows_labels for member in members),
        tolerance=max(member.tolerance for member in members),
        categories={**categories},
    )
