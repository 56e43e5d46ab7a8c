"""The grower and its rows, for a table that stays in its database."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treecompile.errors import log
from treecompile.ir.conditions import Condition
from treecompile.learn.arrays import Floats, Stats
from treecompile.learn.counts.cells import CellSums, Route, summary_of
from treecompile.learn.counts.summed import SummedCounter
from treecompile.learn.features import EncodedFeature
from treecompile.learn.grow import Grower
from treecompile.learn.outline import Outline
from treecompile.learn.rowset import RowSet, Summary
from treecompile.remote.grow.census import Census
from treecompile.remote.selection import Selection
from treecompile.remote.values import first_met

_MOST_SUMS_KEPT = 2**20  # of nodes, which another tree on the same rows may ask for again


class EngineRows(RowSet):
    def __init__(
        self, census: Census, selection: Selection, centre: float, known: Summary | None = None
    ) -> None:
        """`centre` is near the mean of a numeric target. Sums about it lose few digits."""
        self.census, self.selection, self.centre, self._known = census, selection, centre, known
        self.classes = len(census.target.classes)
        self._nodes: dict[Route, CellSums] = {}
        self._parts: dict[tuple[Condition, ...], list[EngineRows]] = {}

    def _summarised(self) -> Summary:
        if self._known:
            return self._known
        if () in self._nodes:
            return self.root_sums().within(self.census.places[0]).summary(self.classes)
        rows, stats = self.census.totals(self.selection, [], (), self.centre)
        return summary_of(rows, stats, self.classes, self.centre)

    def divided(self, conditions: Sequence[Condition]) -> list["EngineRows"]:
        if (key := tuple(conditions)) not in self._parts:
            columns, parts = self.census.columns, []
            side = first_met(columns, conditions, self.selection.literals)
            found = self.census.totals(self.selection, [side], (len(conditions),), self.centre)
            for test, rows, stats in zip(conditions, *found, strict=True):
                known = summary_of(rows, stats, self.classes, self.centre)
                selection = self.selection.meeting(test, columns)
                parts.append(EngineRows(self.census, selection, known.mean, known))
            self._parts[key] = parts
        return self._parts[key]

    def by_value(self, feature: EncodedFeature) -> tuple[Floats, Stats]:
        places = self.census.places_of(feature)
        own = self.root_sums().within(places)
        met, group = np.unique(own.place, return_inverse=True)
        values = feature.values[met - places.start]
        if not self.classes:
            return values, own.about(self.summary.mean).sums
        stats = np.zeros((len(met), self.classes))
        stats[group, own.label] = own.sums[:, 0]
        return values, stats

    def root_sums(self) -> CellSums:
        return self.add_up([()], [self.centre])[0]

    def add_up(self, routes: Sequence[Route], centres: Sequence[float]) -> list[CellSums]:
        found = dict(self._nodes)
        if new := {r: mean for r, mean in zip(routes, centres, strict=True) if r not in found}:
            log.info("Counting level %d in %s", len(routes[0]) + 1, self.selection.remote.name)
            sums = self.census.cell_sums(self.selection, [*new], [*new.values()])
            found |= zip(new, sums, strict=True)
            if not self._nodes or sum(len(own.rows) for own in found.values()) < _MOST_SUMS_KEPT:
                self._nodes = found
        return [found[route] for route in routes]


@dataclass(frozen=True, eq=False)
class EngineSample(Outline):
    rows: EngineRows


class EngineGrower(Grower):
    sample: EngineSample

    def __init__(self, sample: EngineSample) -> None:
        edges = {each.feature.column.name: each.edges for each in sample.rows.census.codings}
        own = enumerate(edges[feature.column.name] for feature in sample.features)
        super().__init__(sample, sample.rows, {at: e for at, e in own if e is not None}, None)

    def counter(self, rows: RowSet) -> SummedCounter:
        assert isinstance(rows, EngineRows)
        features = self.sample.features
        places = [*map(rows.census.places_of, features)]
        return SummedCounter(features, places, self.sample.classes, rows.root_sums(), rows.add_up)
