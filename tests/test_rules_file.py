"""The rules file: its schema, its stability, and what it refuses."""

import json

import jsonschema
import pytest
from conftest import ROOT
from strategies import header, model_of, random_file

import treecompile as tc
from treecompile.ir.format import json_schema

SCHEMA = json.loads((ROOT / "docs" / "rules.schema.json").read_text())
LOW, HIGH = {"column": "x", "<=": 1}, {"column": "x", ">": 1, "missing": True}


def stump(first=LOW, second=HIGH, **changes):
    tree = [
        {"depth": 0},
        {"depth": 1, "when": first, "then": "a"},
        {"depth": 1, "when": second, "then": "b"},
    ]
    return header(["a", "b"], {"x": "number", "t": "text"}) | {"tree": tree} | changes


def test_the_published_schema_is_current():
    assert json.loads(json.dumps(json_schema())) == SCHEMA


def test_saved_files_meet_the_schema(credit_model, tmp_path):
    for model in [credit_model, *(model_of(random_file(seed)) for seed in range(10))]:
        model.save(tmp_path / "rules.json")
        jsonschema.validate(json.loads((tmp_path / "rules.json").read_text()), SCHEMA)


def test_a_round_trip_keeps_everything(credit_model, tmp_path):
    credit_model.save(tmp_path / "rules.json")
    loaded = tc.load(tmp_path / "rules.json")
    assert loaded.rules().equals(credit_model.rules())
    assert loaded.to_python() == credit_model.to_python()


def test_the_fingerprint_follows_behaviour_alone():
    fingerprint = model_of(stump()).fingerprint
    assert model_of(stump(origin={"note": "x"})).fingerprint == fingerprint
    assert (
        model_of(stump(LOW | {"missing": True}, HIGH | {"missing": False})).fingerprint
        != fingerprint
    )


def test_figures_do_not_survive_a_change_by_hand(credit_model, tmp_path, caplog):
    credit_model.save(tmp_path / "rules.json")
    file = json.loads((tmp_path / "rules.json").read_text())
    leaf = file["tree"][-1]
    leaf["then"] = "good" if leaf["then"] == "bad" else "bad"
    assert model_of(file).rules()["covered"].isna().all()
    assert "statistics dropped" in caplog.text


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (stump(format=3), "newer treecompile"),
        (stump(LOW | {"<=": 2}), r'">": 1, "<=": 2} goes to two branches - at `\$.tree\[1\]`'),
        (stump(LOW | {"<=": 0}), "goes to no branch"),
        (stump(LOW, HIGH | {"missing": False}), '"missing": true} goes to no branch'),
        (stump({"column": "X ", "<=": 1}), "No column 'X '. Did you mean 'x'"),
        (stump({"column": "x", "=": 1}), r"unknown field `=` - at `\$.tree\[1\].when`"),
        (stump({"column": "x", "<=": "1"}), "'1' is not a number"),
        (stump({"column": "t", "<=": 1}), "'t' is text"),
        (stump({"column": "t", "in": ["a"]}), "all on one column"),
        (stump(target={"name": "y", "classes": ["a", "c"]}), "No class 'b'"),
        (stump(tree=[{"depth": 0}, {"depth": 2, "when": LOW}]), "a parent one level up"),
        (stump(tree=[{"depth": 0}]), "needs 'then'"),
        (stump(tree=[]), "needs 'rules' or a 'tree'"),
        (stump(rules=[{"id": "R2", "when": [LOW], "then": "a"}]), "'R2' appears twice"),
        (stump(rules=[{"id": "-- x", "when": [LOW], "then": "a"}]), r"\$.rules\[0\].id"),
    ],
)
def test_a_fault_is_named_with_its_place(file, message):
    with pytest.raises(tc.TreecompileError, match=message):
        model_of(file)


def test_a_syntax_error_gives_its_line(tmp_path):
    (tmp_path / "rules.json").write_text('{\n"format": 1,\n"target" {}\n}')
    with pytest.raises(tc.TreecompileError, match=r"rules\.json .*line 3"):
        tc.load(tmp_path / "rules.json")


def test_the_weights_of_an_ensembles_leaves_are_kept_outside_its_fingerprint(credit, tmp_path):
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(2, max_depth=2, random_state=0)
    model, path = tc.from_model(forest.fit(credit[["Age"]], credit["Price"])), tmp_path / "m.json"
    model.save(path)
    assert [own.sum() for own in tc.load(path).ruleset.body.weights] == [len(credit)] * 2
    path.write_text(path.read_text().replace('"weights": [', '"weights": [1', 1))
    assert tc.load(path).fingerprint == model.fingerprint
    path.write_text(path.read_text().replace('"weights": [', '"weights": [1, ', 1))
    with pytest.raises(tc.TreecompileError, match="one for each leaf"):
        tc.load(path)
