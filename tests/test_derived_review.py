"""What is done to a trained model, when it has derived columns."""

import numpy as np
import pandas as pd
import pytest
from formula_files import CODED_ROWS, FORMULAS, coded_tree, some_rows, telling_policy, telling_sum
from strategies import frame_of, model_of
from test_from_table_edits import Table

import treecompile as tc


def loans(seed, debts=900):
    random = np.random.default_rng(seed)
    debt, income = random.integers(0, debts, 1500), random.integers(100, 2000, 1500)
    table = pd.DataFrame({"Debt": debt, "Income": income, "Kids": random.integers(0, 3, 1500)})
    table["bad"] = debt / income > 0.5
    table.loc[:59, ["Income", "bad"]] = -999, True
    return table


LOANS = loans(0)


@pytest.fixture(scope="module")
def model():
    derive = {"burden": "Debt / Income", "heads": "Kids + 1"}
    return tc.train(LOANS, "bad", derive=derive, special={"Income": [-999]}, max_rules=2)


def test_monitor_watches_the_inputs_and_the_rules(model):
    assert not model.monitor(loans(1).assign(burden=99)).alerts
    alerts = model.monitor(loans(1, debts=400)).alerts
    assert any("Debt" in alert.message for alert in alerts)
    assert any("share of R1 rose" in alert.message for alert in alerts)


@pytest.mark.parametrize(
    ("code", "said"), [(-999, "is code -999 rose from 4.0%"), (-1, "from 0.0%")]
)
def test_monitor_tells_a_special_code_from_a_new_one(model, code, said):
    later = loans(1)
    later.loc[1300:, "Income"] = code
    [alert] = [each for each in model.monitor(later).alerts if each.subject == "Income"]
    assert said in alert.message


def test_an_ensemble_is_measured_and_watched():
    formulas, rows = {"ratio": FORMULAS["ratio"]}, some_rows(600)
    total, table = model_of(telling_sum(rows, formulas)), frame_of(rows).astype(float)
    total = total.refresh(table.assign(y=total.predict(table)))
    assert not total.monitor(table).alerts
    assert total.monitor(table.assign(b=0.0)).alerts


def test_a_pupil_may_use_its_teachers_formulas_and_its_own(model):
    pupil = model.distill(LOANS, max_rules=2)
    assert pupil.ruleset.formulas == model.ruleset.formulas
    assert (pupil.predict(LOANS) == model.predict(LOANS)).mean() > 0.995
    turned = model.distill(LOANS, max_rules=3, derive={"burden": "Income / Debt"})
    assert turned.ruleset.columns["burden"].formula == "Income / Debt"
    assert (turned.predict(LOANS) == model.predict(LOANS)).mean() > 0.95


def test_refresh_counts_rows_that_have_only_the_inputs(model):
    later = loans(2).rename(columns={"bad": "late"}).drop(columns="Kids")
    fresh = model.refresh(later, target="late").ruleset.current_evidence
    assert fresh.covered.tolist() == [*pd.Series(model.rule_ids(later)).value_counts().sort_index()]


def test_a_reading_is_set_on_the_inputs(model):
    with pytest.raises(tc.TreecompileError, match="'burden' is derived as Debt / Income"):
        model.set_reading("burden", blanks=["?"])
    rows = pd.DataFrame({"Debt": ["1", "?"], "Income": [900, 900]})
    assert model.set_reading("Debt", blanks=["?"]).predict(rows).tolist() == [False, True]


def test_groups_of_a_derived_column(model):
    groups = model.evaluate(LOANS.assign(heads=0), by="heads").groups
    assert dict(zip(groups["group"], groups["rows"], strict=True)) == dict(
        (LOANS["Kids"] + 1).value_counts()
    )
    assert model.evaluate(LOANS, by="Kids").groups["rows"].sum() == len(LOANS)


def test_a_cut_off_is_moved_by_command_or_in_the_workbook(model, tmp_path):
    [cut] = next(model.ruleset.conditions()).cuts
    moved = model.move_cutoff("burden", cut, 0.75, data=LOANS)
    ratio = LOANS["Debt"] / LOANS["Income"]
    assert moved.predict(LOANS).tolist() == ((ratio > 0.75) | (LOANS["Income"] < 0)).tolist()
    table = Table(model, tmp_path / "policy.xlsx")
    assert [cell.value for cell in table.sheet[3]][:3] == ["Rule", "Then", "burden"]
    result = table.type("R1", burden="<= 0.75").type("R2", burden="> 0.75 or blank").read(LOANS)
    assert result.model.fingerprint == moved.fingerprint and not result.problems


def test_a_new_row_may_test_an_input_or_another_derived_column(model, tmp_path):
    table = Table(model, tmp_path / "policy.xlsx")
    table.insert(4, Then="False", heads="3", Income="-999").read()
    rows = pd.DataFrame({"Debt": 5, "Income": -999, "Kids": [2, 1]})
    assert table.model.predict(rows).tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("<= 5 except -999", [-998, 0]),
        ("5 or less, except -999 or -998, or is not given", [0, None]),
        ("-998 or over 5", [-998, 9]),
    ],
)
def test_a_cell_may_name_special_codes(text, taken, tmp_path):
    table = Table(model_of(coded_tree()), tmp_path / "policy.xlsx")
    table.insert(4, Rule="new", Then=7, b=text).read()
    values = [-999, -998, 0, 9, None]
    reached = table.model.rule_ids(frame_of([{"a": 1, "b": b} for b in values]))
    assert [b for b, rule in zip(values, reached, strict=True) if rule == "new"] == taken


@pytest.mark.parametrize("text", ["> 5 except -999", "<= 5 except 3"])
def test_only_a_code_within_the_bounds_can_be_excepted(text, tmp_path):
    table = Table(model_of(coded_tree()), tmp_path / "policy.xlsx")
    assert "Cannot read" in table.type("R1", b=text).refusal()


def test_the_workbook_shows_a_formula_and_takes_no_other(model, tmp_path):
    table = Table(model, tmp_path / "policy.xlsx")
    lead = table.sheet["A2"]
    assert lead.value.endswith("\nburden = Debt / Income")
    lead.value = lead.value.replace("Debt / Income", "Debt / Income / 12")
    assert "A2: 'burden = Debt / Income / 12' is not the rules' formula" in table.refusal()


@pytest.mark.parametrize("lang", ["en", "vi"])
@pytest.mark.parametrize("file", [coded_tree(), telling_policy(CODED_ROWS[::3])[0]])
def test_an_unedited_workbook_comes_back_the_same(file, lang, tmp_path):
    model = model_of(file)
    model.export(tmp_path / "policy.xlsx", lang=lang)
    back = tc.from_table(tmp_path / "policy.xlsx")
    assert back.fingerprint == model.fingerprint and not back.ruleset.history
