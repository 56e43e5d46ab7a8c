"""No edit drops or contradicts an earlier one without a word."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from conftest import run
from test_failures import command

import treecompile as tc
from treecompile.cli import locking

BANDS = ["--event", "late", "--decide", "decline=0.5", "--otherwise", "approve"]


@pytest.fixture(scope="module")
def loans():
    """Up to a debt of 10, 20 and 30, a tenth, six tenths and nine tenths are late."""
    debt = np.repeat(np.arange(1, 31), 10)
    is_late = np.arange(300) % 10 < np.array([1, 6, 9])[(debt - 1) // 10]
    return pd.DataFrame({"debt": debt, "paid": np.where(is_late, "late", "early")})


@pytest.fixture
def rules(loans, tmp_path):
    tc.train(loans, "paid", max_depth=2, prune="none", min_leaf=100).save(tmp_path / "rules.json")
    return tmp_path / "rules.json"


def outcomes(path):
    return [rule.then for rule in tc.load(path).ruleset.rules]


def refused(path, *options):
    before = path.read_bytes()
    message = run("edit", path, *options, code=2).stderr
    assert path.read_bytes() == before
    return message


def change_in_the_file(path, rule_id, then):
    file = json.loads(path.read_text())
    next(node for node in file["tree"] if node.get("id") == rule_id)["then"] = then
    path.write_text(json.dumps(file))


def test_an_outcome_set_by_hand_outlives_new_bands_until_it_is_released(rules):
    run("edit", rules, "--outcome", "R1=refer")
    assert "R1=refer" in run("edit", rules, *BANDS).stderr
    assert outcomes(rules) == ["refer", "decline", "decline"]
    run("edit", rules, "--decide", "decline=0.7,refer=0.05", "--otherwise", "approve")
    run("edit", rules, *BANDS)  # though the bands before gave R1 the same outcome
    assert outcomes(rules) == ["refer", "decline", "decline"]
    run("export", rules, "-o", rules.with_suffix(".md"))
    assert "Set by hand, whatever the rate: R1." in rules.with_suffix(".md").read_text()
    run("edit", rules, *BANDS, "--release", "R1")
    assert outcomes(rules) == ["approve", "decline", "decline"]
    run("edit", rules, "--decide", "decline=0.05", "--otherwise", "approve")
    assert outcomes(rules) == ["decline"] * 3


def test_so_does_one_changed_in_the_file(rules):
    run("edit", rules, *BANDS)
    change_in_the_file(rules, "R3", "approve")
    assert "R3=approve" in run("edit", rules, "--decide", "decline=0.7", *BANDS[-2:]).stderr
    assert outcomes(rules) == ["approve"] * 3


def test_a_class_set_by_hand_cannot_stay_among_decisions(rules):
    change_in_the_file(rules, "R2", "early")
    run("edit", rules, "--override", "debt > 28", "--then", "late")
    assert "O1=late, R2=early" in refused(rules, *BANDS)
    assert "no rate" in refused(rules, *BANDS, "--release", "O1,R2")
    run("edit", rules, *BANDS, "--release", "*", "--outcome", "O1=decline")
    assert outcomes(rules) == ["decline", "approve", "decline", "decline"]


def test_an_override_is_not_left_with_the_old_name_of_a_band(rules):
    run("edit", rules, "--event", "late", "--decide", "decline=0.7,refer=0.3", *BANDS[-2:])
    run("edit", rules, "--override", "debt < 2", "--then", "refer")
    renamed = ["--decide", "decline=0.7,review=0.3", "--otherwise", "approve"]
    assert "--outcome O1=" in refused(rules, *renamed)
    assert "O1=refer" in run("edit", rules, *BANDS, "-o", rules.with_name("fewer.json")).stderr
    assert outcomes(rules.with_name("fewer.json"))[0] == "refer"
    run("edit", rules, *renamed, "--outcome", "O1=review")
    assert tc.load(rules).ruleset.outcomes == ("decline", "review", "approve")


def test_an_override_names_the_choices_that_it_overrules(rules):
    run("edit", rules, *BANDS, "--outcome", "R1=refer")
    assert (
        "overrules" not in run("edit", rules, "--override", "debt > 28", "--then", "refer").stderr
    )
    assert "O1=refer." in run("edit", rules, "--override", "debt > 25", "--then", "approve").stderr
    assert "R1=refer." in run("edit", rules, "--override", "debt < 3", "--then", "decline").stderr
    assert "No row can reach O1" in run("edit", rules, "--outcome", "O1=decline").stderr


def test_a_move_cannot_empty_a_rule_that_was_set_by_hand(rules):
    run("edit", rules, "--outcome", "R2=refer")
    assert "R2=refer" in refused(rules, "--move", "debt=10:25")
    run("edit", rules, "--move", "debt=10:15")


def test_a_reason_changes_with_its_outcome_on_request(rules):
    run("edit", rules, "--override", "debt > 28", "--then", "late", "--reason", "Large")
    assert "--reason" in run("edit", rules, "--outcome", "O1=refer").stderr
    assert tc.load(rules).explain({"debt": 30})["reasons"][0] == ["Large"]
    run("edit", rules, "--outcome", "O1=early", "--reason", "Secured")
    assert tc.load(rules).explain({"debt": 30})["reasons"][0] == ["Secured"]


def test_of_two_edits_at_once_the_later_is_refused(rules, loans):
    slow = subprocess.Popen(
        command("edit", rules, "--outcome", "R1=refer", "--data", "-"),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    # More than a pipe holds, so once it is written the rules have been loaded.
    slow.stdin.write(pd.concat([loans] * 500).to_csv(index=False).encode())
    run("edit", rules, "--outcome", "R2=review")
    assert b"changed while this edit ran" in slow.communicate(timeout=120)[1]
    assert (slow.returncode, outcomes(rules)) == (2, ["early", "review", "late"])
    assert list(rules.parent.iterdir()) == [rules]


def test_no_edit_can_write_between_the_last_look_and_the_write(rules):
    seen = locking.content_of(rules)

    def second_edit():
        with locking.unchanged(rules, seen):
            rules.write_text("second")

    with ThreadPoolExecutor() as pool:
        with locking.unchanged(rules, seen):
            second = pool.submit(second_edit)
            with pytest.raises(TimeoutError):
                second.result(timeout=0.2)
            rules.write_text("first")
        assert isinstance(second.exception(), tc.TreecompileError)
    assert rules.read_text() == "first"


def test_a_killed_edit_leaves_no_lock(rules):
    holder = (
        "import os, pathlib, sys; from treecompile.cli.locking import content_of, unchanged\n"
        "path = pathlib.Path(sys.argv[1])\n"
        "with unchanged(path, content_of(path)): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", holder, rules], check=False).returncode == 9
    run("edit", rules, "--outcome", "R1=refer")
    assert list(rules.parent.iterdir()) == [rules]


@pytest.mark.parametrize(
    "options",
    [
        "--override debt>28 --then late --override debt<2 --then late",
        "--outcome R1=refer --outcome R1=review",
        "--event late --decide decline=0.5 --decide decline=0.3 --otherwise approve",
        "--event late --decide decline=0.5 --otherwise approve --otherwise refer",
        "--event late --event early",
        "--title One --title Two",
        "--label debt=One --label Debt=Two",
        "--move debt=10:20 --move debt=20:25",
    ],
)
def test_a_repeated_option_does_not_replace_the_first(rules, options):
    assert re.search("twice|Choose one|Give it first", refused(rules, *options.split()))


def test_repeated_options_that_agree_all_land(rules):
    options = "--move debt=20:25 --move debt=10:20 --note A --note B --title T --title T"
    run("edit", rules, *options.split())
    assert list(tc.load(rules).rule_ids({"debt": [20, 25, 26]})) == ["R1", "R2", "R3"]
    assert tc.load(rules).ruleset.history[0].note == "A; B"


def test_an_edit_is_not_written_over_other_work(rules):
    other, plain = rules.with_name("other"), rules.read_text()
    with_reason = plain.replace('"id": "R1"', '"id": "R1", "reason": "Small"')
    for content in ("debt,paid\n1,late\n", '{"setting": 1}', with_reason):
        other.write_text(content)
        assert "--force" in refused(rules, "--title", "T", "-o", other)
        assert other.read_text() == content
    run("edit", rules, "--title", "T", "-o", other, "--force")
    other.write_text(plain)
    run("edit", rules, "--title", "T", "-o", other)


def test_a_new_target_does_not_drop_the_event_or_the_bands(loans, tmp_path):
    loans.to_csv(data := tmp_path / "loans.csv", index=False)
    refresh, path = ["--refresh", "--data", data, "--target", "paid"], tmp_path / "rules.json"
    from_case = tc.from_sql("CASE WHEN debt > 20 THEN 'late' ELSE 'fine' END")
    assert from_case.describe(event="late").refresh(loans, "paid").ruleset.target.event == "late"
    from_case.decide({"stop": 0.5}, "go", "late").save(path)
    assert "--decide" in refused(path, *refresh)
    from_case.describe(event="fine").save(path)
    assert "--event" in refused(path, *refresh)
    run("edit", path, *refresh, "--event", "late")
    assert (tc.load(path).ruleset.target.event, outcomes(path)) == ("late", ["late", "fine"])


def test_figures_lost_to_a_table_with_no_target_are_reported(rules, loans):
    loans[["debt"]].to_csv(data := rules.with_name("debts.csv"), index=False)
    assert "has 'paid'" in run("edit", rules, "--refresh", "--data", data).stderr
