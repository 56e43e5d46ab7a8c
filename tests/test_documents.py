"""The documents: their words are exact, and users' text stays text."""

import html
import io
import operator
import re
import string
import tomllib
from datetime import datetime

import docx
import openpyxl
import pypdf
import pytest
from conftest import ROOT
from markdown_it import MarkdownIt
from strategies import (
    frame_of,
    header,
    model_of,
    random_ensemble,
    random_file,
    random_rows,
    rule_reached,
)

import treecompile as tc
from treecompile.formats import content
from treecompile.score.probes import probe_table

SUFFIXES = [".md", ".html", ".docx", ".pdf", ".xlsx"]
HOSTILE = [
    "<script>alert(1)</script>",
    "=1+1",
    "a|b",
    "#set text(red)",
    "*x* [y](z) $w$",
    "{{7*7}}",
]


def as_html(model, suffix, **options):
    text = content(model.ruleset, f"policy{suffix}", **options)
    return MarkdownIt("commonmark").enable("table").render(text) if suffix == ".md" else text


def without_links(page):
    return re.sub(r"</?a\b[^>]*>", "", page)


def text_of(model, suffix, **options):
    if suffix in (".md", ".html"):
        page = re.sub(r"(?s)<(script|style).*?</\1>", "", as_html(model, suffix, **options))
        return html.unescape(re.sub("<[^>]+>", "\n", without_links(page)))
    file = io.BytesIO(content(model.ruleset, f"policy{suffix}", **options))
    if suffix == ".pdf":
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(file).pages)
    if suffix == ".docx":
        return "\n".join(node.text for node in docx.Document(file).element.xpath("//w:t"))
    cells = [cell for sheet in openpyxl.load_workbook(file) for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" for cell in cells)
    return "\n".join(str(cell.value) for cell in cells)


def table_under(page, heading):
    """The rows of the first table after a heading, as lists of each cell's lines."""
    found = re.search(rf"(?s)>{heading}</h\d>.*?<tbody>(.*?)</tbody>", without_links(page))
    rows = re.findall(r"(?s)<tr>(.*?)</tr>", found[1]) if found else []
    return [
        [html.unescape(cell).split("<br>") for cell in re.findall(r"(?s)<td.*?>(.*?)</td>", row)]
        for row in rows
    ]


PHRASES = {
    "(.+) or less": operator.le,
    "less than (.+)": operator.lt,
    "more than (.+)": operator.gt,
    "(.+) or more": operator.ge,
    "at or before (.+)": operator.le,
    "before (.+)": operator.lt,
    "after (.+)": operator.gt,
    "on or after (.+)": operator.ge,
}


def literally(what, value):
    """Whether a value is what the English says, as a careful clerk would read it."""
    if value is None:
        return what.endswith("not given")
    what = what.removesuffix(", or is not given")
    if what in ("given", "anything", "not given", "impossible"):
        return what in ("given", "anything")
    if what.startswith("anything but "):
        return not literally(what.removeprefix("anything but "), value)
    if isinstance(value, str):
        return value.replace("\n", "\\n") in re.findall("“(.*?)”", what)
    if isinstance(value, bool):
        return what == str(value).lower()

    def holds(bound):
        pattern, compare = next(
            ((p, c) for p, c in PHRASES.items() if re.fullmatch(p, bound)), ("(.+)", operator.eq)
        )
        printed = re.fullmatch(pattern, bound)[1]
        return compare(
            value,
            datetime.fromisoformat(printed)
            if isinstance(value, datetime)
            else float(printed.replace(",", "")),
        )

    options = re.split(r", |(?<!\bon)(?<!\bat) or (?!less(?! than)|more(?! than))", what)
    return any(all(map(holds, option.split(" but "))) for option in options)


def follow(rules, routes, row):
    """The first line of a printed table that fits the row."""
    for (name,), lines, (then,), *_ in rules:

        def holds(sentence, name=name):
            if sentence == "Every other case":
                return True
            field, what = sentence.split(" is ", 1)
            routed = (
                f == field and name in ids.split(", ") and literally(w, row[field])
                for (f,), (w,), (ids,) in routes
            )
            return literally(what, row[field]) or any(routed)

        has_options = lines[0].startswith("Either: ")
        options = (
            [line.split(": ", 1)[1].split("; and ") for line in lines] if has_options else [lines]
        )
        if any(all(map(holds, option)) for option in options):
            return name, then
    raise AssertionError(f"no rule fits {row}")


def boundary_rows(model):
    columns = {name: cells.objects() for name, cells in probe_table(model.ruleset).cells.items()}
    return [
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    ]


@pytest.mark.parametrize("seed", range(30))
def test_the_printed_conditions_pick_the_same_rule(seed):
    file = random_file(seed)
    rules = table_under(as_html(model_of(file), SUFFIXES[seed % 2]), "Decision table")
    for row in random_rows(file, seed):
        assert follow(rules, [], row)[0] == rule_reached(file, row)[0]


def test_so_do_those_of_a_trained_model_with_its_table_of_blanks(credit_model):
    page, rows = as_html(credit_model, ".html", merge=True), boundary_rows(credit_model)
    rules, routes = table_under(page, "Decision table"), table_under(page, "Blanks and new values")
    assert [follow(rules, routes, row)[0] for row in rows] == list(
        credit_model.rule_ids(frame_of(rows))
    )
    short = table_under(page, "The short list")
    assert len(short) < len(rules)
    assert [follow(short, [], row)[1] for row in rows] == list(credit_model.predict(frame_of(rows)))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_users_text_stays_text(suffix):
    rules = [
        {"when": [{"column": text, "in": [text]}], "then": text, "reason": text} for text in HOSTILE
    ]
    file = header(HOSTILE, dict.fromkeys(HOSTILE, "text")) | {
        "rules": rules,
        "control": {"title": HOSTILE[0]},
    }
    text = " ".join(text_of(model_of(file), suffix).split())
    assert all(f"“{each}”" in text for each in HOSTILE)
    assert suffix not in (".md", ".html") or "<script>alert" not in as_html(model_of(file), suffix)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_has_the_same_words_in_each_language(credit, suffix):
    model = tc.train(credit, "Status", max_depth=2, holdout=0.3, prune="none").override(
        "Amount > 1234.5", "bad", data=credit
    )
    model = model.describe(
        labels={"Amount": "Khoản vay"}, units={"Amount": "€"}, values={"Status": {"bad": "nợ xấu"}}
    )
    for lang, condition in (("en", "more than €1,234.5"), ("vi", "lớn hơn 1.234,5 €")):
        text = " ".join(text_of(model, suffix, lang=lang).split())
        assert all(part in text for part in (condition, "Khoản vay", "nợ xấu", model.fingerprint))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_other_kinds_of_model(credit, suffix):
    assert "typically out by" in text_of(tc.train(credit, "Price", max_depth=2), suffix)
    assert "distill" in text_of(model_of(random_ensemble(4)), suffix)
    assert (
        "Every other case" in text_of(tc.train(credit, "Job", max_depth=0), suffix)
        or suffix == ".xlsx"
    )


def test_the_catalogues_have_the_same_messages_and_placeholders():
    def placeholders(path):
        messages = tomllib.loads(path.read_text()).items()
        return {
            key: {part[1] for part in string.Formatter().parse(text)} - {None}
            for key, text in messages
        }

    for english in (ROOT / "templates" / "languages").glob("en.*"):
        vietnamese = english.with_name(english.name.replace("en", "vi", 1))
        assert placeholders(english) == placeholders(vietnamese), english.name


def test_a_firm_brings_its_own_look_and_language(credit_model, tmp_path):
    for name, text in {
        "languages/fr.toml": 'summary = "Résumé"',
        "document/policy.css": "h1 { color: teal }",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    page = as_html(credit_model, ".html", lang="fr", templates=tmp_path)
    assert "Résumé" in page and "color: teal" in page
    (tmp_path / "document/policy.md.j2").write_text("{{ plain.__globals__ }}")
    with pytest.raises(tc.TreecompileError, match="unsafe"):
        as_html(credit_model, ".md", templates=tmp_path)


def test_a_notebook_shows_the_rules(credit_model):
    assert credit_model._repr_html_().count("<tr>") == len(credit_model.rules()) + 1
    assert "distill" in model_of(random_ensemble(4))._repr_html_()
