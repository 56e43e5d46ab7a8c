"""The grouped queries that add up a table's rows for the grower."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from msgspec.structs import replace as changed

from treecompile.emit.sql.dialect import Dialect
from treecompile.emit.sql.literals import Literals
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition, Ranges, union
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts
from treecompile.ir.schema import Column, Target
from treecompile.learn.arrays import Stats
from treecompile.learn.counts.cells import CellSums, Route, table_changed
from treecompile.learn.features import EncodedFeature
from treecompile.remote.grow.coding import Coding
from treecompile.remote.grow.layout import layout_of
from treecompile.remote.idioms import idioms_of, stacked
from treecompile.remote.selection import Selection
from treecompile.remote.values import NONE_MET, giving, prediction, target_value


@dataclass(frozen=True, eq=False)
class Census:
    target: Target
    columns: dict[str, Column]  # every one that the SQL here names
    weight: str  # SQL for a row's, or nothing if each is 1
    numbers: dict[str, str]  # SQL for the numbers that the codings name, by those names
    codings: Sequence[Coding]

    @cached_property
    def places(self) -> list[range]:
        """For each coding, the places of its cells among all the cells."""
        ends = accumulate((len(coding.cells) for coding in self.codings), initial=0)
        return [range(*pair) for pair in pairwise(ends)]

    def places_of(self, feature: EncodedFeature) -> range:
        return self.places[self._names.index(feature.column.name)]

    @cached_property
    def _cells(self) -> Floats:
        return np.concatenate([coding.cells for coding in self.codings]).astype(np.float64)

    @cached_property
    def _names(self) -> list[str]:
        return [coding.feature.column.name for coding in self.codings]

    def totals(
        self, rows: Selection, groups: Sequence[str], shape: tuple[int, ...], centre: float
    ) -> tuple[Counts, Stats]:
        """The rows of each class, and the stats. Each of `groups` is SQL for an index of those."""
        sql, names = rows.literals, [f"group{at}_" for at in range(len(groups))]
        selected = _named(dict(zip(names, groups, strict=True)) | self._outcome(sql))
        source = f"(SELECT {', '.join(selected)} FROM {self._source(rows)} rows_)"
        keys = ", ".join([*names, "label_"])
        sums = self._sums(f"(y_ - {sql.double(centre)})", sql)
        found = rows.numbers(f"SELECT {keys}, {sums} FROM {source} rows_ GROUP BY {keys}")
        places, classes = found[:, : len(groups) + 1].T.astype(np.intp), len(self.target.classes)
        if (places < 0).any():
            raise table_changed()
        counts = np.zeros((*shape, classes or 1), np.int64)
        stats = np.zeros((*counts.shape, 1 if classes else 3))
        counts[*places], stats[*places] = found[:, len(places)], self._sums_in(found)
        return counts, stats.reshape(*shape, classes or 3)

    @contextmanager
    def kept(self, rows: Selection) -> Iterator[None]:
        """While many levels are counted, an engine that can do so keeps the rows' cells."""
        with rows.remote.database.driver.reusing(self._coded(rows)):
            yield

    def cell_sums(
        self, rows: Selection, routes: Sequence[Route], centres: Sequence[float]
    ) -> list[CellSums]:
        """For each node. One query groups the rows by a key of their node, class and cell."""
        sql, classes = rows.literals, len(self.target.classes) or 1
        stride = int(self._cells[-1]) + 1
        idioms, layout = idioms_of(sql), layout_of(self.codings, sql)
        node, centre = self._routed(routes, centres, layout.cells, sql)
        carried = {
            "base_": f"({idioms.as_integer.format('node_')} * {classes} + label_) * {stride}"
        }
        if self.weight:
            carried["weight_"] = "w_"
        if not self.target.classes:
            carried["error_"] = f"y_ - {centre}"
        routed = f"SELECT coded_.*, {node} AS node_ FROM ({self._coded(rows)}) coded_"
        selected = ", ".join([*layout.columns, *_named(carried)])
        counted = f"(SELECT {selected} FROM ({routed}) routed_ WHERE node_ <> {NONE_MET})"
        found = rows.numbers(
            f"SELECT base_ + value_, {self._sums('error_', sql, 'weight_')} FROM "
            f"{stacked(counted, layout.cells, [*carried], sql)} stacked_ GROUP BY base_ + value_"
        )
        group, cell = np.divmod(found[:, 0].astype(np.int64), stride)
        nodes, label = np.divmod(group, classes)
        place = np.searchsorted(self._cells, cell)
        if (self._cells[place] != cell).any() or (group < 0).any():
            raise table_changed()
        order = np.lexsort((label, place, nodes))
        parts = np.split(order, np.searchsorted(nodes[order], range(1, len(routes))))
        counts, sums = found[:, 1].astype(np.int64), self._sums_in(found)
        return [
            CellSums(place[own], label[own], counts[own], sums[own], mean)
            for own, mean in zip(parts, centres, strict=True)
        ]

    def _sums_in(self, found: Floats) -> Floats:
        """Of a query's result: the weight and, for a numeric target, the sums of y and y²."""
        return found[:, -1:] if self.target.classes else found[:, -3:]

    def _sums(self, error: str, sql: Literals, weight: str = "w_") -> str:
        """The rows, their weight unless that is the same, and the sums of a numeric target."""
        factors = [weight] if self.weight else []
        terms = [factors] if self.weight else []
        if not self.target.classes:
            terms += [[*factors, error], [*factors, error, error]]
        return ", ".join([sql.dialect.count, *(f"SUM({' * '.join(term)})" for term in terms)])

    def _outcome(self, sql: Literals) -> dict[str, str]:
        value = target_value(self.target, sql)
        own = {"label_": value} if self.target.classes else {"label_": "0", "y_": value}
        return own | {"w_": self.weight} if self.weight else own

    def _source(self, rows: Selection) -> str:
        stored = [column for column in self.columns.values() if not column.formula]
        return rows.sql([*stored, self.target.as_column()])

    def _coded(self, rows: Selection) -> str:
        """Each row's outcome, and its cell in each column."""
        sql = rows.literals
        numbers = ", ".join(["rows_.*", *_named(self.numbers)])
        source = f"(SELECT {numbers} FROM {self._source(rows)} rows_)"
        selected = _named(self._outcome(sql) | layout_of(self.codings, sql).columns)
        return f"SELECT {', '.join(selected)} FROM {source} rows_"

    def _routed(
        self, routes: Sequence[Route], centres: Sequence[float], cells: list[str], sql: Literals
    ) -> tuple[str, str]:
        """SQL for the index of a row's route or else NONE_MET, and for that route's centre."""
        index = {route: at for at, route in enumerate(routes)}
        onwards: dict[Route, dict[Ranges, Route]] = {}
        for route in routes:
            for depth, test in enumerate(route):
                onwards.setdefault(route[:depth], {})[self._on_cells(test)] = route[: depth + 1]

        def branches(start: Route | None) -> list[tuple[Condition, Route | None]]:
            if start is None or start not in onwards:
                return []
            others = ~union([*onwards[start]])
            return [*onwards[start].items(), *([(others, None)] if others else [])]

        root: Route | None = ()
        tree, leaves = build_tree(root, branches)
        places = [NONE_MET if leaf is None else index[leaf] for leaf in leaves]
        columns = {name: Column(name, "number") for name in self._names}
        # Cells are plain whole numbers, so their tests need no guard.
        plain = replace(sql.dialect, nan="absent", keeps_text=False, opaque="{}", from_decimal="{}")
        bare = _OnCells(plain, dict(zip(self._names, cells, strict=True)))
        node = prediction(giving(columns, (), tree, places), bare)
        if self.target.classes:
            return node, ""
        return node, prediction(
            giving(columns, (), tree, [centres[at] + 0.0 for at in places]), bare
        )

    def _on_cells(self, test: Ranges) -> Ranges:
        cuts = tuple(float(self._cells[int(place)]) for place in test.cuts)
        return changed(test, cuts=cuts)


def _named(values: dict[str, str]) -> list[str]:
    return [f"{value} AS {name}" for name, value in values.items()]


class _OnCells(Literals):
    """Writes the SQL for a column's cell where its name would stand."""

    def __init__(self, dialect: Dialect, cells: dict[str, str]) -> None:
        super().__init__(dialect)
        self.cells = cells

    def name(self, name: str) -> str:
        return self.cells[name]
