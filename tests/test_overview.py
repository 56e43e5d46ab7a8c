"""What the terminal shows of a model."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import CREDIT, run

import treecompile as tc
from treecompile.cli import printing


def conditions(output):
    """Each rule's, from a printed table."""
    start, end = re.search(r"(?m)^Rule +(If +)Then", output).span(1)
    left = output.rfind("\n", 0, start) + 1
    found = {}
    for line in output[end:].splitlines()[2:]:
        if name := line[: start - left].strip():
            own = found[name] = []
        own.append(line[start - left : end - left].strip())
    return {name: " ".join(parts) for name, parts in found.items()}


@pytest.mark.parametrize(("target", "metric"), [("Status", "AUC 0.7"), ("Price", "R² 0.")])
@pytest.mark.parametrize("width", [80, 130])
def test_build_fits_a_screen(target, metric, width, tmp_path, monkeypatch):
    monkeypatch.setattr(printing, "_PIPED_WIDTH", width)
    output = run("build", CREDIT, "-t", target, "-o", tmp_path / "my out").output
    assert sum(-(-len(line) // width) or 1 for line in output.splitlines()) <= 50
    for part in ("On unseen rows", metric, "The strongest rules", "rules.sql agrees", "Next:"):
        assert part in output
    assert f"treecompile show '{tmp_path}/my out/rules.json' --tree" in output


def test_the_strongest_rules_are_large_and_far_from_the_average(tmp_path):
    group = np.repeat(np.arange(60), [400, 400, *[10] * 58])
    rows = pd.DataFrame({"x": group, "y": np.select([group == 0, group == 1], [-90, 70], group)})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    given = ["-t", "y", "--prune", "none", "-o", tmp_path / "rules.json"]
    output = run("train", tmp_path / "rows.csv", *given).stdout
    assert re.findall(r"(?m)^R\d+", output)[:2] == ["R1", "R2"]
    assert "The strongest rules, of 60" in output and "which flatters it" in output


def test_a_rule_reads_the_same_everywhere(credit_model, credit, tmp_path):
    credit_model.save(rules := tmp_path / "rules.json")
    expected = dict(credit_model.rules()[["id", "when"]].to_numpy())
    assert conditions(run("show", rules).stdout) == expected
    assert conditions(run("evaluate", rules, CREDIT).stdout) == expected
    assert credit_model.evaluate(credit).rules["when"].tolist() == [*expected.values()]


def test_the_tree_as_a_tree(tmp_path):
    rows = pd.DataFrame({"x": [1, 1, 2, 2] * 5, "z": [*"abab"] * 5, "y": [*"nnny"] * 5})
    model = tc.train(rows, "y", prune="none", event="y").override("x > 9", "n", "Odd", data=rows)
    model.save(rules := tmp_path / "rules.json")
    assert run("show", rules, "--tree").stdout.splitlines()[2:] == [
        "If x > 9 → O1: n  (0 rows)",
        "All other rows  (20 rows, 25.0% y)",
        "├─ (x ≤ 1 OR missing) → R1: n  (10 rows, 0.0% y)",
        "└─ x > 1  (10 rows, 50.0% y)",
        "   ├─ (z = 'a' OR unseen OR missing) → R2: n  (5 rows, 0.0% y)",
        "   └─ z = 'b' → R3: y  (5 rows, 100.0% y)",
    ]
    result = run("show", rules, "--tree", "--limit", 2)
    assert "R2" not in result.stdout and "Showing 2 of 4 rules" in result.stderr
