"""Page 1 and the document's wording, as a manager reads them."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from test_samples import INPUTS, loans

import treecompile as tc

BANDS = {"bands": {"decline": 0.3, "refer": 0.125}, "otherwise": "approve", "event": "bad"}


@pytest.fixture
def written(tmp_path):
    def write(model, **options):
        model.export(tmp_path / "policy.md", **options)
        return (tmp_path / "policy.md").read_text()

    return write


def by_outcome(text):
    header, _, *rows = text[text.index("| Outcome |") :].partition("\n\n")[0].splitlines()
    header, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in (header, *rows))
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


@pytest.mark.parametrize("kind", ["tree", "ensemble"])
def test_unseen_rows_lead_and_each_figure_names_its_rows(kind, written):
    old, new = loans(3000, 0), loans(2000, 1, strength=-0.5)
    boosted = GradientBoostingClassifier(n_estimators=20, max_depth=2).fit(old[INPUTS], old["y"])
    model = tc.train(old, "y", max_rules=8) if kind == "tree" else tc.from_model(boosted, old, "y")
    model = model.decide(**BANDS).validate(new, name="Q3")
    text, given = written(model), model.predict(new)
    for outcome, cells in by_outcome(text).items():
        assert [*cells.items()][1:3] == [
            ("Share (Q3)", f"{np.mean(given == outcome):.1%}"),
            ("Rate of “bad” (Q3)", f"{np.mean(new['y'][given == outcome] == 'bad'):.1%}"),
        ]
    assert "The outcomes are out of order (Q3)" in text
    assert "y is “bad”" in text


def test_a_default_build_leads_with_cross_validation(written):
    model = tc.train(loans(3000, 0), "y").decide({"decline": 0.3}, "approve", "bad")
    text, scores = written(model), model.ruleset.cross_validation
    rates = by_outcome(text)["decline"]
    assert float(rates["Rate of “bad” (Cross-validation)"][:-1]) < float(
        rates["Rate of “bad” (Development)"][:-1]
    )
    assert f"(AUC {scores.auc:.2f}," in text.partition("Open findings")[0]
    edited = written(model.override("noise > 1", "decline", data=loans(3000, 0)))
    assert "before any change by hand" in edited
    assert "Rate of “bad” (Cross-validation)" not in edited


def test_the_date_is_the_users(written):
    model = tc.train(loans(200, 0), "y")
    assert "| Ngày | 25/03/2026 |" in written(model.describe(date="2026-03-25"), lang="vi")
    with pytest.raises(tc.TreecompileError, match="2024-03-25"):
        model.describe(date="03/04/2026")


def test_an_estimate_is_short_and_exact_in_the_appendix(written):
    table = loans(600, 0).assign(price=lambda t: 1700 + 300 * t["debt"] + t["noise"] / 7)
    table["debt"] *= 100_000
    model = tc.train(table, "price", max_rules=3, exclude=["y", "noise"])
    body, appendix = written(model.describe(units={"price": "$", "debt": "$"})).split("## Appendix")
    body, appendix = body.replace("\\", ""), appendix.replace("\\", "")
    for estimate in model.rules()["then"]:
        assert f"| ≈ ${estimate:,.0f} |" in body
        assert f"${estimate:,}" in appendix
        assert f"{estimate:,}" not in body
    assert "debt is -$" in body
    assert "| Columns left out | y, noise |" in appendix
    assert not any(term in appendix for term in ("Confidence:", "AUC:", "Times the average:"))


def test_a_count_is_0_and_a_negative_one_still_has_its_route(written):
    table = {"calls": [0, 1, 2, 0] * 20, "y": ["ok", "bad", "bad", "ok"] * 20}
    text = written(tc.train(table, "y"))
    assert "| calls is 0 |" in text
    assert "| calls | less than 0 | R1 |" in text.partition("## Decision table")[2]
    table["calls"][0] = -1
    assert "| calls is 0 or less |" in written(tc.train(table, "y"))


def test_changes_are_in_words(written):
    data = loans(3000, 0)
    model = tc.train(data, "y", max_rules=2).describe(labels={"debt": "Owed"}).decide(**BANDS)
    cut = model.ruleset.body.tree.edges[0].cuts[0]
    model = model.move_cutoff("debt", cut, 1500.5).override("age IS NULL OR noise > 2", "refer")
    changes = written(model, lang="vi").split("## Các thay đổi")[1].split("##")[0]
    assert "refer từ 12,5% trở lên" in changes
    assert "Owed, từ" in changes
    assert "sang 1.500,5" in changes
    assert not any(mark in changes for mark in ("≥", "→", " OR ", "missing"))
