"""The last step of training under `directions`: making the whole tree keep them."""

from functools import partial

from msgspec.structs import replace as changed

from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.learn.grow import Grower
from treecompile.learn.steer.draft import Guard, as_policy, drafted
from treecompile.learn.steer.reshape import Reshaper, route, rule_for
from treecompile.rules.loopholes import wrong_moves


def keeping_directions(policy: Policy, grower: Grower) -> Policy:
    """The policy itself, if it keeps them already."""
    sample = grower.sample
    directions = [feature.direction for feature in sample.features if feature.direction]
    if not directions:
        return policy
    root, model = drafted(policy), RuleSet(sample.target, {}, policy)
    guard = Guard(root, directions, wrong_moves(model))
    if not any(guard.breaches(root.leaves())):
        return policy
    root.rows = grower.rows
    route(root)
    smallest = max(1, min(leaf.rows.count for leaf in root.leaves()))
    grower = grower.with_min_leaf(sample.options.min_leaf or smallest)
    Reshaper(grower, guard, partial(rule_for, sample.target)).repair(root)
    for number, leaf in enumerate(root.leaves(), 1):
        leaf.rule = changed(leaf.rule, id=f"R{number}")
    return as_policy(root)
