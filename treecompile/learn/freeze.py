"""From a grown tree to the IR: its final thresholds, its conditions and its rules."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition, Ranges, union, with_missing
from treecompile.ir.schema import Label, Target
from treecompile.ir.special import together
from treecompile.ir.spelling import one_of
from treecompile.ir.tree import Tree
from treecompile.learn.arrays import Floats, Stats
from treecompile.learn.features import EncodedFeature
from treecompile.learn.grow import Grower
from treecompile.learn.grown import Grown
from treecompile.learn.outline import Outline
from treecompile.learn.search.criteria import C45_TIE
from treecompile.learn.thresholds import date_cut, short_cut, width_cut


def with_final_cuts(grown: Grown, grower: Grower) -> Grown:
    """Replace the midpoints by the numbers that the rules will show. No training row moves."""
    features, options = grower.sample.features, grower.options

    @cache
    def seen(column: int) -> Floats:
        return np.unique(features[column].values).astype(np.float64)

    def cut(column: int, pieces: range, piece: int) -> float:
        feature, low, high = features[column], float(grown.high[piece]), float(grown.low[piece + 1])
        if (edges := grower.edges.get(column)) is not None:
            inside = edges[(low <= edges) & (edges < high)]
            return float(inside[(len(inside) - 1) // 2])
        if feature.column.kind == "date":
            return date_cut(low, high)
        if options.binning == "width":
            extent = grown.low[pieces[0]], grown.high[pieces[-1]]
            return width_cut(low, high, feature.is_whole, extent, grower.sample.bins(feature))
        if options.is_c45 and not options.bins:  # J48's: the greatest value up to the midpoint
            reach = min(low / 2 + high / 2 + C45_TIE, np.nextafter(high, low))
            return float(seen(column)[np.searchsorted(seen(column), reach, "right") - 1])
        return short_cut(low, high, feature.is_whole)

    limit = grown.limit.copy()
    for node in grown.splits():
        column = grown.column[node]
        if features[column].scale == "numeric":
            pieces = _pieces_of_numbers(grown, node, features[column])
            for piece in pieces[:-1]:
                limit[piece] = cut(column, pieces, piece)
    return grown._replace(limit=limit)


def shape_of(grown: Grown, sample: Outline) -> tuple[Tree, list[int]]:
    """The tree of conditions, and the node that each of its leaves is."""

    def branches_of(node: int) -> list[tuple[Condition, int]]:
        if not (children := grown.children(node)):
            return []
        return list(zip(conditions_of(grown, node, sample), children, strict=True))

    return build_tree(0, branches_of)


def freeze(grown: Grown, sample: Outline) -> Policy:
    has_cases = grown.weights() > (C45_TIE if sample.options.is_c45 else 0)
    (tree, leaves), parents, rules = shape_of(grown, sample), grown.parents(), []
    for number, leaf in enumerate(leaves, 1):
        node = leaf  # or the nearest above it that has cases
        while node and not has_cases[node]:
            node = parents[node]
        mean = float(grown.mean[node])
        rules.append(leaf_rule(f"R{number}", grown.stats[node], mean, sample.target))
    return Policy((), tree, tuple(rules))


def leaf_rule(name: str, stats: Stats, mean: float, target: Target) -> Rule:
    if not target.classes:
        return Rule(name, mean + 0.0)
    weights = stats.tolist()
    total, top = sum(weights), max(weights)
    winner = next(index for index, weight in enumerate(weights) if weight >= top - 1e-12 * total)
    return Rule(name, target.classes[winner], tuple(weight / total for weight in weights))


def _pieces(grown: Grown, node: int) -> range:
    return range(grown.first_piece[node], grown.first_piece[node] + grown.pieces[node])


def _pieces_of_numbers(grown: Grown, node: int, feature: EncodedFeature) -> range:
    """Those of the special codes come after them."""
    return _pieces(grown, node)[: grown.pieces[node] - len(feature.column.special)]


def conditions_of(grown: Grown, node: int, sample: Outline) -> list[Condition]:
    feature = sample.features[grown.column[node]]
    conditions: Sequence[Condition]
    if feature.scale == "numeric":
        conditions = _ranges(feature, grown, node)
    else:
        lists = [one_of(feature.column, levels) for levels in _members(feature, grown, node)]
        unseen = grown.unseen[node]
        lists[unseen] = ~union(lists[:unseen] + lists[unseen + 1 :])
        conditions = lists
    return [with_missing(c, bool(at == grown.missing[node])) for at, c in enumerate(conditions)]


def _ranges(feature: EncodedFeature, grown: Grown, node: int) -> list[Ranges]:
    column, pieces = feature.column, _pieces_of_numbers(grown, node, feature)
    cuts = [None, *grown.limit[pieces[:-1]].tolist(), None]
    ranges = [Ranges(column.name, (), False)] * grown.branches[node]  # one may take no number
    for at, piece in enumerate(pieces):
        ranges[grown.branch[piece]] = Ranges.span(column.name, cuts[at], cuts[at + 1])
    routes = dict(zip(column.special, grown.branch[pieces.stop :], strict=False))
    return [
        together(numbers, [code for code in routes if routes[code] == branch], column)
        for branch, numbers in enumerate(ranges)
    ]


def _members(feature: EncodedFeature, grown: Grown, node: int) -> list[list[Label]]:
    limits, branch = grown.limit[_pieces(grown, node)], grown.branch[_pieces(grown, node)]
    members: list[list[Label]] = [[] for _ in range(grown.branches[node])]
    if feature.scale == "nominal":
        codes = [int(limit) for limit in limits]
    else:
        codes = list(range(len(feature.levels)))
        branch = branch[np.searchsorted(limits[:-1], codes)]
    for code, side in zip(codes, branch.tolist(), strict=True):
        members[side].append(feature.levels[code])
    return members
