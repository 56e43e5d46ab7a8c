"""Whether two models decide alike: a proof, a row on which they differ, and who moves."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box, narrowed, part_outside
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.ir.regions import Regions, witness
from treecompile.ir.schema import Column, Label
from treecompile.review.formulas import named_by_formula, rows_aimed_at
from treecompile.rules.effects import differs
from treecompile.rules.measure import read_all
from treecompile.score.probes import as_cells, probe_table
from treecompile.score.scorer import Scorer, scorer_for


@dataclass(frozen=True, eq=False)
class Difference:
    equivalent: bool | None  # None if it is neither proved nor refuted, as with sums or formulas
    example: dict[str, Label | None] | None = None  # a row on which they differ
    outcomes: tuple[Any, Any] | None = None  # the old and the new, for that row
    rows: int | None = None
    changed: pd.DataFrame | None = None  # the rows of the data that move, with `old` and `new`
    swaps: pd.DataFrame | None = None  # for each move, its rows and how they turned out

    def to_dict(self) -> dict[str, Any]:
        names = "equivalent", "example", "outcomes", "rows"
        result = {name: getattr(self, name) for name in names}
        if self.changed is None or self.swaps is None:
            return result
        return result | {"changed": len(self.changed), "swaps": self.swaps.to_dict("records")}


def diff(old: RuleSet, new: RuleSet, data: Any = None) -> Difference:
    columns = _shared_columns(old, new)
    scorers = scorer_for(old), scorer_for(new)
    if all(isinstance(model.body, Policy) for model in (old, new)) and _have_one_key(old, new):
        result = _of_policies(scorers, columns)
    elif old.fingerprint == new.fingerprint:
        result = Difference(True)
    else:
        result = _first_refuted(scorers, map(probe_table, (old, new)), columns)
    return result if data is None else _with_moves(result, scorers, data)


def _of_policies(scorers: tuple[Scorer, Scorer], columns: dict[str, Column]) -> Difference:
    """The proof takes each formula for a column of its own, though no row may give some values."""
    models = [scorer.model for scorer in scorers]
    old, new = named_by_formula(*map(on_keys, models))
    derived = {c.name: c for c in (*old.tested, *new.tested) if c.formula}
    tested = _shared_columns(old, new) | derived
    if (row := counterexample(old, new, tested)) is None:
        return Difference(True)
    if not derived:
        return _refuted(scorers, _as_table(row, columns))
    disputed = (part_outside(*each) for each in _disputes(old, new, tested))
    aimed = rows_aimed_at((box for box in disputed if box is not None), old, new, tested)
    return _first_refuted(scorers, chain([aimed], map(probe_table, models)), columns)


def counterexample(old: RuleSet, new: RuleSet, columns: dict[str, Column]) -> dict[str, Any] | None:
    rows = (witness(part, earlier, columns) for part, earlier in _disputes(old, new, columns))
    return next((row for row in rows if row is not None), None)


def _disputes(
    old: RuleSet, new: RuleSet, columns: dict[str, Column]
) -> Iterator[tuple[Box, list[Box]]]:
    """Each rule of one is sent through the other. If no part meets another outcome, they agree.

    This gives each part that does, with the boxes that take a row before it can get there.
    """
    if len(new.policy("A proof").listed) > len(old.policy("A proof").listed):
        old, new = new, old  # a tree is quicker to go through than a list
    ours, theirs = Regions(old.policy("A proof")), Regions(new.policy("A proof"))
    # A row that meets one of these rules gets the same outcome from both models.
    shared = _shared_first_rules(ours.policy, theirs.policy, columns)
    for rule, boxes in islice(enumerate(old.alternatives()), shared, None):
        for other, part in (met for box in boxes for met in theirs.meeting(box)):
            if other >= shared and old.rules[rule].then != new.rules[other].then:
                yield part, ours.before(rule) + theirs.before(other)


def _shared_first_rules(old: Policy, new: Policy, columns: dict[str, Column]) -> int:
    """How many rules, from the first on, have the same conditions and outcome in both."""

    def is_within(boxes: Sequence[Box], others: Sequence[Box]) -> bool:
        return all(box in others or witness(box, [*others], columns) is None for box in boxes)

    shared = 0
    for ours, theirs in zip(_as_list(old), _as_list(new), strict=False):
        has_same_outcome = old.rules[shared].then == new.rules[shared].then
        if not (has_same_outcome and is_within(ours, theirs) and is_within(theirs, ours)):
            break
        shared += 1
    return shared


def _as_list(policy: Policy) -> Iterator[Sequence[Box]]:
    """Each rule's conditions where the first match wins, so that a last branch needs no test.

    A list of tests on one column each is read back from SQL as a tree. This makes it a list again.
    """
    yield from policy.listed
    tree, children = policy.tree, policy.tree.children()
    pending: list[tuple[int, Box]] = [(0, {})]
    while pending:
        node, box = pending.pop()
        if node not in children:
            yield [box]
            continue
        *tested, last = children[node]
        pending.append((last, box))
        pending += [(child, narrowed(box, [tree.edge(child)])) for child in reversed(tested)]


def _have_one_key(old: RuleSet, new: RuleSet) -> bool:
    """Whether they trim and fold each shared column alike, as a proof needs."""
    names = old.tested_levels.keys() & new.tested_levels.keys()
    pairs = ((old.columns[name].reading, new.columns[name].reading) for name in names)
    return all((a.trim, a.ignore) == (b.trim, b.ignore) for a, b in pairs)


def _shared_columns(old: RuleSet, new: RuleSet) -> dict[str, Column]:
    columns = {column.name: column for column in old.inputs}
    for column in new.inputs:
        kinds = {columns.setdefault(column.name, column).kind, column.kind}
        if len(kinds) > 1 and kinds != {"number", "boolean"}:
            raise TreecompileError(
                f"{column.name!r} is {' in one model and '.join(sorted(kinds))} in the other."
            )
        if column.kind == "boolean":
            columns[column.name] = column
    return columns


def _as_table(row: dict[str, Any], columns: dict[str, Column]) -> Table:
    cells = {name: as_cells(column, [row.get(name)]) for name, column in columns.items()}
    return Table("an example", 1, cells)


def _completed(table: Table, columns: dict[str, Column]) -> Table:
    blanks = {name: Cells.blank(column.kind, table.rows) for name, column in columns.items()}
    return replace(table, cells=blanks | dict(table.cells))


def _first_refuted(
    scorers: tuple[Scorer, Scorer], tables: Iterable[Table], columns: dict[str, Column]
) -> Difference:
    found = (_refuted(scorers, _completed(table, columns)) for table in tables)
    return next((each for each in found if each.equivalent is False), Difference(None))


def _refuted(scorers: tuple[Scorer, Scorer], table: Table) -> Difference:
    before, after = (scorer.predict(table) for scorer in scorers)
    if not len(rows := np.flatnonzero(differs(before, after))):
        return Difference(None)
    return Difference(False, table.row(rows[0]), (before.item(rows[0]), after.item(rows[0])))


def _with_moves(result: Difference, scorers: tuple[Scorer, Scorer], data: Any) -> Difference:
    table, target = read_all(data, *(scorer.model for scorer in scorers)), scorers[1].model.target
    before, after = (scorer.predict(table) for scorer in scorers)
    moved = differs(before, after)
    cells = table.take(moved).cells
    own = pd.DataFrame({name: cells[name].objects() for name in cells}, np.flatnonzero(moved))
    moves = pd.DataFrame({"old": before[moved], "new": after[moved], "rows": 1})
    if (truth := cells.get(target.name)) and target.classes:
        codes = truth.codes(target.classes)
        for at, label in enumerate(target.classes):
            moves[f"were_{label}"] = (codes == at).astype(int)
    swaps = moves.groupby(["old", "new"], dropna=False, sort=False).sum()
    if truth and not target.classes:
        swaps["actual_mean"] = pd.Series(truth.values).groupby([moves["old"], moves["new"]]).mean()
    rows = data[moved] if isinstance(data, pd.DataFrame) else own
    if moved.any() and result.equivalent is None:
        result = _refuted(scorers, table)
    changed = rows.assign(old=before[moved], new=after[moved])
    swaps = swaps.sort_values("rows", ascending=False, kind="stable").reset_index()
    return replace(result, rows=table.rows, changed=changed, swaps=swaps)
