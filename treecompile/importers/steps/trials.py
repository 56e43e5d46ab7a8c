"""Running an unknown step on made-up rows, to learn which input each of its outputs follows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treecompile.importers.pipelines import as_sparse
from treecompile.importers.steps.curves import attempt

Columns = list[NDArray[Any]]  # texts have the dtype object, with NaN for a blank

_MOST_CELLS = 2_000_000  # in one run
_TEXT_TRIALS = 32


class StepRunner:
    """Gives a step its input in the form that it was fitted on, and takes its output apart."""

    def __init__(self, step: Any, names: Sequence[Any] | None, is_sparse: bool) -> None:
        self.step, self.names, self.is_sparse = step, names, is_sparse

    def output(self, columns: Columns) -> Any:
        if self.names is None:
            block = np.column_stack(columns)
            return self.step.transform(as_sparse(block) if self.is_sparse else block)
        series = (pd.Series(column, dtype=column.dtype, copy=False) for column in columns)
        return self.step.transform(pd.DataFrame(dict(zip(self.names, series, strict=True))))

    def __call__(self, columns: Columns, wanted: slice = slice(None)) -> Columns:
        output, rows = self.output(columns), len(columns[0])
        if isinstance(output, pd.DataFrame):
            results = [_array(column) for _, column in output.iloc[:, wanted].items()]
        else:
            block = np.asarray(output.toarray() if hasattr(output, "toarray") else output)
            results = [*block.reshape(len(block), -1).T[wanted]]
        if len(results[0]) != rows:
            raise ValueError("it changes the number of rows")
        return results

    def along(self, usual: Columns, place: int, out: int, values: NDArray[Any]) -> NDArray[Any]:
        """One output for some values of one input, with a usual row for the other inputs."""
        results, most = [], max(1, _MOST_CELLS // len(usual))
        for start in range(0, len(values), most):
            own = values[start : start + most]
            columns = [np.repeat(column[:1], len(own)) for column in usual]
            columns[place] = own
            results += self(columns, slice(out, out + 1))
        return np.concatenate(results)


def _array(column: "pd.Series[Any]") -> NDArray[Any]:
    """With NaN for each of pandas's own kinds of blank."""
    values = column.to_numpy()
    return np.where(pd.isna(values), np.nan, values) if values.dtype == object else values


def same(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
    if object not in (ours.dtype, theirs.dtype):
        return bool(((ours == theirs) | (pd.isna(ours) & pd.isna(theirs))).all())
    is_known = ~pd.isna(ours)
    if (is_known == pd.isna(theirs)).any():
        return False
    return bool((ours[is_known].astype(object) == theirs[is_known].astype(object)).all())


def drawn(pools: Sequence[Columns], seed: int) -> Columns:
    """Random rows. Each cell comes from one of its column's pools, however small that is."""
    random, columns = np.random.default_rng(seed), []
    rows = min(10_000, max(300, _MOST_CELLS // 8 // len(pools)))
    for own in pools:
        filled = [pool for pool in own if len(pool)]
        cells = np.concatenate([random.choice(pool, rows // len(filled) + 1) for pool in filled])
        columns.append(random.permutation(cells)[:rows])
    return columns


def sources(
    run: StepRunner, rows: Columns, other_rows: Columns, results: Columns
) -> list[int | None]:
    """For each output the one input that moves it, or None.

    Half of the inputs are changed at a time, by each bit of their places. An output that follows
    one input moves with just one of each two halves, and those halves spell the input's place.
    """
    places, is_single = np.zeros(len(results), int), np.ones(len(results), bool)
    for bit in range(max(1, (len(rows) - 1).bit_length())):
        moved = []
        for half in (0, 1):
            pairs = enumerate(zip(rows, other_rows, strict=True))
            changed = run([new if at >> bit & 1 == half else old for at, (old, new) in pairs])
            moved.append(_differing(results, changed))
        is_single &= moved[0] != moved[1]
        places |= moved[1].astype(int) << bit
    is_single &= places < len(rows)
    return [int(place) if single else None for place, single in zip(places, is_single, strict=True)]


def by_texts(
    run: StepRunner,
    rows: Columns,
    places: Sequence[int | None],
    inputs: list[int],
    texts: NDArray[Any],
) -> NDArray[np.bool_]:
    """For each output, whether it moves when some `inputs` other than its own hold texts.

    A test such as `sex == "male"` is false for every number, so numbers do not show it.
    """
    random, results = np.random.default_rng(0), run(rows)
    moved = np.zeros(len(results), bool)
    for _ in range(_TEXT_TRIALS if inputs else 0):
        changed = {at: random.choice(texts, len(rows[0])) for at in inputs if random.random() < 0.5}
        if others := attempt(run, [changed.get(at, own) for at, own in enumerate(rows)]):
            moved |= _differing(results, others) & [place not in changed for place in places]
    return moved


def by_batch(run: StepRunner, rows: Columns, results: Columns) -> NDArray[np.bool_]:
    """For each output, whether a row's result changes with the rows around it."""
    order = np.random.default_rng(0).permutation(len(rows[0]))
    differs = np.zeros(len(results), bool)
    for batch in (order, *np.split(order, [1, 2, 3, 5, 9, 20, 60, 200])):
        own = attempt(run, [column[batch] for column in rows])
        differs |= _differing([result[batch] for result in results], own)
    return differs


def by_type(run: StepRunner, rows: Columns, dtypes: Sequence[Any]) -> NDArray[np.bool_]:
    """For each output, whether whole numbers get other results as integers than as floats."""
    floats, integers = [*rows], [*rows]
    for place, dtype in enumerate(dtypes):
        if dtype is not None:
            top = 1 if dtype == np.bool_ else min(np.iinfo(dtype).max, 1000)
            integers[place] = np.nan_to_num(rows[place], nan=1).clip(0, top).astype(dtype)
            floats[place] = integers[place].astype(rows[place].dtype)
    ours, theirs = attempt(run, floats), attempt(run, integers)
    return _differing(ours, theirs) if ours and theirs else np.zeros(len(run(rows)), bool)


def _differing(ours: Columns, theirs: Columns | None) -> NDArray[np.bool_]:
    if theirs is None or len(ours) != len(theirs):
        return np.ones(len(ours), bool)
    return np.array([not same(*pair) for pair in zip(ours, theirs, strict=True)])
