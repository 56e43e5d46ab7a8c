"""An unknown function of one text as a step. It may treat only listed texts specially."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treecompile.errors import TreecompileError
from treecompile.importers.features import UNSEEN, Feature
from treecompile.importers.foreign import refuse
from treecompile.importers.steps.curves import BEFOREHAND, attempt
from treecompile.ir.conditions import Categories, Condition

_STRANGERS = (UNSEEN, "Zq", "7", "-1.5", "2001-02-03", "a, b. c/d_e-f")


def as_texts(texts: Iterable[Any]) -> NDArray[Any]:
    return np.array([*texts], object)


def are_numbers(results: NDArray[Any]) -> bool:
    if results.dtype != object:
        return results.dtype.kind in "biuf"
    kinds = ("empty", "floating", "integer", "mixed-integer-float", "boolean")
    return pd.api.types.infer_dtype(results[~pd.isna(results)]) in kinds


def as_numbers(results: NDArray[Any]) -> NDArray[np.float64]:
    if not are_numbers(results):
        raise ValueError("its results are not numbers")
    if results.dtype == object:
        results = np.where(pd.isna(results), np.nan, results)
    return results.astype(np.float64)


def are_codes(results: NDArray[Any]) -> bool:
    """Whether texts became numbers. Some may be left as they were, as `replace` leaves them."""
    others = results[[not isinstance(result, str) for result in results]]
    return are_numbers(others) and not pd.isna(others).all()


class TextMap:
    """`known` has the texts that the function holds, and those of the data."""

    def __init__(self, what: str, function: Callable[[Any], Any], known: Iterable[str]) -> None:
        self.what, self.function, self.known = what, function, {*known}
        self._results: dict[str | None, Any] = {}

    def encoded(self, feature: Feature) -> Feature:
        """The feature after a function that gives numbers."""
        strangers = self._strangers(self.known)
        self._ask([*self.known, *strangers])
        codes = {
            text: np.nan if code is None else float(code) for text, code in self._results.items()
        }
        unseen = self._results[UNSEEN]
        if any(self._results[text] != unseen for text in strangers):
            return feature.refused(self._reads_text(feature.column))
        listed = {text: codes[text] for text in self.known if self._results[text] != unseen}
        levels = sorted({*listed, *feature.seen})
        return feature.encoded(levels or [UNSEEN], listed, codes[UNSEEN], codes[None])

    def __call__(self, condition: Condition) -> Categories:
        """The step of a function that gives texts."""
        if not isinstance(condition, Categories):
            raise refuse(
                f"the text in {condition.column!r}, which the model reads as numbers,", BEFOREHAND
            )
        known = self.known | condition.levels
        strangers = self._strangers(known)
        self._ask([*known, *strangers])
        all_but = self._results[UNSEEN] in condition
        odd = {text for text in known | strangers if (self._results[text] in condition) != all_but}
        if odd & strangers:
            raise self._reads_text(condition.column)
        return Categories(
            condition.column, frozenset(odd), all_but, self._results[None] in condition
        )

    def _ask(self, texts: Iterable[str]) -> None:
        """What the function refuses is taken to become blank."""
        new = [text for text in texts if text not in self._results]
        if new:
            results = attempt(self.function, as_texts(new))
            if results is None:
                results = [self._alone(text) for text in new]
            for text, result in zip(new, results, strict=True):
                self._results[text] = None if pd.isna(result) else result
        if None not in self._results:
            self._results[None] = self._alone(np.nan)

    def _alone(self, text: Any) -> Any:
        results = attempt(self.function, as_texts([text]))
        return None if results is None or pd.isna(results[0]) else results[0]

    @staticmethod
    def _strangers(known: set[str]) -> set[str]:
        """Texts that must all be treated alike, or else no list can say what the function does."""
        near = [
            miss
            for text in known
            for miss in (text.upper(), text.lower(), f" {text} ", f"{text}q", f"q{text}", text[:-1])
        ]
        return {*near, *_STRANGERS} - known - {""}

    def _reads_text(self, column: str) -> TreecompileError:
        return refuse(f"{self.what}, which reads parts of the text in {column!r},", BEFOREHAND)
