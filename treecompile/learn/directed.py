"""Giving each feature the direction that it must keep, or saying why it cannot have one."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError, some
from treecompile.ir.schema import Target
from treecompile.keywords import Way
from treecompile.learn.features import EncodedFeature
from treecompile.rules.directions import directions_of
from treecompile.rules.measure import MOST_LEVELS_KEPT


def with_directions(
    features: list[EncodedFeature],
    ways: Mapping[str, Way],
    target: Target,
    has_negatives: Callable[[EncodedFeature], bool],
) -> list[EncodedFeature]:
    if not ways:
        return features
    if target.classes and target.event is None:
        raise TreecompileError(
            f"A direction is that of the event's rate, so name the event: {some(target.classes)}."
        )
    by_name = {feature.column.name: feature for feature in features}
    for name, way in ways.items():
        if name not in by_name:
            raise TreecompileError(f"{name!r} is not among the inputs, so it takes no direction.")
        by_name[name] = _directed(by_name[name], way)
    found = directions_of({name: each.column for name, each in by_name.items()}, by_name)
    if found.unclear:
        source, derived = found.unclear[0]
        raise TreecompileError(
            f"No rule on {derived!r} could keep the direction of {source!r} with the others: its "
            "formula can move either way. Give the direction to only one of the two."
        )
    for name in found.not_negative:
        if has_negatives(by_name[name]):
            raise TreecompileError(
                f"A formula keeps the directions only while {name!r} is not negative, and in some "
                "rows it is. Declare those values special, or give a direction only to the "
                "derived column."
            )
    return [replace(each, direction=found.by_column.get(name)) for name, each in by_name.items()]


def _directed(feature: EncodedFeature, way: Way) -> EncodedFeature:
    column = changed(feature.column, direction=way)
    if column.kind == "boolean":
        return replace(feature, column=column, scale="ordinal")
    is_ranked_text = column.kind == "text" and feature.scale == "ordinal"
    if feature.scale != "numeric" and not (
        is_ranked_text and len(column.levels) <= MOST_LEVELS_KEPT
    ):
        raise TreecompileError(
            f"{column.name!r} holds categories, so it takes no direction. Text takes one if it is "
            f"ordinal, with up to {MOST_LEVELS_KEPT} levels."
        )
    return replace(feature, column=column)
