"""Directions: training keeps them for every row, and `check` finds every breach."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from conftest import run

import treecompile as tc

CREDIT = pd.read_csv("examples/credit/applications.csv")
WAYS = {"Income": "down", "Seniority": "down", "Amount": "up"}
GRID = [0, 1, 2, 3, 4, 5]


def risk(model, rows):
    if not model.classes:
        return model.predict(rows)
    return model.predict_proba(rows)[:, model.classes.index(model.ruleset.target.event)]


def worst_fall(model, rows, column, values):
    """The most that any row's risk falls, as the column takes the values in turn."""
    risks = np.array([risk(model, rows.assign(**{column: value})) for value in values])
    return (np.maximum.accumulate(risks) - risks).max()


def sweeps(model, table, ways):
    """The rows are shuffled by column, so most of them are like none that training saw."""
    rows = table.apply(
        lambda cells: cells.sample(300, replace=True, random_state=len(cells.name)).values
    )
    for column, way in ways.items():
        values = np.unique([0, 1e9, *table[column].quantile(np.linspace(0, 1, 40))])
        yield worst_fall(model, rows, column, values if way == "up" else values[::-1])


def breaches(model):
    return {each.column for each in model.check() if each.kind in ("direction", "unchecked")}


def test_a_free_tree_breaks_directions_and_both_oracles_see_it():
    model = tc.train(CREDIT, "Status", event="bad", max_depth=6, prune="none")
    assert all(fall > 0 for fall in sweeps(model, CREDIT, WAYS))
    assert breaches(model.describe(directions=WAYS)) == set(WAYS)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"derive": {"burden": "Amount / Income", "free": "Income - Expenses"}},
        {"prune": "none", "max_depth": 6, "criterion": "entropy", "weights": "Time"},
        pytest.param({"max_rules": 6}, marks=pytest.mark.slow),
        pytest.param({"algorithm": "guided"}, marks=pytest.mark.slow),
        pytest.param({"algorithm": "c45"}, marks=pytest.mark.slow),
        pytest.param({"prune": "reduced-error"}, marks=pytest.mark.slow),
        pytest.param({"branching": "multiway", "bins": 6}, marks=pytest.mark.slow),
    ],
)
def test_training_keeps_every_direction_with_the_rules_own_rates(options):
    model = tc.train(CREDIT, "Status", event="bad", directions=WAYS, **options)
    assert len(model.rules()) >= 5
    assert max(sweeps(model, CREDIT, WAYS)) == 0
    assert not breaches(model)
    if options.keys() <= {"derive", "max_rules", "prune"}:
        counted = (CREDIT["Status"] == "bad").groupby(model.rule_ids(CREDIT)).mean()
        assert model.rules().set_index("id")["event_rate"].to_dict() == pytest.approx(dict(counted))


def test_directions_hold_for_a_number_and_for_one_class_of_several():
    ways = {"Amount": "up", "Age": "up"}
    price = tc.train(CREDIT, "Price", directions=ways)
    home = tc.train(CREDIT, "Home", event="owner", directions=ways, max_depth=5)
    for model in (price, home):
        assert {"Amount", "Age"} & {column.name for column in model.ruleset.inputs}
        assert max(sweeps(model, CREDIT, ways)) == 0
        assert not breaches(model)


def test_the_best_cut_that_goes_the_right_way_is_taken():
    x = np.repeat(np.arange(10), 20)
    table = pd.DataFrame({"x": x, "y": np.where((x < 4) | (x > 8), "bad", "good")})
    options = {"event": "bad", "max_depth": 1, "prune": "none"}
    for way, cut in (("down", "x ≤ 3"), ("up", "x ≤ 8")):
        assert cut in tc.train(table, "y", directions={"x": way}, **options).rules()["when"][0]


def test_a_ratio_with_no_divisor_is_as_risky_as_the_highest():
    random = np.random.default_rng(1)
    table = pd.DataFrame(
        {"Debt": random.integers(1, 50, 900), "Income": random.integers(1, 99, 900)}
    )
    table["bad"] = table["Debt"] / table["Income"] > 1
    options = {"derive": {"burden": "Debt / Income"}, "directions": {"Income": "down"}}
    model = tc.train(table, "bad", event=True, **options)
    assert model.predict({"Debt": [20] * 3, "Income": [0, 1, 90]}).tolist() == [True, True, False]


def test_ordinal_text_and_booleans_take_a_direction():
    random = np.random.default_rng(2)
    grades, rates = ["C", "A", "D", "B"], np.array([0.1, 0.6, 0.3, 0.8])
    grade, flag = random.integers(0, 4, 2000), random.random(2000) < 0.5
    is_bad = random.random(2000) < rates[grade] - 0.1 * flag
    table = pd.DataFrame({"grade": np.take(grades, grade), "flag": flag, "bad": is_bad})
    ways = {"grade": "up", "flag": "up"}
    model = tc.train(table, "bad", event=True, ordinal={"grade": grades}, directions=ways)
    assert len(model.rules()) >= 3
    assert worst_fall(model, table, "grade", grades) == 0
    assert worst_fall(model, table, "flag", [False, True]) == 0
    assert not breaches(model)
    assert breaches(model.override("grade = 'C'", True)) == {"grade"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"directions": {"Income": "down"}, "event": None}, "name the event"),
        ({"directions": {"Income": "sideways"}}, "No direction 'sideways'"),
        ({"directions": {"Job": "up"}}, "'Job' holds categories"),
        ({"directions": {"Age": "up"}, "exclude": "Age"}, "not among the inputs"),
        ({"directions": WAYS, "derive": {"x": "Debt / (Income - Expenses)"}}, "either way"),
        ({"directions": WAYS, "derive": {"x": "Amount + Income"}}, "either way"),
        ({"directions": WAYS, "derive": {"x": "Balance / Income"}}, "'Balance' is not negative"),
    ],
)
def test_a_direction_that_could_not_be_kept_is_refused(options, message):
    table = CREDIT.assign(Balance=CREDIT["Assets"] - CREDIT["Debt"])
    with pytest.raises(tc.TreecompileError, match=message):
        tc.train(table, "Status", **{"event": "bad"} | options)


def random_rule_list(random, path):
    def condition(name):
        low, high = sorted(random.choice(GRID, 2).tolist())
        forms = [{"<=": low}, {">": low}, {">=": low, "<=": high}, {"in": [low, high]}]
        return {"column": name, **forms[random.integers(4)]}

    rules = [
        {
            "when": [
                condition(name) for name in random.choice(["x", "y"], random.integers(1, 3), False)
            ],
            "then": ["bad", "good"][random.integers(2)],
        }
        for _ in range(random.integers(1, 5))
    ]
    columns = [{"name": "x", "type": "number", "direction": "up", "special": [2]}]
    file = {
        "format": 2,
        "target": {"name": "t", "classes": ["bad", "good"], "event": "bad"},
        "columns": [*columns, {"name": "y", "type": "number", "direction": "down"}],
        "rules": [*rules, {"then": "good"}],
    }
    path.write_text(json.dumps(file))
    return tc.load(path)


def test_check_finds_a_breach_just_where_trying_every_row_does(tmp_path):
    values, verdicts = np.arange(-1, 6.5, 0.5), set()
    rows = pd.DataFrame(itertools.product([*values, np.nan], repeat=2), columns=["x", "y"])
    for seed in range(60):
        model = random_rule_list(np.random.default_rng(seed), tmp_path / "rules.json")
        orders = {"x": values[values != 2], "y": values[::-1]}
        broken = {name for name, order in orders.items() if worst_fall(model, rows, name, order)}
        assert breaches(model) == broken, seed
        verdicts.add(len(broken))
    assert verdicts == {0, 1, 2}


def test_check_follows_a_column_into_the_formulas_that_use_it():
    table = CREDIT[["Amount", "Price", "Status"]]
    options = {"derive": {"cover": "Amount / Price"}, "exclude": ["Amount", "Price"]}
    model = tc.train(table, "Status", event="bad", max_depth=1, prune="none", **options)
    assert not breaches(model.describe(directions={"Amount": "up"}))
    assert breaches(model.describe(directions={"Amount": "down"})) == {"cover"}
    assert breaches(model.describe(directions={"Amount": "up", "Price": "up"})) == {"Price"}
    blanks = {
        each.column for each in model.decide({"no": 0.1}, "yes").check() if each.kind == "blank"
    }
    assert blanks <= {"Amount", "Price"}


def test_check_and_the_document_say_what_was_proved_and_nothing_more(tmp_path):
    options = {"derive": {"load": "Amount / Income"}, "directions": WAYS, "max_depth": 4}
    model, rules = tc.train(CREDIT, "Status", event="bad", **options), tmp_path / "rules.json"
    proof = "As Income rises, the expected rate of “bad” never rises."
    for each, is_proved in ((model, True), (model.override("load > 40", "good"), False)):
        each.save(rules)
        each.export(tmp_path / "policy.md")
        for text in (run("check", rules, code=1).stdout, (tmp_path / "policy.md").read_text()):
            assert (proof in text) == is_proved
            assert ("a higher load can lower the outcome" in text) != is_proved
            assert "Income or Amount is negative" in text
