"""TransformedTargetRegressor: a model's estimate, put back through the target's transform."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.importers.foreign import Foreign, refuse
from treecompile.importers.pipelines import Matrix, class_name
from treecompile.importers.wrappers.members import (
    Read,
    as_part,
    base_of,
    is_linear,
    on_line,
    with_values,
)
from treecompile.ir.curves import Chain, Curve, Exp, Line, Power, Square, TwoSided, along
from treecompile.ir.head import Floats, Head

_POINTS = 2_001  # at which a function is tried
_LARGEST = 1e100  # of the results that are compared
_LESS_ONE = Line(1.0, -1.0)
_KNOWN: tuple[Chain, ...] = (
    (),
    (Exp(),),
    (Exp(), _LESS_ONE),
    (Square(),),
    (Line(math.log(10), 0.0), Exp()),
    (Line(math.log(2), 0.0), Exp()),
)


def transformed_target(model: Any, matrix: Matrix, read: Read) -> Foreign:
    foreign, transformer = read(model.regressor_, matrix), model.transformer_
    foreign = replace(foreign, notes={"target_transform": _name(transformer)})
    if foreign.base is None:
        return _with_leaves_undone(foreign, transformer)
    part = as_part(foreign, "TransformedTargetRegressor")
    chain: list[Curve] = []
    estimates = foreign.head.linked(foreign.head.scores(_possible_sums(foreign)))[0]
    for step in _last_first(transformer):
        chain += _inverse(step, estimates)
        estimates = _undone(step, estimates)
    match chain:
        case []:
            return foreign
        case [Line(slope, offset)] if is_linear(foreign.head):
            return on_line(foreign, slope, offset)
        case [Exp()] if is_linear(foreign.head):
            return replace(foreign, head=replace(foreign.head, link="exp"))
    curves = (*(part.curves[0] if part.curves else ()), *chain)
    return replace(foreign, head=Head(parts=(changed(part, curves=(curves,)),)))


def _with_leaves_undone(foreign: Foreign, transformer: Any) -> Foreign:
    """The tree's own means and SDs are of the transformed target, and so are left out."""
    figures = foreign.evidence
    foreign = with_values(foreign, lambda values: _undone(transformer, values[:, 0])[:, None])
    assert figures is not None
    return replace(foreign, evidence=lambda leaves: replace(figures(leaves), moments=None))


def _possible_sums(foreign: Foreign) -> Floats:
    """Evenly spread, from the least that the trees could add up to, to the most."""
    leaves = [
        tree.values[[node for node, split in tree.nodes() if not split]] for tree in foreign.trees
    ]
    least = base_of(foreign)[0] + sum(own.min() for own in leaves)
    most = base_of(foreign)[0] + sum(own.max() for own in leaves)
    return np.linspace(least, most, _POINTS)[None]


def _last_first(transformer: Any) -> Iterator[Any]:
    if class_name(transformer) == "Pipeline":
        for _, step in reversed(transformer.steps):
            yield from _last_first(step)
    elif transformer not in (None, "passthrough"):
        yield transformer


def _undone(transformer: Any, estimates: Floats) -> Floats:
    with warnings.catch_warnings(action="ignore"):  # of overflow, and of column names
        return np.array(transformer.inverse_transform(estimates[:, None].copy()), float).ravel()


def _inverse(step: Any, estimates: Floats) -> Chain:
    """A function is known by its results, so that a lambda serves as well as numpy's own."""
    if class_name(step) == "PowerTransformer":
        return _of_power_transformer(step)
    estimates = estimates[np.abs(estimates) < _LARGEST]
    results = _undone(step, estimates)
    is_compared = ~(np.abs(results) > _LARGEST)
    x, y = estimates[is_compared], results[is_compared]

    def matches(chain: Chain, near_zero: float) -> bool:
        return bool(np.allclose(along(chain, x), y, 1e-13, 1e-13 * near_zero))

    if len(x) and np.isfinite(y).all():
        if known := [chain for chain in _KNOWN if matches(chain, 1)]:
            return known[0]
        slope = float((y[-1] - y[0]) / (x[-1] - x[0])) if x[-1] != x[0] else 0.0
        line = (Line(slope, float(y[0] - slope * x[0])),)
        if matches(line, np.abs(y).max()):
            return line
    raise refuse(
        f"the target's transform {_name(step)} after a sum of trees",
        "Logarithms, square roots, scalers and PowerTransformer can be, or any after one tree.",
    )


def _of_power_transformer(step: Any) -> Chain:
    power, chain = float(step.lambdas_[0]), []
    if step.standardize:
        chain.append(Line(float(step._scaler.scale_[0]), float(step._scaler.mean_[0])))
    is_box_cox = step.method == "box-cox"
    if is_box_cox and not power:
        return (*chain, Exp())
    if min(abs(power), 1 if is_box_cox else abs(2 - power)) < 1e-6:  # a root of it would round
        raise refuse(f"the target's PowerTransformer with lambda {power:g}")
    if is_box_cox:
        return (*chain, *_root(power))
    return (*chain, TwoSided(_root(power), _root(2 - power)))


def _root(power: float) -> tuple[Line, Power]:
    return Line(power, 1.0), Power(1 / power)


def _name(transformer: Any) -> str:
    function = getattr(transformer, "func", None)
    return str(getattr(function, "__name__", class_name(transformer)))
