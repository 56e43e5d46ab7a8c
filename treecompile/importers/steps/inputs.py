"""What is known of an unknown step's inputs, and the values to try for each."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.importers.features import UNSEEN
from treecompile.importers.pipelines import Matrix
from treecompile.importers.steps.constants import constants_in
from treecompile.importers.steps.curves import attempt
from treecompile.importers.steps.texts import are_codes, as_texts
from treecompile.importers.steps.trials import Columns, StepRunner, drawn, same


class Inputs:
    """`holder` is where to look for values that the step may treat specially."""

    def __init__(self, step: Any, matrix: Matrix, holder: object) -> None:
        names = getattr(step, "feature_names_in_", None)
        self.matrix, self.run = matrix, StepRunner(step, names, matrix.is_sparse)
        self.numbers, self.texts = constants_in(holder)
        is_frame = names is not None and not getattr(step, "validate", False)
        self.dtypes: list[Any] = [
            np.float32 if (dtype if is_frame else matrix.arithmetic) == np.float32 else np.float64
            for dtype in matrix.dtypes
        ]
        self.places = range(len(matrix.features))
        self.usual = [*map(self._usual, self.places)]  # a row that the step takes
        self.ambiguous: set[int] = set()  # the places of those that may be numbers or text
        if not matrix.has_data:
            raw = [place for place in self.places if matrix.features[place].is_raw]
            self._find_needed_texts([place for place in raw if not self.is_text(place)])
            self._find_coded_texts([place for place in raw if not self.is_text(place)])

    def is_text(self, place: int) -> bool:
        return self.usual[place].dtype.kind == "O"

    def along(self, place: int, out: int) -> Any:
        """One output as a function of one input. A NumPy ufunc needs no other columns."""
        step = self.run.step
        if isinstance(getattr(step, "func", None), np.ufunc):
            return partial(step.func, **(step.kw_args or {}))
        return partial(self.run.along, self.usual, place, out)

    def integer_type(self, place: int) -> Any:
        """The type of whole numbers that an input may come in, if any."""
        dtype, feature = np.dtype(self.matrix.dtypes[place]), self.matrix.features[place]
        if self.is_text(place):
            return None
        if dtype.kind in "biu":
            return dtype
        may_be_whole = feature.is_raw and (feature.seen == feature.seen // 1).all()
        return np.int64 if may_be_whole and dtype == np.float64 else None

    def makes_columns_of_texts(self) -> bool:
        """As `get_dummies` does, which leaves numbers alone and so may seem to do nothing."""
        outputs = [
            attempt(self.run, [as_texts(texts)] * len(self.places))
            for texts in (["a", "b"], ["a", "b", "c"])
        ]
        return all(outputs) and len(outputs[0]) != len(outputs[1])

    def rows(self) -> tuple[Columns, Columns]:
        """Two sets of random rows, with all the kinds of value that the step takes."""
        self.run(self.usual)  # to raise the step's own error
        pools = [*map(self._pools, self.places)]
        if attempt(self.run, drawn(pools, 0)) is None:
            pools = [
                [pool for pool in own if len(pool) and self._with(place, pool)]
                or [self.usual[place]]
                for place, own in enumerate(pools)
            ]
        return drawn(pools, 0), drawn(pools, 1)

    def reads_dates(self, place: int, out: int) -> bool:
        """pandas takes a number for a date too, so such a step may seem to be one of numbers."""
        if not self.matrix.features[place].is_raw:
            return False
        results = self._with(place, as_texts(["1971-02-03 04:05", "2024-11-30 23:59"]))
        return bool(results) and are_codes(results[out]) and _varies(results[out])

    def may_be_texts(self) -> list[int]:
        """With no data, the inputs that are tried as numbers, but in which it takes text too."""
        if self.matrix.has_data or not self.texts:
            return []
        return [
            place
            for place, feature in enumerate(self.matrix.features)
            if feature.is_raw
            and not self.is_text(place)
            and self._with(place, as_texts(self.texts))
        ]

    def _usual(self, place: int) -> NDArray[Any]:
        feature = self.matrix.features[place]
        if self.matrix.holds_text(feature):
            return as_texts([next(iter(feature.seen), UNSEEN)])
        finite = feature.seen[np.isfinite(feature.seen)]
        return np.array([next(iter(finite), 1)], self.dtypes[place])

    def _pools(self, place: int) -> Columns:
        feature = self.matrix.features[place]
        if self.is_text(place):
            seen = feature.seen if feature.seen.dtype == object else ()
            return [*map(as_texts, (seen, self.texts, [UNSEEN], [np.nan]))]
        if feature.codes:
            codes = np.array(feature.codes, self.dtypes[place])
            return [codes[~np.isnan(codes)], codes[np.isnan(codes)]]
        sizes = np.random.default_rng(place).lognormal(2, 4, 2000)
        seen = feature.seen[np.isfinite(feature.seen)]
        beside = np.add.outer(self.numbers, [-1, -1e-3, 1e-3, 1]).ravel()
        pools: list[Any] = [
            seen,
            self.numbers,
            beside,
            sizes,
            -sizes,
            np.arange(1, 13),
            [0],
            [np.nan],
        ]
        return [np.asarray(pool, self.dtypes[place]) for pool in pools]

    def _with(self, place: int, values: NDArray[Any]) -> Columns:
        """The outputs for some values of one input, or none if the step refuses them."""
        columns = [np.repeat(usual, len(values)) for usual in self.usual]
        return attempt(self.run, [*columns[:place], values, *columns[place + 1 :]]) or []

    def _find_needed_texts(self, places: list[int]) -> None:
        """A column is text if the step fails on a number in it."""
        if attempt(self.run, self.usual):
            return
        numbers = self.usual
        self.usual = [as_texts([UNSEEN]) if at in places else own for at, own in enumerate(numbers)]
        if not attempt(self.run, self.usual):
            self.usual = numbers
            return
        for place in places:
            if self._with(place, numbers[place]):
                self.usual[place] = numbers[place]

    def _find_coded_texts(self, places: list[int]) -> None:
        """A column is text if the step makes codes of texts in it, and nothing of numbers."""
        texts, numbers = as_texts([*self.texts, UNSEEN]), np.array([*self.numbers, -1, 1, 2.5])
        for place in places if self.texts else ():
            coded = [
                out
                for out, results in enumerate(self._with(place, texts))
                if are_codes(results) and _varies(results)
            ]
            if not coded:
                continue
            of_numbers = self._with(place, numbers)
            if of_numbers and any(_varies(of_numbers[out]) for out in coded):
                self.ambiguous.add(place)
            else:
                self.usual[place] = as_texts([UNSEEN])


def _varies(results: NDArray[Any]) -> bool:
    return not same(results[1:], results[:-1])
