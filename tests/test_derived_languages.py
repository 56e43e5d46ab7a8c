"""Code in each language works out derived columns in doubles, to the last bit."""

import subprocess

import pandas as pd
import pytest
from compilers import STRICT, built, in_every_language, need
from formula_files import (
    CODED_ROWS,
    INPUTS,
    coded_tree,
    rule_ids,
    some_rows,
    telling_policy,
    telling_sum,
    with_derived,
)
from installing import Installed, only_in
from strategies import ensemble_result, model_of
from test_languages import NAMES

import treecompile as tc
from treecompile.formats import content

slow = pytest.mark.slow

ROWS = some_rows(200)


@in_every_language
def test_a_policy(suffix, tmp_path):
    file, rows = telling_policy(ROWS)
    assert built(model_of(file), suffix, tmp_path)(rows)["rule_id"] == rule_ids(file, rows)


@slow
@in_every_language
def test_an_ensemble(suffix, tmp_path):
    file = telling_sum(ROWS)
    expected = [ensemble_result(file, with_derived(row))[0] for row in ROWS]
    assert built(model_of(file), suffix, tmp_path)(ROWS)["prediction"] == expected


@slow
@in_every_language
def test_special_codes_beside_names_that_the_code_uses(suffix, tmp_path):
    file = coded_tree()
    expected = rule_ids(file, CODED_ROWS)
    names = ["derive ratio", "Policy derive ratio", "part1", "float64", "NaN", "nan", *NAMES]
    for name in names:
        quoted = '"' + name.replace('"', '""') + '"'
        derived = {"name": f"{name}!", "type": "number", "formula": f"{quoted} * 2 + ratio_"}
        file["columns"] += [{"name": name, "type": "number"}, derived]
    file["columns"].append({"name": "ratio_", "type": "number"})
    file["rules"] = [{"when": [{"column": f"{name}!", ">": 0} for name in names], "then": 0}]
    file["rules"][0] |= {"id": "O1"}
    for place, leaf in enumerate((node for node in file["tree"] if "then" in node), 1):
        leaf["id"] = f"R{place}"
    rows = [row | dict.fromkeys(names, -1.0) | {"ratio_": 1.0} for row in CODED_ROWS]
    rows.append(rows[0] | {"ratio_": 3.0})
    assert built(model_of(file), suffix, tmp_path)(rows)["rule_id"] == [*expected, "O1"]


def test_c_where_the_compiler_may_fuse(tmp_path, monkeypatch):
    monkeypatch.setitem(STRICT, ".c", "-march=native -ffp-contract=fast")
    file, rows = telling_policy(ROWS)
    assert built(model_of(file), ".c", tmp_path)(rows)["rule_id"] == rule_ids(file, rows)


@slow
def test_go_has_no_fused_instruction_on_arm(tmp_path, monkeypatch):
    need(".go")
    monkeypatch.setenv("GOARCH", "arm64")
    (tmp_path / "rules.go").write_text(content(model_of(telling_policy(ROWS)[0]).ruleset, "a.go"))
    command = ["go", "build", "-gcflags=-S", "rules.go"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "FMULD" in done.stderr
    assert not [name for name in ("FMADD", "FMSUB", "FNMADD", "FNMSUB") if name in done.stderr]


def test_a_row_does_not_give_a_derived_column():
    text = content(model_of(coded_tree()).ruleset, "rules.c")
    assert 'double a; // "a"\n    double b; // "b"\n} rules_row;' in text
    assert '// The derived column "ratio" is "a / b".' in text


@only_in("sqlite", "postgres")
def test_a_function_in_an_engine(engine):
    file, rows = telling_policy(ROWS)
    table = engine.load(dict.fromkeys([*INPUTS, "ask"], "number"), rows)
    with Installed(engine, model_of(file), ["rule_id"], flags=["-O2", "-march=native"]) as function:
        assert [name for (name,) in function.on(table)] == rule_ids(file, rows)


@slow
@pytest.mark.parametrize(("name", "options"), [("a.mjs", {}), ("a.c", {"dialect": "sqlite"})])
def test_verify_reads_the_sources_and_sees_a_changed_formula(name, options, tmp_path):
    need(name[1:])
    rows = [(f"${debt:,}", pay, debt / pay > 300) for debt in range(0, 4000, 70) for pay in (3, 9)]
    data, folder = tmp_path / "loans.csv", tmp_path / "shipped"
    pd.DataFrame(rows, columns=["debt", "pay", "bad"]).to_csv(data, index=False)
    model, path = tc.train(data, "bad", derive={"burden": "debt / pay"}), folder / name
    folder.mkdir()
    model.export(path, **options)
    assert model.verify(data, folder=folder).ok
    path.write_text(path.read_text().replace("return debt / pay", "return debt / (pay + 1)"))
    assert not model.verify(data, folder=folder).ok
