"""Rules files that the first release saved open whole, and give the answers that it gave."""

import json

import numpy as np
import pytest
from conftest import ROOT

import treecompile as tc

FOLDER = ROOT / "tests" / "format1"
FROZEN = [*map(json.loads, (FOLDER / "expected.jsonl").read_text().splitlines())]


@pytest.fixture(params=FROZEN, ids=lambda frozen: frozen["name"])
def frozen(request):
    return request.param


@pytest.fixture
def saved_again(frozen, tmp_path):
    tc.load(FOLDER / f"{frozen['name']}.json").save(tmp_path / "rules.json")
    return tmp_path / "rules.json"


def test_the_fingerprint_and_answers_are_the_same(frozen, saved_again):
    table = FOLDER / frozen["table"]
    for model in map(tc.load, (FOLDER / f"{frozen['name']}.json", saved_again)):
        assert model.fingerprint == frozen["fingerprint"]
        expected = frozen["predictions"]
        if not model.classes:  # through exp, which may round otherwise on another machine
            expected = pytest.approx(expected, rel=1e-14)
        assert model.predict(table).tolist() == expected
        if "rule_ids" in frozen:
            assert model.rule_ids(table).tolist() == frozen["rule_ids"]
        if "first_probabilities" in frozen:
            shares = model.predict_proba(table)[:3]
            np.testing.assert_allclose(shares, frozen["first_probabilities"], rtol=1e-14)


def test_saving_again_loses_nothing(frozen, saved_again):
    old = json.loads((FOLDER / f"{frozen['name']}.json").read_text())
    new = json.loads(saved_again.read_text())
    assert old.pop("format") == 1
    named = [old.pop("target"), *old.pop("columns")]
    for was, now in zip(named, [new["target"], *new["columns"]], strict=True):
        assert was.items() <= now.items()
    assert old == {key: new[key] for key in old}


def test_its_generated_code_agrees(frozen):
    result = tc.load(FOLDER / f"{frozen['name']}.json").verify(FOLDER / frozen["table"])
    assert result.ok, str(result)
