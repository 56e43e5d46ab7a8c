"""A failure loses nothing, and damaged files give nothing but TreecompileError."""

import json
import os
import random
import re
import resource
import subprocess
import sys
from pathlib import Path

import lightgbm as lgb
import pandas as pd
import pytest
import xgboost as xgb
from conftest import CREDIT, ROOT, run
from strategies import random_ensemble, random_file, run_module
from test_from_sql import random_case

import treecompile as tc

ROUNDS = int(os.environ.get("TREECOMPILE_FUZZ", "300"))
TOKEN = re.compile(r'"[^"\n]*"|[\w.+-]+|\S')
ODD = [
    "-1",
    "0",
    "1",
    "2",
    "99999",
    "1e999",
    "-1e308",
    "9" * 30,
    "0.5",
    "nan",
    "null",
    "NULL",
    "true",
    "[]",
    "{}",
    '""',
    '"x"',
    "''",
    "(",
    "",
    "NOT",
    "x",
]


def mutated(text, chance):
    for _ in range(chance.choice([1, 1, 2, 4])):
        tokens = list(TOKEN.finditer(text))
        token = chance.choice(tokens)
        text = (
            text[: token.start()]
            + chance.choice([*ODD, *(t[0] for t in chance.choices(tokens, k=12))])
            + text[token.end() :]
        )
    return text[: chance.randrange(len(text))] if chance.random() < 0.05 else text


def fuzz(samples, load, path):
    """Whatever loads must also work, and save a file that loads again."""
    loaded = 0
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        path.write_text(mutated(chance.choice(samples), chance))
        try:
            model = load(path)
        except tc.TreecompileError:
            continue
        model.save(path.with_name("saved.json"))
        assert tc.load(path.with_name("saved.json")).fingerprint == model.fingerprint
        loaded += 1
        blank = dict.fromkeys(model.ruleset.columns)
        outcome = run_module(model.to_python())["predict"](blank)
        expected = model.predict([blank]).item(0)
        if outcome is None:  # a gap
            assert pd.isna(expected), seed
        else:
            assert outcome == (expected if model.classes else pytest.approx(expected)), seed
        model.export(path.with_name("policy.md"))
        try:
            model.to_sql("sqlite")
        except tc.TreecompileError as refusal:  # of a name or a text that SQL cannot have
            assert re.match("Cannot write exact SQL|SQL cannot tell", str(refusal)), seed
    assert loaded


def test_fuzz_rules_files(credit, tmp_path):
    model = tc.train(credit, "Status", max_depth=2, holdout=0.2).decide({"no": 0.4}, "yes", "bad")
    samples = [
        json.dumps(make(seed)) for make in (random_file, random_ensemble) for seed in range(4)
    ]
    for each in (
        model.override("Age < 20", "no", data=credit),
        tc.train(credit, "Price", max_depth=1),
    ):
        each.save(tmp_path / "rules.json")
        samples += [(tmp_path / "rules.json").read_text()] * 4
    fuzz(samples, tc.load, tmp_path / "rules.json")


@pytest.mark.slow
def test_fuzz_boosters(credit, tmp_path):
    x, y = credit[["Income", "Job"]].astype({"Job": "category"}), credit["Time"] % 3
    small = {"n_estimators": 1, "max_depth": 2}
    boosters = [
        xgb.XGBClassifier(enable_categorical=True, **small).fit(x, own)
        for own in (y.clip(0, 1), credit["Age"] % 3)
    ]
    fuzz(
        [each.get_booster().save_raw("json").decode() for each in boosters],
        tc.from_model,
        tmp_path / "model",
    )
    texts = [
        lgb.LGBMClassifier(verbose=-1, **small)
        .fit(x, credit[name].fillna("rent"))
        .booster_.model_to_string()
        for name in ("Status", "Home")
    ]
    fuzz(
        [re.sub(r"(?m)^\[(?!categorical).*\n", "", text) for text in texts],
        tc.from_model,
        tmp_path / "model",
    )


def test_fuzz_sql(credit_model, tmp_path):
    cases = [random_case(random.Random(seed), 1, 2) for seed in range(20)]
    fuzz(
        [*cases, credit_model.to_sql("postgres", "t")],
        lambda path: tc.from_sql(path.read_text()),
        tmp_path / "sql",
    )
    conditions = [
        "Records = 'yes' AND NOT (Amount BETWEEN 1 AND 1500 OR COALESCE(Job, 'a') IN ('a', NULL))",
        "d < DATE '2024-01-01'",
    ]
    fuzz(conditions, lambda path: credit_model.override(path.read_text(), "bad"), tmp_path / "sql")


def test_nesting_within_the_limit_is_read_and_past_it_refused(tmp_path):
    def nested(depth):
        return (
            "".join(f"CASE WHEN x > {n} THEN " for n in range(depth)) + "1" + " ELSE 0 END" * depth
        )

    assert len(tc.from_sql(nested(300)).rules()) == 301
    (tmp_path / "deep.json").write_text('{"format": 1, "origin": {"a": ' + "[" * 10**6)
    alternatives = " AND ".join(f"(a{n} > 1 OR b{n} > 1)" for n in range(40))
    for attempt in (
        lambda: tc.from_sql(nested(5000)),
        lambda: tc.from_sql(f"CASE WHEN {alternatives} THEN 1 END"),
        lambda: tc.load(tmp_path / "deep.json"),
        lambda: tc.from_model(tmp_path / "deep.json"),
    ):
        with pytest.raises(tc.TreecompileError):
            attempt()


def command(*arguments):
    return [sys.executable, "-m", "treecompile", *map(str, arguments)]


def test_a_full_disk_leaves_the_previous_files_whole(credit_model, tmp_path):
    run("build", ROOT / "examples/credit/rules.json", "-o", tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    credit_model.save(tmp_path / "new.json")

    def limit():  # room for the rules file, and none for the page
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    for arguments in (
        ["build", "new.json", "-o", "out"],
        ["predict", "new.json", CREDIT, "-o", "out/rules.sql"],
    ):
        result = subprocess.run(
            command(*arguments),
            cwd=tmp_path,
            preexec_fn=limit,
            capture_output=True,
            text=True,
            check=False,
        )
        assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
        assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_ctrl_c_leaves_the_previous_file_whole(credit_model, tmp_path, monkeypatch):
    def interrupted(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    (tmp_path / "rules.json").write_text("previous")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        credit_model.save(tmp_path / "rules.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


@pytest.mark.slow
def test_two_runs_at_once_with_nowhere_to_keep_compiled_code(tmp_path):
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "/proc/none",
    }
    arguments = command("build", ROOT / "examples/credit/rules.json", "-o", tmp_path)
    runs = [
        subprocess.Popen(
            arguments, env=os.environ | nowhere, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        for _ in range(2)
    ]
    assert [b"Compiling" in each.communicate()[1] and each.returncode == 0 for each in runs] == [
        True,
        True,
    ]
    assert len(list(tmp_path.iterdir())) == 4
    assert (tmp_path / "rules.py").read_text() == (ROOT / "examples/credit/rules.py").read_text()
