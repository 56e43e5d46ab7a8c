"""How often `monitor` raises a false alarm, and how often it catches a drift, on made-up worlds."""

from dataclasses import dataclass, replace
from itertools import product

import lightgbm
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treecompile as tc

TARGETS = ("1%", "5%", "30%", "classes", "number")
MODELS = ("tree", "holdout", "unpruned", "boosted", "forest")
BATCHES = {500: 6, 5_000: 3, 50_000: 1}  # rows, and how many such batches each model is shown
_INTERCEPTS = {"1%": -5.45, "5%": -3.65, "30%": -1.15}


@dataclass(frozen=True)
class World:
    """Four inputs matter: a normal one, a skewed one with blanks, a count and a category."""

    target: str
    columns: int

    def rows(self, size, random, shift=0.0, risk=0.0):
        """`shift` moves the first input by so many SDs. `risk` moves the outcome alone."""
        common = random.normal(size=size)
        x = 0.5 * common + 0.866 * random.normal(size=(self.columns, size))
        x[0] += shift
        frame = pd.DataFrame(x.T, columns=[f"x{n}" for n in range(self.columns)])
        frame["x1"] = np.where(random.random(size) < 0.05, np.nan, np.exp(x[1] + 7).round())
        frame["x2"] = np.maximum(0, 2 * x[2] - 1).round()
        frame["x3"] = pd.Categorical.from_codes(np.digitize(x[3], [-1, 0, 0.5, 1, 2]), [*"abcdef"])
        score = x[0] + 0.5 * x[1] + 0.3 * (x[2] > 1) - 0.4 * (x[3] > 0.5) + 0.1 + risk
        noisy = score + random.logistic(size=size)
        if self.target == "number":
            return frame.assign(y=np.exp(noisy / 5))
        if self.target == "classes":
            return frame.assign(y=np.digitize(noisy, [-1, 1, 3.5]))
        return frame.assign(y=(noisy + _INTERCEPTS[self.target] > 0).astype(int))


def fitted(kind, world, rows):
    """Each ensemble is imported with the rows that it was fitted on, and overfits them."""
    is_number = world.target == "number"
    if kind in ("tree", "holdout", "unpruned"):
        options = {"holdout": {"holdout": 0.3}, "unpruned": {"prune": "none", "min_leaf": 1}}
        task = "regression" if is_number else "classification"
        return tc.train(rows, "y", task=task, **options.get(kind, {}))
    x = rows.drop(columns="y")
    if kind == "boosted":
        make = lightgbm.LGBMRegressor if is_number else lightgbm.LGBMClassifier
        source = make(n_estimators=30, num_leaves=15, verbose=-1, n_jobs=1, random_state=0)
    else:
        make = RandomForestRegressor if is_number else RandomForestClassifier
        source = make(10, max_features="sqrt", max_leaf_nodes=200, random_state=0)
        x = x.drop(columns="x3")
    return tc.from_model(source.fit(x, rows["y"]), rows, "y")


def without_profile(model):
    """As a file of format 1 is."""
    evidence = {name: replace(e, profile=None) for name, e in model.ruleset.evidence.items()}
    return tc.Model(replace(model.ruleset, evidence=evidence, cross_validation=None))


def drifts(world, size, random):
    """For each drift, its rows and the kinds of alert that count as catching it."""
    rows, some = world.rows(size, random), random.random(size)
    y, is_number = rows["y"], world.target == "number"
    by_risk = np.sort(y)[::-1][(rows["x0"] + random.normal(size=size)).argsort().argsort()]
    spread = {"distribution", "range"}
    return {
        "outcome": (
            world.rows(size, random, risk=0.7),
            {"overall mean" if is_number else "overall rate"},
        ),
        "-999": (rows.assign(x0=rows["x0"].mask(some < 0.25, -999)), spread),
        "shift": (world.rows(size, random, shift=0.5), spread),
        "unit": (rows.assign(x0=rows["x0"] * 10), spread),
        "blanks": (rows.assign(x0=rows["x0"].mask(some < 0.1)), {"blanks"}),
        "scores": (
            world.rows(size, random, shift=1.5).drop(columns="y"),
            {"scores", "score bands", "shares", "decisions"},
        ),
        "reversed": (rows.assign(y=by_risk), {"ranking"}),
        "shuffled": (rows.assign(y=random.permutation(y)), {"ranking"}),
    }


def false_alarms():
    """Any alert at all counts. Every model has its own baseline, and every batch is new."""
    runs = []
    for world, kind, rows, model, random in _models(seed=3):
        sizes = [size for size, times in BATCHES.items() for _ in range(times)]
        if world.columns < 10:  # a million wide rows would only take longer
            sizes.append(1_000_000)
        for size in sizes:
            batch = world.rows(size, random)
            for stored, each in (("format 2", model), ("format 1", without_profile(model))):
                alarm = not each.monitor(batch).ok
                runs.append((stored, kind, world.target, world.columns, rows, size, alarm))
    names = ["model", "target", "columns", "baseline", "batch"]
    table = pd.DataFrame(runs, columns=["file", *names, "alarms"])
    for name in names:
        totals = table.groupby([name, "file"])["alarms"].agg(["sum", "size"])
        print(totals.unstack().to_string(), end="\n\n")


def drifts_caught():
    """A model with a single rule has no inputs or scores to watch, so it is left out."""
    runs = []
    for world, kind, _, model, random in _models(seed=2, widths=(5,), baselines=(10_000,)):
        if not model.ruleset.inputs:
            continue
        files = {"format 2": model, "format 1": without_profile(model)}
        for size in (500, 5_000, 50_000):
            for name, (batch, kinds) in drifts(world, size, random).items():
                for stored, each in files.items():
                    found = {alert.kind for alert in each.monitor(batch).alerts}
                    runs.append((stored, name, size, kind, world.target, bool(found & kinds)))
    table = pd.DataFrame(runs, columns=["file", "drift", "batch", "model", "target", "caught"])
    for name in ("batch", "model", "target"):
        shares = table.pivot_table("caught", "drift", ["file", name], sort=False)
        print(shares.sort_index(axis=1).round(2).to_string(), end="\n\n")
    print(f"{len(table.groupby(['model', 'target']))} models")


def _models(seed, widths=(5, 30), baselines=(1_000, 10_000)):
    for number, (target, width, rows, kind) in enumerate(
        product(TARGETS, widths, baselines, MODELS)
    ):
        world, random = World(target, width), np.random.default_rng([seed, number])
        yield world, kind, rows, fitted(kind, world, world.rows(rows, random)), random
