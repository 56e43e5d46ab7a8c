"""What a committee does to the decision table, and what comes of it."""

import json
import random

import openpyxl
import pandas as pd
import pytest
from conftest import CREDIT, run
from openpyxl.styles import Font
from strategies import model_of, random_ensemble

import treecompile as tc
from treecompile.formats import content
from treecompile.importers.registry import DECISION_TABLE, Stated


@pytest.fixture(scope="module")
def policy():
    """R1 and R2 have an Income of 74 or less, and R3 and R4 more. R5 and R6 have records."""
    trained = tc.train(CREDIT, "Status", max_rules=6, holdout=0.3)
    return trained.decide({"decline": 0.5, "refer": 0.25}, "approve", "bad")


class Table:
    """The exported workbook, open in a spreadsheet."""

    def __init__(self, model, path, **options):
        model.export(path, force=True, **options)
        self.path, self.book = path, openpyxl.load_workbook(path)
        self.sheet = self.book.active

    def line(self, rule):
        return next(cell.row for cell in self.sheet["A"] if cell.value == rule)

    def cell(self, rule, heading):
        line = rule if isinstance(rule, int) else self.line(rule)
        column = next((cell.column for cell in self.sheet[3] if cell.value == heading), None)
        column = column or self.sheet.cell(3, self.sheet.max_column + 1, heading).column
        return self.sheet.cell(line, column)

    def type(self, rule, **cells):
        for heading, text in cells.items():
            self.cell(rule, heading).value = text
        return self

    def insert(self, line, **cells):
        self.sheet.insert_rows(line)
        return self.type(line, **cells)

    def reorder(self, key):
        rows = sorted(self.sheet.iter_rows(min_row=4, values_only=True), key=key)
        self.sheet.delete_rows(4, len(rows))
        for row in rows:
            self.sheet.append(row)
        return self

    def saved(self):
        self.book.save(self.path)
        return self.path

    def read(self, data=None, target=None):
        result = DECISION_TABLE.read(self.saved(), data, target, Stated())
        tc.Model(result.model).save(self.path.with_suffix(".json"))
        self.model = tc.load(self.path.with_suffix(".json"))
        assert self.model.fingerprint == result.model.fingerprint
        return result

    def refusal(self):
        with pytest.raises(tc.TreecompileError) as error:
            self.read()
        return str(error.value)


@pytest.fixture
def table(policy, tmp_path):
    return Table(policy, tmp_path / "policy.xlsx")


def move_income(table):
    table.type("R1", Income="80 or less, or is not given").type("R2", Income="<=80 or blank")
    return table.type("R3", Income=">80").type("R4", Income="More than 80")


def actions(result):
    return [(change.action, *change.rules) for change in result.changes[:-1]]


def test_a_cut_off_moved_in_every_row_is_the_same_as_the_edit(policy, table, caplog):
    result = move_income(table).type("R1", Why="Agreed in March").read()
    edited = policy.move_cutoff("Income", 74, 80, note="Agreed in March").ruleset
    assert result.model.fingerprint == edited.fingerprint
    assert result.model.history[:-1] == edited.history
    assert not result.problems and not result.model.evidence
    assert "no longer hold" in caplog.text


def test_data_measures_the_same_samples_again(policy, table):
    result = move_income(table).read(CREDIT)
    edited = policy.move_cutoff("Income", 74, 80, data=CREDIT)
    assert table.model.rules().equals(edited.rules())
    assert result.changes[-1].changed == edited.ruleset.history[-1].changed > 0


def test_an_outcome_keeps_its_counts_and_outlasts_new_bands(policy, table):
    assert actions(table.type("R4", Then=" REFER").read()) == [("outcome", "R4")]
    assert table.model.rules().equals(policy.set_outcome("R4", "refer").rules())
    again = table.model.decide({"decline": 0.4, "refer": 0.2}, "approve")
    assert again.ruleset.rules[3].then == "refer"


def test_a_row_on_top_is_an_override(policy, table):
    result = table.insert(4, Then="refer", Records="no", Seniority="under 1").read()
    assert (actions(result), result.problems) == ([("override", "O1")], [])
    edited = policy.override("Records = 'no' AND Seniority < 1", "refer")
    assert result.model.fingerprint == edited.fingerprint


def test_a_rule_that_is_split_or_joined_stays_a_tree(policy, table, credit):
    table.type("R6", Seniority="> 2 and <= 10, or blank").type("R1", Home="-")
    table.sheet.delete_rows(table.line("R2"))
    result = table.insert(9, Then="approve", Records="yes", Seniority="> 10").read()
    assert not result.problems and not result.model.body.listed
    assert [rule.id for rule in result.model.rules] == ["R1", "R3", "R4", "R5", "R6", "R7"]
    before = pd.Series(policy.rule_ids(credit))
    expected = before.replace("R2", "R1").mask((before == "R6") & (credit.Seniority > 10), "R7")
    assert list(table.model.rule_ids(credit)) == list(expected)
    assert result.model.rules[-1].probabilities == policy.ruleset.rules[-1].probabilities


@pytest.mark.parametrize(("typed", "kind"), [("> 80", "gap"), ("> 70", "overlap")])
def test_a_cut_off_moved_in_one_row_alone(table, typed, kind):
    problems = table.type("R3", Income=typed).read().problems
    assert {problem.kind for problem in problems} == {kind}
    assert {table.cell(rule, "Income").coordinate for rule in ("R1", "R3")} <= {*problems[0].cells}
    assert (70 < problems[0].example["Income"] <= 80) and problems[0].example["Records"] == "no"
    assert ("gap" in [finding.kind for finding in table.model.check()]) == (kind == "gap")


def test_an_overlap_that_changes_no_outcome_is_still_a_mistake(table):
    table.type("R6", Then="decline", Seniority="> 1 or blank")
    assert [problem.kind for problem in table.read().problems] == ["overlap"]


def test_a_condition_that_is_typed_without_its_blank(table):
    (problem,) = table.type("R6", Seniority="> 2").read().problems
    assert problem.example == {"Records": "yes", "Seniority": None}
    assert "or is not given" in str(problem)


def test_a_deleted_row_leaves_a_gap(table):
    table.sheet.delete_rows(table.line("R5"))
    result = table.read()
    assert actions(result) == [("delete", "R5")]
    case = dict.fromkeys(result.model.columns) | result.problems[0].example
    assert list(table.model.rule_ids(pd.DataFrame([case]))) == ["gap"]


def test_a_row_at_the_foot_is_never_reached(table):
    (problem,) = table.insert(10, Rule="X1", Then="refer", Income="< 10").read().problems
    assert (problem.kind, problem.cells) == ("unreachable", ["A10"])
    assert ("unreachable", ["X1"]) in [(f.kind, f.rules) for f in table.model.check()]


def test_a_sort_is_harmless_or_is_reported(policy, table):
    chance = random.Random(0)
    assert table.reorder(lambda row: chance.random()).read().changes == ()
    table = Table(policy.override("Income < 20 OR Seniority > 30", "review"), table.path)
    assert table.sheet.auto_filter.ref is None
    result = table.reorder(lambda row: row[1]).read()
    assert {"order", "unreachable"} == {problem.kind for problem in result.problems}
    assert ("order",) in actions(result)


def test_alternatives_may_be_given_outcomes_of_their_own(policy, table):
    table = Table(policy.override("Income < 20 OR Age > 60", "review"), table.path)
    table.type(5, Then="decline").reorder(lambda row: (row[0], row[1] == "review")).read()
    cases = [{"Income": 10, "Age": 70}, {"Income": 10, "Age": 30}]
    frame = pd.DataFrame(cases).reindex(columns=list(policy.ruleset.columns))
    assert list(table.model.predict(frame)) == ["decline", "review"]


def test_the_table_may_be_moved_and_its_cells_merged(policy, table):
    records = table.cell("R1", "Records").column_letter
    table.sheet.move_range("A3:Z9", rows=2, cols=1)
    merged = chr(ord(records) + 1)
    table.sheet.merge_cells(f"{merged}6:{merged}9")
    table.sheet.title, table.sheet["B14"] = "Final", "Agreed by all"
    assert table.read().model.fingerprint == policy.fingerprint


def test_every_document_lists_the_changes(table):
    table.type("R1", Home="rent").sheet.delete_rows(9)
    model = table.insert(9, Then="refer", Records="yes", Seniority="> 2 & < 5").read().model
    assert {"condition", "add", "delete", "table"} <= {change.action for change in model.history}
    assert "Row of R6 deleted" in content(model, "policy.md")
    assert "Xóa dòng của R6" in content(model, "policy.md", lang="vi")


@pytest.mark.parametrize(
    ("heading", "typed", "advice"),
    [
        ("Then", "aprove", "Did you mean 'approve'"),
        ("Then", "decline?", "Did you mean 'decline'"),
        ("Then", None, "no outcome"),
        ("Home", "rent or onwer", "No category 'onwer'. Did you mean 'owner'"),
        ("Home", "“castle”", "edit --override"),
        ("Income", "70-80", "Write it like"),
        ("Income", "=80", "formula"),
        ("Income", "#REF!", "Cannot read"),
    ],
)
def test_a_cell_that_is_unclear_is_refused_by_its_address(table, heading, typed, advice):
    message = table.type("R1", **{heading: typed}).refusal()
    assert message.startswith(table.cell("R1", heading).coordinate) and advice in message


def test_what_would_widen_a_rule_unseen_is_refused(policy, table):
    assert "no field 'Height'" in table.type("R1", Height="> 180").refusal()
    assert "no field 'Height'" in table.type("R1", Height="“tall”").refusal()
    table = Table(policy, table.path)
    table.cell(3, "Income").value = "Salary"
    assert "lost the heading 'Income'" in table.refusal()
    assert "Row 4 has no condition" in Table(policy, table.path).insert(4, Then="refer").refusal()
    table = Table(policy, table.path)
    table.sheet["B5"].font = Font(strike=True)
    assert "B5 is struck through" in table.refusal()
    table = Table(policy, table.path)
    table.book.copy_worksheet(table.sheet)
    assert "both hold" in table.refusal()
    table = Table(policy, table.path)
    table.book["treecompile"]["A1"] = table.book["treecompile"]["A1"].value[:-40]
    assert "damaged" in table.refusal()


def test_an_estimate_is_a_number_or_its_text(tmp_path):
    model = tc.train(CREDIT, "Amount", max_rules=3).describe(units={"Amount": "$"})
    table = Table(model, tmp_path / "t.xlsx", lang="vi")
    table.sheet["B4"], table.sheet["B5"] = 900.5, "$1.200,25"
    outcomes = [rule.then for rule in table.read().model.rules]
    assert outcomes == [900.5, 1200.25, model.ruleset.rules[2].then]


def test_rules_from_sql_are_measured_against_a_target(tmp_path):
    from_case = tc.from_sql("CASE WHEN Income < 80 THEN 'decline' ELSE 'approve' END")
    table = Table(from_case, tmp_path / "t.xlsx").type(4, Income="< 90")
    model = table.read(CREDIT, "Status").model
    assert model.target.classes == ("bad", "good")
    assert model.evidence["development"].covered[0] == (pd.read_csv(CREDIT).Income < 90).sum()


def test_the_commands(policy, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policy.save("old.json")
    assert "no changes" in run("import", table.saved(), "-o", "same.json").stdout
    run("diff", "old.json", "same.json")
    table.type("R3", Income="> 80")
    assert "Gap at" in run("import", table.saved(), "-o", "gap.json", code=1).stdout
    report = json.loads(run("build", table.path, "-o", "gap", "--json", code=1).stdout)
    assert (report["problems"][0]["kind"], report["files"]) == ("gap", [])
    run("build", move_income(table).saved(), "--data", CREDIT, "-o", "out")
    assert (
        "161 of 4,454" in run("diff", "old.json", "out/rules.json", "--data", CREDIT, code=1).stdout
    )
    run("import", table.type("R3", Then="approved").saved(), "-o", "new.json", code=2)
    run("import", table.path, "-o", "new.json", "--new-decision")
    assert "not data" in run("train", table.path, "-t", "Then", "-o", "t.json", code=2).stderr


def test_other_workbooks(credit, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    credit[:200].to_excel("data.xlsx", index=False)
    assert "use train or build" in run("import", "data.xlsx", code=2).stderr
    run("train", "data.xlsx", "-t", "Status")
    model_of(random_ensemble(4)).export("sum.xlsx")
    assert "ensemble" in run("import", "sum.xlsx", code=2).stderr
    del table.book["treecompile"]  # as version 0.2.0 wrote it
    for command in ("import", "build"):
        assert "earlier treecompile" in run(command, table.saved(), code=2).stderr
