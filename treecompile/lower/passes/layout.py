"""Laying a decision out as a flat list of steps, and the passes that rearrange those.

Of a split's branches one continues the block and the others nest, so code stays shallow however
deep the tree.
"""

from functools import cache

from msgspec.structs import replace as changed

from treecompile.ir.bodies import Listed
from treecompile.ir.conditions import Categories, with_missing
from treecompile.ir.simplify import Branch, Shape
from treecompile.lower.program import (
    Decision,
    Expression,
    Predicate,
    Program,
    Step,
    Steps,
    all_of,
    any_of,
)

_SLACK = 8  # levels of nesting that may be spent on leaving the missing value untested


def lay_out(program: Program) -> Program:
    once = cache(tree_steps)
    return program.with_decisions(
        lambda each: changed(each, steps=_listed_steps(each.listed) + once(each.shape))
    )


def _listed_steps(listed: Listed) -> Steps:
    return tuple(
        Step(0, any_of([all_of([*map(Predicate, box.values())]) for box in boxes]), rule)
        for rule, boxes in enumerate(listed)
    )


def tree_steps(shape: Shape) -> Steps:
    """A missing value fails every plain test, so the branch that takes it is best left untested."""
    splits, leaves, shared = shape.splits, shape.leaves, shape.shared
    nesting = dict.fromkeys(leaves, 0)  # the least that each subtree needs
    for node, branches in reversed(splits.items()):
        *_, second, deepest = sorted([nesting[branch.node] for branch in branches])
        nesting[node] = max(deepest, second + 1)
    limit = max(nesting[shape.root], _SLACK)

    def untested(branches: list[Branch], depth: int, present: frozenset[str]) -> Branch:
        deepest = max(branches, key=lambda branch: nesting[branch.node])
        if depth + nesting[deepest.node] >= limit:
            return deepest
        return max(branches, key=lambda branch: (_gain(branch, present), nesting[branch.node]))

    steps: list[Step] = []
    pending: list[Step | tuple[int, int, frozenset[str], bool]]
    pending = [(shape.root, 0, frozenset(), False)]
    while pending:
        item = pending.pop()
        if isinstance(item, Step):
            steps.append(item)
            continue
        node, depth, present, is_shared = item  # `present` are the columns known not to be missing
        is_shared = is_shared or node in shared
        if node in leaves:
            steps.append(Step(depth, None, leaves[node], is_shared))
            continue
        last = untested(splits[node], depth, present)
        is_present, known = last.when.column in present, present | {last.when.column}
        pending.append((last.node, depth, present if last.when.missing else known, is_shared))
        for branch in reversed(splits[node]):
            if branch is last:
                continue
            edge, child = branch.when, branch.node
            predicate = (
                Predicate(with_missing(edge, False), True) if is_present else Predicate(edge)
            )
            if child in leaves:
                pending.append(Step(depth, predicate, leaves[child], is_shared or child in shared))
            else:
                pending.append((child, depth + 1, present if edge.missing else known, is_shared))
                pending.append(Step(depth, predicate, None))
    return tuple(steps)


def _gain(branch: Branch, present: frozenset[str]) -> tuple[bool, bool]:
    """How much a branch gains from having no test of its own."""
    edge = branch.when
    is_open_ended = isinstance(edge, Categories) and edge.all_but
    return edge.missing and edge.column not in present, is_open_ended


def join_arms(program: Program) -> Program:
    """Neighbouring tests with one result become one test, as linters ask."""

    def joined(decision: Decision) -> Decision:
        results, steps = decision.results, [decision.steps[0]]
        for step in decision.steps[1:]:
            last = steps[-1]
            if (
                last.when is not None
                and step.when is not None
                and last.result is not None
                and step.result is not None
                and results[last.result] == results[step.result]
            ):
                steps[-1] = Step(step.depth, any_of([last.when, step.when]), step.result, True)
            else:
                steps.append(step)
        return changed(decision, steps=tuple(steps))

    return program.with_decisions(joined)


def limit_nesting(program: Program) -> Program:
    """The steps of a block that is too deep take the test that would have opened it."""
    deepest = program.backend.most_nesting - 1

    def flattened(steps: Steps) -> Steps:
        flat, opened = [], list[Expression]()
        for step in steps:
            if step.depth < deepest or (step.depth == deepest and step.result is not None):
                flat.append(step)
                continue
            opened[step.depth - deepest :] = [] if step.when is None else [step.when]
            if step.result is not None:
                flat.append(changed(step, depth=deepest, when=all_of(opened)))
        return tuple(flat)

    return program.with_steps(flattened)
