"""A FunctionTransformer, or another step whose code is not known. It is tried, and not read."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.errors import TreecompileError
from treecompile.importers.features import BatchStep, Feature
from treecompile.importers.foreign import refuse
from treecompile.importers.pipelines import Matrix
from treecompile.importers.steps import trials
from treecompile.importers.steps.curves import BEFOREHAND, Curve, attempt, quietly
from treecompile.importers.steps.inputs import Inputs
from treecompile.importers.steps.texts import TextMap, are_codes, are_numbers, as_numbers, as_texts
from treecompile.ir.conditions import Categories, Condition

_POWERS = 10.0 ** np.arange(13)
# Sizes that columns have, and those that people use for a code.
_EVERYDAY = np.concatenate([np.geomspace(1e-6, 1e12, 1000), np.arange(1000), _POWERS, _POWERS - 1])
_MOST_SEEN_CELLS = 200_000  # each value is tried in a whole row
_PASS_DATA = "Pass data, which shows what its columns hold."


def applied(what: str, transformer: Any, matrix: Matrix) -> Matrix:
    if transformer.func is None:
        return matrix
    if name := getattr(transformer.func, "__name__", None):
        what = f"{what.removesuffix(')')} of {name})"
    return asked(what, transformer, matrix, (transformer.func, transformer.kw_args))


def asked(what: str, step: Any, matrix: Matrix, holder: object) -> Matrix:
    """`holder` is where to look for values that the step may treat specially."""
    inputs = Inputs(step, matrix, holder)
    if inputs.makes_columns_of_texts():
        raise refuse(f"{what}, whose columns depend on its rows,", "Use a OneHotEncoder.")
    remedy = BEFOREHAND if matrix.has_data else _PASS_DATA
    try:
        with quietly():
            run, (rows, other_rows) = inputs.run, inputs.rows()
            results, is_sparse = run(rows), hasattr(run.output(rows), "toarray")
            by_batch = trials.by_batch(run, rows, results)
            by_type = trials.by_type(run, rows, [*map(inputs.integer_type, inputs.places)])
            places = trials.sources(run, rows, other_rows, results)
            texts = as_texts(inputs.texts)
            by_texts = trials.by_texts(run, rows, places, inputs.may_be_texts(), texts)
    except Exception as error:  # a user's function may raise anything
        cause = str(error).partition("\n")[0].removesuffix(".")[:100]
        raise refuse(f"{what}, which fails on trial rows ({cause}),", remedy) from error

    def output(out: int, place: int | None) -> Feature:
        if by_batch[out]:
            error = refuse(f"{what}, whose result for a row depends on other rows,", BEFOREHAND)
        elif place is None or by_texts[out]:
            error = refuse(f"{what}, whose result does not follow from one column,", BEFOREHAND)
        elif place in inputs.ambiguous:
            error = refuse(f"{what}, which takes both numbers and text,", remedy)
        elif inputs.is_text(place):
            return _of_text(what, inputs, place, out, results[out])
        elif inputs.reads_dates(place, out):
            error = refuse(f"{what}, which reads dates or text,", BEFOREHAND)
        elif by_type[out] and are_numbers(results[out]):
            error = refuse(f"{what}, which treats integers and floats differently,", remedy)
        else:
            return _of_number(what, inputs, place, out, rows[place], results[out])
        return matrix.features[0].refused(error)

    features = [output(out, place) for out, place in enumerate(places)]
    dtypes: list[Any] = [each.dtype if each.dtype.kind in "biuf" else float for each in results]
    return replace(matrix, features=features, dtypes=dtypes, is_sparse=is_sparse)


def _of_text(what: str, inputs: Inputs, place: int, out: int, results: NDArray[Any]) -> Feature:
    feature, function = inputs.matrix.features[place], inputs.along(place, out)
    if feature.seen.dtype != object:
        feature = replace(feature, seen=as_texts(()))
    known = [*inputs.texts, *feature.seen]
    if are_codes(results):
        return TextMap(what, partial(_codes_only, function), known).encoded(feature)
    seen = as_texts(sorted({result for result in results if isinstance(result, str)}))
    return replace(feature.after(TextMap(what, function, known)), seen=seen)


def _of_number(
    what: str, inputs: Inputs, place: int, out: int, tried: NDArray[Any], results: NDArray[Any]
) -> Feature:
    """With no data, the column may yet prove to be text."""
    matrix, function = inputs.matrix, inputs.along(place, out)
    feature, texts = matrix.features[place], TextMap(what, function, inputs.texts)
    is_plain = ~np.isnan(tried) & ~np.isin(tried, inputs.numbers)
    if not are_numbers(results[is_plain]):
        if matrix.has_data or not feature.is_raw:
            return feature.refused(_makes_text(what))
        return feature.after(partial(_unless_numbers, texts))

    held = np.array(inputs.numbers)
    sizes = np.concatenate([_EVERYDAY, held, 2 * held])  # twice a period shows that it is one
    seen = feature.seen[:: len(feature.seen) * len(matrix.features) // _MOST_SEEN_CELLS + 1]
    marks = np.concatenate([sizes, -sizes, seen])
    curve = Curve(what, lambda x: as_numbers(function(x)), inputs.dtypes[place], held, marks)
    result = curve.after(feature)
    if feature.is_raw and trials.same(tried[is_plain], results[is_plain]):
        result = replace(result, steps=(_Either(curve, texts), *result.steps[1:]), is_raw=True)
    matrix.trail.partial.append(result)
    return result


class _Either(BatchStep):
    """The step for a column that may be numbers or text."""

    def __init__(self, curve: Curve, texts: TextMap) -> None:
        self.curve, self.texts = curve, texts

    def prepare(self, conditions: Iterable[Condition]) -> None:
        self.curve.prepare(conditions)

    def __call__(self, condition: Condition) -> Condition:
        return self.texts(condition) if isinstance(condition, Categories) else self.curve(condition)


def _codes_only(function: Callable[[Any], Any], texts: NDArray[Any]) -> NDArray[Any]:
    """A text that the function leaves as it is counts as blank, as the model refuses it."""
    return as_texts(np.nan if isinstance(result, str) else result for result in function(texts))


def _unless_numbers(texts: TextMap, condition: Condition) -> Condition:
    """The step of a cast to text, which only a column of text can take."""
    if not isinstance(condition, Categories):
        raise _makes_text(texts.what)
    for level in condition.levels - {"nan"}:
        if level in ("True", "False") or attempt(float, level) is not None:
            raise _makes_text(texts.what)
    return texts(condition)


def _makes_text(what: str) -> TreecompileError:
    """A number's text depends on its type, as in 1 and 1.0."""
    return refuse(f"{what}, which makes text of numbers,", "Give the encoder the numbers.")
