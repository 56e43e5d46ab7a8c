"""Cut-offs by share and by gain, against plain counting and brute force."""

from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest
from strategies import header, model_of

import treecompile as tc
from treecompile.ir.load import loads
from treecompile.ir.save import dumps

GAINS = {"approve": {"good": 1, "bad": -4}, "decline": {"good": 0, "bad": 0}}


def branches(column, leaves):
    """A split with a leaf for each whole number from 0 up."""
    bounds = [{">": at - 1, "<=": at} for at in range(len(leaves))]
    bounds[0], bounds[-1] = {"<=": 0, "missing": True}, {">": len(leaves) - 2}
    pairs = zip(bounds, leaves, strict=True)
    return [{"depth": 0}, *({"depth": 1, "when": {"column": column, **b}, **n} for b, n in pairs)]


def policy(shares, classes=("bad", "good")):
    leaves = [{"then": classes[np.argmax(own)], "probabilities": list(own)} for own in shares]
    return model_of(header(list(classes), {"x": "number"}) | {"tree": branches("x", leaves)})


def booster(scores):
    trees = [{"tree": branches("x", [{"add": [float(score)]} for score in scores])}]
    total = {"link": "logistic", "base": [0], "trees": trees}
    return model_of(header(["good", "bad"], {"x": "number"}) | {"ensemble": total})


def rows_for(model, chance, values, count=80):
    target = model.ruleset.target
    columns = {"x": chance.integers(0, values, count), "sum": chance.integers(0, 50, count) ** 2}
    return pd.DataFrame(columns | {target.name: chance.choice(target.classes, count)})


def total_gain(decisions, rows, model, gains, amount=None):
    truths, amounts = rows[model.ruleset.target.name], rows[amount] if amount else [1] * len(rows)
    return sum(gains[d][t] * a for d, t, a in zip(decisions, truths, amounts, strict=True))


def reloaded(model):
    return tc.Model(loads(dumps(model.ruleset).encode()))


def outcomes(model):
    return [rule.then for rule in model.ruleset.rules]


RATES, SIZES = [1.0, 0.6, 0.6, 0.1, 0.0], [9, 10, 10, 30, 41]


@pytest.fixture(scope="module")
def five():
    return policy([(rate, 1 - rate) for rate in RATES])


@pytest.fixture(scope="module")
def loans(five):
    """Each rule has just the rate that it expects. The bad loans of R4 are the large ones."""
    is_bad = np.concatenate(
        [np.arange(n) < round(n * r) for r, n in zip(RATES, SIZES, strict=True)]
    )
    x = np.repeat(range(5), SIZES)
    amounts = np.where(is_bad, np.array([1, 1, 1, 100, 1])[x], 10)
    labels = np.where(is_bad, "bad", "good")
    return pd.DataFrame({"x": x, "sum": amounts, five.ruleset.target.name: labels})


def test_the_table_has_each_cutoff_and_both_ends(five, loans, caplog):
    table = five.tradeoff(loans)
    assert table.attrs["event"] == "bad" and "'bad', the rarer class" in caplog.text
    assert table["cutoff"].tolist() == [np.inf, 0.8, 0.4, 0.05, 0]
    assert table["rows"].tolist() == [0, 9, 29, 59, 100]
    assert table.iloc[2].to_dict() == {
        "cutoff": 0.4,
        "rows": 29,
        "share": 0.29,
        "event_rate_above": 21 / 29,
        "event_rate_below": 3 / 71,
        "events_caught": 21 / 24,
        "chosen": False,
    }
    priced = five.decide({"decline": 0.7}, "approve", "bad").tradeoff(loans, gains=GAINS)
    assert priced["gain"].tolist() == [-20, 16, 56, 41, 0]
    assert priced[priced["chosen"]]["cutoff"].tolist() == [0.7]
    assert priced[priced["best"]]["cutoff"].tolist() == [0.4]
    assert list(five.tradeoff(loans[["x"]])) == ["cutoff", "rows", "share", "chosen"]


@pytest.mark.parametrize(
    ("share", "rows"), [(0, 0), (0.08, 0), (0.09, 9), (0.28, 9), (0.29, 29), ("29%", 29), (1, 100)]
)
def test_rules_of_one_rate_go_together(five, loans, share, rows, caplog):
    model = reloaded(five.decide_by_share({"decline": share}, "approve", "bad", data=loans[["x"]]))
    assert (model.predict(loans) == "decline").sum() == rows
    assert ("would make its share 9.00%" in caplog.text) == (share == 0.08)
    assert model.ruleset.goal.given == {"decline": rows, "approve": 100 - rows}
    assert f"({rows:.1f}% are)" in model.ruleset.history[-1].what


@pytest.mark.parametrize("seed", range(16))
def test_each_share_is_filled_as_far_as_ties_allow(seed):
    chance = np.random.default_rng(seed)
    rates = chance.integers(0, 11, 12) / 10
    model = booster(rates * 6 - 3) if seed % 2 else policy([(rate, 1 - rate) for rate in rates])
    rows, shares = rows_for(model, chance, 11), dict(zip("AB", chance.random(2) / 2, strict=True))
    decided = reloaded(model.decide_by_share(shares, "C", "bad", data=rows))
    risk, expected = rates[rows["x"]], np.full(len(rows), "C")
    for decision, share in shares.items():
        for rate in sorted(set(risk[expected == "C"]), reverse=True):
            if ((expected == decision) | (risk == rate)).mean() > share:
                break
            expected[risk == rate] = decision
    assert decided.predict(rows).tolist() == expected.tolist()
    assert all(len(str(bound)) <= 5 for bound in decided.ruleset.target.bounds)


def test_what_was_set_by_hand_stays_and_counts(five, loans):
    model = five.set_outcome("R2", "decline").override("x = 0", "approve")
    decided = model.decide_by_share({"decline": 0.49}, "approve", "bad", data=loans)
    assert decided.predict({"x": range(5)}).tolist() == [
        "approve",
        *["decline"] * 2,
        *["approve"] * 2,
    ]
    assert decided.tradeoff(loans)["rows"].tolist() == [10, 10, 20, 50, 91]
    with pytest.raises(tc.TreecompileError, match=r"already give 'decline' to 10\.00%"):
        model.decide_by_share({"decline": 0.05}, "approve", "bad", data=loans)
    freed = model.decide_by_share(
        {"decline": 0}, "approve", "bad", data=loans, outcomes={"R2": None}
    )
    assert set(freed.predict(loans)) == {"approve"}
    gainful = decided.set_outcome("R5", "decline").decide_by_gain(GAINS, data=loans)
    assert outcomes(gainful)[0] == "approve" and outcomes(gainful)[-1] == "decline"
    assert gainful.ruleset.goal.gain == total_gain(gainful.predict(loans), loans, five, GAINS)


@pytest.mark.parametrize("seed", range(16))
def test_no_other_decisions_gain_more(seed):
    chance = np.random.default_rng(seed)
    classes = [("bad", "good"), (False, True), (0, 1, 7), ("bad", "good")][seed % 4]
    model = policy(chance.dirichlet([1] * len(classes), 4).tolist(), classes)
    rows, amount = rows_for(model, chance, 4, 30), "sum" if seed // 4 % 2 else None
    gains = {d: {c: int(chance.integers(-5, 6)) for c in classes} for d in "ABC"}
    decided = reloaded(model.decide_by_gain(gains, data=rows, amount=amount))
    every = [np.array(each)[rows["x"]] for each in product("ABC", repeat=4)]
    best = max(total_gain(each, rows, model, gains, amount) for each in every)
    assert total_gain(decided.predict(rows), rows, model, gains, amount) == best
    assert decided.ruleset.goal.gain == best


@pytest.mark.parametrize("seed", range(8))
def test_no_other_bands_of_an_ensemble_gain_more(seed):
    chance = np.random.default_rng(seed)
    model = booster(np.linspace(3, -3, 9))
    rows, gains = rows_for(model, chance, 9, 40), GAINS | {"refer": {"good": 0.75, "bad": -1}}
    rows.loc[rows["x"] > chance.integers(0, 9, 40), model.ruleset.target.name] = "good"
    decided = reloaded(model.decide_by_gain(gains, data=rows, amount="sum"))
    bands = combinations_with_replacement(["decline", "refer", "approve"], 9)
    best = max(total_gain(np.array(each)[rows["x"]], rows, model, gains, "sum") for each in bands)
    assert total_gain(decided.predict(rows), rows, model, gains, "sum") == best


def test_gains_end_in_bands_where_bands_can_say_them(five, loans, caplog):
    model = five.decide_by_gain(GAINS | {"refer": {"good": -1, "bad": -3}}, data=loans)
    target, goal = model.ruleset.target, model.ruleset.goal
    assert (target.event, target.decisions) == ("bad", ("decline", "refer", "approve"))
    assert (target.bounds, goal.exceptions, goal.gain, goal.plain_gain) == ((0.4, 0.4), {}, 56, -20)
    assert "No row gets 'refer'" in caplog.text
    unmet = five.decide_by_gain(GAINS, data=loans[loans["x"].isin([0, 4])])
    assert outcomes(unmet) == outcomes(model)


def test_an_exception_by_amount_is_never_undone_in_silence(five, loans, caplog):
    model = reloaded(five.decide_by_gain(GAINS, data=loans, amount="sum"))
    assert outcomes(model) == ["decline", "approve", "approve", "decline", "approve"]
    assert model.describe(title="Loans").refresh(loans).ruleset.tradeoff == model.ruleset.tradeoff
    caplog.clear()
    edited = model.override("x = 4", "decline")
    assert outcomes(edited)[1:] == outcomes(model) and edited.ruleset.tradeoff is None
    assert "no longer as they were decided by gain" in caplog.text
    banded = edited.decide({"decline": 0.5}, "approve")
    assert outcomes(banded)[1:] == ["decline"] * 3 + ["approve"] * 2
    assert "Replaced the outcomes that were chosen by gain: R2=approve, R3=approve" in caplog.text
    again = model.set_outcome("R2", "approve").decide_by_gain(GAINS, data=loans)
    assert outcomes(again) == ["decline", "approve", "decline", "approve", "approve"]


def test_blank_amounts_and_outcomes_gain_nothing(five, loans, caplog):
    name = five.ruleset.target.name
    holed = loans.assign(sum=loans["sum"].mask(loans.index % 7 == 0))
    holed[name] = holed[name].mask(holed.index % 9 == 0)
    model = five.decide_by_gain(GAINS, data=holed, amount="SUM")
    whole = holed.dropna()
    assert model.ruleset.goal.gain == total_gain(model.predict(whole), whole, five, GAINS, "sum")
    assert "no 'sum' gain and lose nothing: 15" in caplog.text
    assert f"no {name!r} gain and lose nothing: 12" in caplog.text


@pytest.mark.parametrize("is_sum", [False, True])
def test_the_stored_figures_stand_in_for_the_data(five, loans, is_sum):
    model = (booster([4, 1, 1, -2, -4]) if is_sum else five).refresh(loans)
    for data in (None, loans):
        by_share = model.decide_by_share({"decline": 0.3}, "approve", "bad", data=data)
        for decided in (by_share, model.decide_by_gain(GAINS, data=data)):
            assert (reloaded(decided).predict(loans) == "decline").sum() == 29
    assert model.tradeoff()["rows"].tolist() == [0, 9, 29, 59, 100]


def test_a_holdout_that_takes_part_is_named(credit_model, credit, caplog):
    assert credit_model.decide_by_gain(GAINS).ruleset.goal.tests_used == ()
    assert "fair test" not in caplog.text
    model = credit_model.decide_by_gain(GAINS, data=credit.iloc[::-1])
    assert model.ruleset.goal.tests_used == ("holdout",) and "fair test" in caplog.text


@pytest.mark.parametrize(
    ("shares", "event", "message"),
    [
        ({"decline": 15}, "bad", "write 0.15 or 15%"),
        ({"decline": float("nan")}, "bad", "from 0 to 1"),
        ({"decline": "some"}, "bad", "from 0 to 1"),
        ({"decline": 0.6, "refer": 0.6}, "bad", "add up to 120"),
        ({"approve": 0.6}, "bad", "both a band and the rest"),
        (0.15, "bad", "each decision its share"),
        ({"decline": 0.15}, None, "Name the event"),
    ],
)
def test_bad_shares(five, loans, shares, event, message):
    with pytest.raises(tc.TreecompileError, match=message):
        five.decide_by_share(shares, "approve", event, data=loans)


@pytest.mark.parametrize(
    ("approve", "amount", "message"),
    [
        ({"good": 1}, 1, "no gain for 'bad'"),
        ({"good": 1, "badd": -4}, 1, "Did you mean 'bad'"),
        ({"good": 1, "bad": float("inf")}, 1, "must be a number"),
        (1, 1, "a gain for every class"),
        (GAINS["approve"], -5, "row 1: an amount cannot be -5"),
        (GAINS["approve"], "much", "'sum'"),
        (GAINS["approve"], None, "no amount above 0"),
    ],
)
def test_bad_gains(five, loans, approve, amount, message):
    with pytest.raises(tc.TreecompileError, match=message):
        five.decide_by_gain(
            GAINS | {"approve": approve}, data=loans.assign(sum=amount), amount="sum"
        )


def test_what_cannot_be_chosen(five, loans):
    number = model_of(header([], {"x": "number"}) | {"tree": branches("x", [{"then": 1}] * 2)})
    votes = {"link": "identity", "base": [-1, 2], "trees": [{"tree": [{"depth": 0, "add": [0]}]}]}
    unscaled = model_of(header(["good", "bad"], {"x": "number"}) | {"ensemble": votes})
    for attempt, message in [
        (lambda: unscaled.tradeoff(loans, event="bad"), "not from 0 to 1"),
        (lambda: number.tradeoff(loans), "is a number"),
        (lambda: number.decide_by_share({"decline": 0.1}, "approve", data=loans), "is a number"),
        (lambda: number.decide_by_gain(GAINS, data=loans), "is a number"),
        (lambda: five.tradeoff(), "Give the data"),
        (lambda: five.tradeoff(loans[:0]), "no rows"),
        (lambda: five.tradeoff(loans, amount="sum"), "multiplies the gains"),
        (lambda: five.decide_by_gain(GAINS, data=loans[["x"]]), "need real outcomes"),
        (lambda: five.decide_by_gain(GAINS, amount="sum"), "need the data"),
    ]:
        with pytest.raises(tc.TreecompileError, match=message):
            attempt()


@pytest.mark.slow
@pytest.mark.parametrize("is_sum", [False, True])
def test_the_code_agrees_where_bands_are_empty(five, loans, is_sum):
    model = booster([800, 1, 1, -2, -4]) if is_sum else five
    decided = model.decide_by_share({"A": 0, "B": 0.3, "C": 0}, "D", "bad", data=loans)
    assert set(decided.predict(loans)) == {"B", "D"}
    assert reloaded(decided).verify(loans).ok
