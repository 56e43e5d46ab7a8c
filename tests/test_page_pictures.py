"""The pictures say what the rules do, and each sheet of a PDF or Word file says whose it is."""

import io
import re
import zipfile
from dataclasses import replace
from functools import cache

import docx
import numpy as np
import pandas as pd
import pypdf
import pytest
from strategies import chain_file, header, model_of, random_file, random_rows, rule_reached
from test_documents import as_html, literally

import treecompile as tc
from treecompile.document.measures import rule_measures
from treecompile.document.pictures import gains_picture, range_pictures
from treecompile.document.tree_pictures import tree_pictures
from treecompile.document.wording import Wording
from treecompile.formats import content
from treecompile.ir.model import Evidence


@cache
def long_names():
    chance, name = np.random.default_rng(0), "MAXIMUM_WORKING_CAPITAL_AMOUNT"
    amounts, region = chance.integers(1, 900, 600) * 10**6, chance.integers(0, 20, 600)
    table = pd.DataFrame({name: amounts, "region": [f"Province number {n}" for n in region]})
    return tc.train(table.assign(y=amounts + 6e8 * (region % 2)), "y", max_depth=3, holdout=0.3)


def wide_split(branches, values=None):
    """One split, with a branch for each category."""
    names = [f"c{n}" for n in range(branches - 1)]
    tests = [*({"in": [name]} for name in names), {"not_in": names, "missing": True}]
    leaves = [
        {"depth": 1, "when": {"column": "kind", **test}, "then": then}
        for test, then in zip(tests, values or range(branches), strict=True)
    ]
    return model_of(header([], {"kind": "text"}) | {"tree": [{"depth": 0}, *leaves]})


def drawn(draw, ruleset):
    words = Wording(ruleset)
    return draw(words, rule_measures(words))


def texts(picture):
    return re.findall(r"<text[^>]*>([^<]*)", picture.svg)


def follow(pictures, row):
    """The rule that a reader reaches. At each fork, just one branch may fit."""
    lines, depth = pictures[0].outline, 0
    while True:
        branches = [at for at, (level, _) in enumerate(lines) if level == depth]
        named = [at for at in branches if "further branches" not in lines[at][1]]
        parts = {at: lines[at][1].split(" → ")[0].split(" is ", 1) for at in named}
        fitting = [at for at, (field, what) in parts.items() if literally(what, row[field])]
        (taken,) = fitting or set(branches) - set(named)
        end = lines[taken][1].partition(" → ")[2]
        if end.startswith("Go to part"):
            lines, depth = pictures[int(end.split()[3]) - 1].outline, 0
        elif end:
            return end.split(" · ")[0]
        else:
            stop = next((at for at in branches if at > taken), None)
            lines, depth = lines[taken + 1 : stop], depth + 1


@pytest.mark.parametrize("seed", range(30))
def test_the_tree_leads_to_the_same_rule(seed):
    file = random_file(seed) if seed else chain_file(40)
    file.pop("rules", None)
    if len(file.get("tree", ())) < 2:
        file = chain_file(seed)
    pictures = list(drawn(tree_pictures, model_of(file).ruleset))
    for row in random_rows(file, seed, 60):
        assert follow(pictures, row) == rule_reached(file, row)[0]


def test_a_wide_split_continues_in_further_parts():
    pictures = list(drawn(tree_pictures, wide_split(20).ruleset))
    assert [rule for each in pictures for rule in each.rules] == [f"R{n + 1}" for n in range(20)]
    assert [follow(pictures, {"kind": kind}) for kind in ("c0", "c12", None)] == [
        "R1",
        "R13",
        "R20",
    ]
    assert "anything but “c0”" in pictures[1].lead


def test_a_long_list_is_given_whole_in_a_note():
    first = next(drawn(tree_pictures, long_names().ruleset))
    assert "as in note 1.1" in texts(first)
    assert first.notes[0].count("Province number") == 10


def test_each_box_has_its_cases_and_rate(credit):
    model = tc.train(credit, "Status", max_depth=2, prune="none").describe(event="bad")
    model = model.override("Amount > 2000", "bad", data=credit)
    (picture,) = drawn(tree_pictures, model.ruleset)
    rest = credit.assign(rule=model.rule_ids(credit)).query("rule != 'O1'")
    shown = " ".join(texts(picture))
    assert shown.startswith("Cases that no earlier rule took")
    for rows in (rest, rest.query("rule in ('R1', 'R2')"), rest.query("rule == 'R4'")):
        assert f"{len(rows):,} cases {(rows['Status'] == 'bad').mean():.1%} “bad”" in shown


def with_samples(**counts):
    """R1 expects 20% and R2 5%. A sample is each rule's good and bad cases, or else its cases."""
    tree = [
        {"depth": 0},
        *(
            {"depth": 1, "when": {"column": "x", **test}, "then": "good", "probabilities": shares}
            for test, shares in (({"<=": 0}, [0.8, 0.2]), ({">": 0, "missing": True}, [0.95, 0.05]))
        ),
    ]
    model = model_of(header(["good", "bad"], {"x": "number"}) | {"tree": tree})
    evidence = {
        name: Evidence("", int(own.sum()), *((own.sum(1), own) if own.ndim > 1 else (own,)))
        for name, own in zip(counts, map(np.array, counts.values()), strict=True)
    }
    return replace(model.describe(event="bad").ruleset, evidence=evidence, current=min(counts))


def test_the_gains_curve_is_not_ordered_by_the_sample_that_it_shows():
    picture = drawn(gains_picture, with_samples(later=[[95, 5], [80, 20]]))
    (points,) = re.findall(r'points="([^"]*)', picture.svg)
    bottom, middle, top = (float(point.split(",")[1]) for point in points.split())
    assert (bottom - middle) / (bottom - top) == pytest.approx(5 / 25)


def test_the_charts_take_any_samples_and_fit_their_rates():
    quarters = {f"Q{n}": [[850, 150 + n], [950, 50]] for n in range(1, 6)}
    ruleset = with_samples(unlabelled=[10, 20], **quarters)
    (ranges,), gains = drawn(range_pictures, ruleset), drawn(gains_picture, ruleset)
    assert texts(ranges)[:5] == texts(gains)[:5] == list(quarters)
    assert len(set(re.findall(r'<polyline.*? stroke="(.*?)"', gains.svg))) == 5
    assert texts(ranges)[-1] == "20%"


def test_only_a_rules_id_is_linked():
    rules = [{"when": [{"column": "R2", "in": ["R1"]}], "then": "a"}, {"then": "b"}]
    rules[0]["reason"] = "Unlike “R1”, R11 or R2, see R1."
    page = as_html(model_of(header(["a", "b"], {"R2": "text"}) | {"rules": rules}), ".html")
    assert 'Unlike “R1”, R11 or R2, see <a href="#rule-R1">R1</a>.' in page


def test_every_sheet_of_a_pdf_has_the_fingerprint_and_its_number():
    model = long_names()
    sheets = pypdf.PdfReader(io.BytesIO(content(model.ruleset, "policy.pdf"))).pages
    for number, sheet in enumerate(sheets, 1):
        assert re.search(rf"{model.fingerprint}\s*{number} / {len(sheets)}", sheet.extract_text())


def test_so_has_every_footer_of_a_firms_word_file(tmp_path):
    letterhead, model = docx.Document(), wide_split(2)
    letterhead.sections[0].different_first_page_header_footer = True
    letterhead.settings.odd_and_even_pages_header_footer = True
    (tmp_path / "document").mkdir()
    letterhead.save(tmp_path / "document" / "policy.docx")
    file = io.BytesIO(content(model.ruleset, "policy.docx", templates=tmp_path))
    with zipfile.ZipFile(file) as archive:
        footers = [archive.read(f"word/footer{n}.xml").decode() for n in (1, 2, 3)]
    assert all(model.fingerprint in footer and '"PAGE"' in footer for footer in footers)
    (lead,) = [p for p in docx.Document(file).paragraphs if p.text.startswith("This signs")]
    assert lead.paragraph_format.keep_with_next
