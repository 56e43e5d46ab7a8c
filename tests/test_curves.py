"""The search for raw cuts, against the function itself on every float near them."""

import numpy as np
import pytest
from sklearn import preprocessing as pre

from treecompile.errors import TreecompileError
from treecompile.importers.features import Feature
from treecompile.importers.steps.curves import Curve
from treecompile.ir.conditions import Ranges

SAMPLE = np.random.default_rng(0).normal(3, 5, 300).round(1)


def fitted(step):
    step.fit(SAMPLE[:, None])
    return lambda x: step.transform(x[:, None])[:, 0].astype(float)


def wavering(x):
    """It falls back in its last bits, as a careless library's function might."""
    is_odd = x.view(f"i{x.itemsize}") % 2 == 1
    return np.where(is_odd & (np.abs(x) < 1e30), x + 3 * np.spacing(x), x)


def pulled(function, dtype, cuts, **known):
    feature = Curve("it", function, dtype, **known).after(Feature("x"))
    conditions = [Ranges.span("x", None, cut, bool(n % 2)) for n, cut in enumerate(cuts)]
    feature.prepare(conditions)
    return [(condition, feature.pull(condition)) for condition in conditions]


def members(condition, values):
    is_even = np.searchsorted(condition.cuts, values) % 2 == 0
    return np.where(np.isnan(values), condition.missing, is_even == condition.lowest)


FUNCTIONS = {
    "log": np.log,
    "negative": np.negative,
    "reciprocal": np.reciprocal,
    "clip": lambda x: x.clip(0, 5),
    "square": lambda x: (x - 3.3) ** 2,
    "wavering": wavering,
    "standard": fitted(pre.StandardScaler()),
    "power": fitted(pre.PowerTransformer(standardize=False)),
    "quantile": fitted(pre.QuantileTransformer(n_quantiles=50, output_distribution="normal")),
}


@pytest.mark.parametrize("dtype", [np.float64, pytest.param(np.float32, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_pulled_condition_holds_for_the_same_floats(name, dtype):
    def function(x):  # no rule can tell -0 from 0
        return FUNCTIONS[name](x.astype(dtype) + 0).astype(float)

    steps = np.append(np.arange(-300, 300), np.arange(-300, 300) * 101)
    with np.errstate(all="ignore"):
        cuts = function(SAMPLE[:20] + 0.01)
        for condition, raw in pulled(function, dtype, cuts[np.isfinite(cuts)].tolist()):
            near = [cut + steps * np.spacing(t(cut)) for cut in raw.cuts for t in (float, dtype)]
            values = np.concatenate([SAMPLE, [0, np.nan, 1e30, -1e30], *near])
            values = values[~np.isinf(values.astype(dtype))]
            assert (members(raw, values) == members(condition, function(values))).all()


def test_rounding_that_crosses_back_gives_more_cuts():
    [(_, raw)] = pulled(wavering, np.float64, [1.5])
    assert len(raw.cuts) == 3


def test_a_lone_odd_value_must_be_one_that_the_function_holds():
    def coded(x):
        return np.where(x == 999, np.nan, x)

    [(_, raw)] = pulled(coded, np.float64, [2000.0], special=[999])
    assert 998 in raw and 999 not in raw and 1000 in raw
    with pytest.raises(TreecompileError, match="keeps rising and falling"):
        pulled(coded, np.float64, [2000.0], marks=[999])


def test_all_cuts_are_sought_together():
    calls = []
    pulled(lambda x: calls.append(x) or np.cbrt(x), np.float64, np.linspace(1, 9, 2000).tolist())
    assert len(calls) < 100
