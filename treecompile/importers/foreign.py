"""What each library's reader makes: binary trees over features. This turns them into the IR."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from treecompile.data.table import Cells
from treecompile.errors import TreecompileError
from treecompile.importers.features import Feature
from treecompile.ir.bodies import Ensemble, Policy, Rule
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition
from treecompile.ir.head import Floats, Head
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Column, Label, Target
from treecompile.ir.spelling import one_of
from treecompile.ir.tree import Tree

Hints = Mapping[str, Cells]  # the user's data, where there is any


class ForeignSplit(NamedTuple):
    feature: Feature
    condition: Condition  # on the feature's values, for the left child
    left: int
    right: int


class ForeignTree(NamedTuple):
    split: Callable[[int], ForeignSplit | None]  # for a node; None at a leaf. The root is node 0.
    values: Floats  # nodes x scores
    sizes: Floats  # for each node, the training rows or their weight. Zeros if none were saved.
    first_score: int = 0
    weights: Floats | None = None  # for each node, if its value is a mean by other than `sizes`

    def with_usable_sizes(self) -> "ForeignTree":
        """No prediction rests on the sizes, so a file that lacks them is still read."""
        sizes, nodes = self.sizes, len(self.values)
        is_usable = sizes.shape == (nodes,) and (np.isfinite(sizes) & (sizes >= 0)).all()
        return self if is_usable else self._replace(sizes=np.zeros(nodes))

    def nodes(self) -> Iterator[tuple[int, ForeignSplit | None]]:
        """In preorder, as the rules are. Only for a tree that `assemble` has accepted."""
        pending = [0]
        while pending:
            node = pending.pop()
            split = self.split(node)
            yield node, split
            if split:
                pending += [split.right, split.left]


@dataclass
class Foreign:
    library: str
    features: Sequence[Feature]
    trees: Sequence[ForeignTree]
    classes: Sequence[Label] = ()
    base: Sequence[float] | None = None  # None for a lone tree, whose leaves are rules
    head: Head = field(default_factory=Head)
    knows_labels: bool = True  # else the classes are just 0, 1 and so on
    tolerance: float = 1e-12  # of its scores, relative plus absolute
    categories: dict[str, Sequence[Any]] = field(default_factory=dict)  # as pandas must give them
    evidence: Callable[[list[int]], Evidence] | None = None  # of a lone tree, from its leaves
    margin: Head = field(default_factory=Head)  # makes its decision_function of its sums
    members: Sequence["Foreign"] = ()  # if its decision_function is the mean of theirs
    notes: dict[str, Any] = field(default_factory=dict)  # for the `origin`


def refuse(what: str, remedy: str = "") -> TreecompileError:
    return TreecompileError(f"Cannot compile {what} exactly. {remedy}".rstrip())


def assemble(foreign: Foreign, names: Sequence[str], target: str, hints: Hints) -> RuleSet:
    columns = {name: Column(name, "number") for name in names}
    for feature in foreign.features:
        if feature.levels:  # the members of an average may each have seen only some
            levels = tuple(dict.fromkeys([*columns[feature.column].levels, *feature.levels]))
            levels = () if feature.kind == "boolean" else levels
            columns[feature.column] = Column(feature.column, feature.kind, levels)
    for name in columns.keys() & hints.keys():
        column, cells = columns[name], hints[name]
        kind = "boolean" if (column.kind, cells.kind) == ("number", "boolean") else column.kind
        levels = () if kind == "boolean" else column.levels
        columns[name] = Column(name, kind, levels, blanks=cells.blank_share)

    shapes, leaves = zip(*(_shape(tree, columns) for tree in foreign.trees), strict=True)
    values = tuple(tree.values[own] + 0.0 for tree, own in zip(foreign.trees, leaves, strict=True))
    head = foreign.head
    settings = [*(foreign.base or ()), head.divisor, head.scale, head.cut]
    if not all(np.isfinite(numbers).all() for numbers in (*values, settings)):
        raise refuse("a model whose leaves or start are not finite numbers")
    goal = Target(target, tuple(foreign.classes))
    origin = {"method": "imported", "from": foreign.library, **foreign.notes}
    if foreign.base is None:
        rules = tuple(_rule(f"R{n}", row, goal, head) for n, row in enumerate(values[0], 1))
        evidence = {"development": foreign.evidence(leaves[0])} if foreign.evidence else {}
        return RuleSet(goal, columns, Policy((), shapes[0], rules), evidence, origin)
    first_score = tuple(tree.first_score for tree in foreign.trees)
    scores = len(foreign.base)
    fits = head.fits(scores, len(goal.classes)) and head.scale > 0
    if not fits or not all(isinstance(at, int) and 0 <= at < scores for at in first_score):
        raise ValueError("its classes, scores and objective do not fit together")
    base = tuple(float(start) + 0.0 for start in foreign.base)
    ensemble = Ensemble(shapes, values, first_score, base, head, _weights(foreign.trees, leaves))
    return RuleSet(goal, columns, ensemble, {}, origin)


def _weights(trees: Sequence[ForeignTree], leaves: Sequence[list[int]]) -> tuple[Floats, ...]:
    weights = tuple(
        np.asarray(tree.sizes if tree.weights is None else tree.weights, np.float64)[own]
        for tree, own in zip(trees, leaves, strict=True)
    )
    return weights if all(own.any() for own in weights) else ()


def _rule(name: str, values: Floats, target: Target, head: Head) -> Rule:
    if not target.classes:
        return Rule(name, values.item(0))
    return Rule(name, target.classes[head.likeliest(values)], tuple(values.tolist()))


def _shape(tree: ForeignTree, columns: Mapping[str, Column]) -> tuple[Tree, list[int]]:
    """The tree in preorder, and its leaves' own numbers. Deleted nodes are never reached."""
    unvisited = set(range(len(tree.values)))

    def branches(node: int) -> list[tuple[Condition, int]]:
        if node not in unvisited:
            raise ValueError(f"node {node} of a tree is absent, or has two parents")
        unvisited.remove(node)
        split = tree.split(node)
        if split is None:
            return []
        left = split.feature.pull(split.condition)
        column = columns[left.column]
        if column.kind == "boolean":
            left = one_of(column, [flag for flag in (False, True) if flag in left], left.missing)
        return [(left, split.left), (~left, split.right)]

    return build_tree(0, branches)
