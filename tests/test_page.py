"""The HTML page in a browser: its form, links and table, on a phone and in print."""

import io
import shutil
from datetime import datetime

import pypdf
import pytest
from conftest import unavailable
from engines import library
from strategies import frame_of, header, model_of, random_ensemble, random_file
from test_documents import as_html, boundary_rows
from test_page_pictures import long_names, wide_split

pytestmark = pytest.mark.xdist_group("browser")

LAPTOP, PHONE = {"width": 1100, "height": 800}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or unavailable("chromium is not installed")
    with library("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        tab = browser.new_context(offline=True).new_page()
        tab.set_default_timeout(10_000)
        yield tab
        browser.close()


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a model's page. An error in its scripts fails the test."""
    errors = []

    def record(error):
        errors.append(error)

    def open_page(model, lang="en", size=LAPTOP):
        path = tmp_path / f"{model.fingerprint}-{lang}.html"
        path.write_text(as_html(model, ".html", lang=lang), encoding="utf-8")
        tab.set_viewport_size(size)
        tab.goto(path.as_uri())
        return tab

    tab.on("pageerror", record)
    yield open_page
    tab.remove_listener("pageerror", record)
    assert not errors


@pytest.fixture(scope="module")
def policy(credit_model):
    decided = credit_model.decide({"từ chối": 0.5}, "approve", event="bad")
    return decided.override("Amount > 1500", "từ chối")


def one_cut(kind, cut, **column):
    """R1 up to the cut, R2 beyond it, and R3 for a blank."""
    tests = [{"<=": cut}, {">": cut}, {"in": [], "missing": True}]
    leaves = [{"depth": 1, "when": {"column": "x", **test}, "then": "a"} for test in tests]
    columns = [{"name": "x", "type": kind, **column}]
    return model_of(header(["a", "b"]) | {"columns": columns, "tree": [{"depth": 0}, *leaves]})


def typed(page, text):
    """The rule that the page gives for the text, and what it says under the field."""
    page.fill("[name=x]", text)
    is_marked = page.get_attribute("[name=x]", "aria-invalid") == "true"
    assert is_marked == (page.locator(".applies, output a").count() == 0)
    return None if is_marked else (page.inner_text("output")[:2], page.inner_text("#case small"))


ENTER = """rows => rows.map(row => {
  for (const control of document.querySelectorAll("#case [name]")) {
    const value = row[control.name];
    if (!control.options) control.value = value ?? "";
    else if (value === null) control.selectedIndex = 0;
    else {
      const found = [...control.options].findIndex((option, at) => at && option.value === value);
      control.selectedIndex = found < 0 ? control.options.length - 1 : found;
    }
  }
  document.querySelector("[type=submit]").click();
  return document.querySelector("tr.applies td").textContent;
})"""


def as_typed(value, lang):
    if isinstance(value, datetime):
        return value.strftime("%d/%m/%Y %H:%M:%S.%f") if lang == "vi" else str(value)
    if isinstance(value, float):
        return f"{value:,}".translate(str.maketrans(".,", ",." if lang == "vi" else ".,"))
    return value if value is None else str(int(value) if isinstance(value, bool) else value)


@pytest.mark.parametrize(
    ("seed", "lang"), [(None, "vi"), (1, "vi"), (7, "en"), (9, "vi"), (12, "en"), (12, "vi")]
)
def test_the_form_agrees_with_the_library(opened, policy, seed, lang):
    model = policy if seed is None else model_of(random_file(seed))
    rows = boundary_rows(model)[:800]
    texts = [{name: as_typed(value, lang) for name, value in row.items()} for row in rows]
    assert opened(model, lang).evaluate(ENTER, texts) == list(model.rule_ids(frame_of(rows)))


def test_numbers_are_read_in_the_marks_of_the_page(opened):
    page = opened(one_cut("number", 100), "vi")
    assert typed(page, "1.600") == ("R2", "Được hiểu là 1.600")
    assert typed(page, "73,5") == ("R1", "Được hiểu là 73,5")
    assert typed(page, " 50 000 000") == ("R2", "Được hiểu là 50.000.000")
    assert typed(page, "1,600") == ("R1", "Được hiểu là 1,6")
    assert not any(typed(page, text) for text in ("73.5", "0.125", "1,234.5", "1,2,3"))
    page = opened(one_cut("number", 100))
    assert typed(page, "1,600") == ("R2", "Read as 1,600")
    assert typed(page, "−1600.5") == ("R1", "Read as -1,600.5")
    wrong = ("73,5", "abc", "2k", "12%", "$5", "(5)", "-", ".", "--1", "1e999", "0x10", "1 2", "e5")
    assert not any(typed(page, text) for text in wrong)


def test_a_number_is_read_as_its_column_is(opened):
    read = {"symbols": ["$", ",", "(", ")"], "blanks": ["", "n/a"]}
    page = opened(one_cut("number", 100, read=read, unit="USD", value_names={"500": "top"}))
    for text in ("$1,200", "1200 usd"):
        assert typed(page, text) == ("R2", "Read as 1,200 USD")
    assert typed(page, "($1,200)") == typed(page, "-$1,200") == ("R1", "Read as -1,200 USD")
    assert typed(page, "N/A") == ("R3", "Read as not given")
    assert typed(page, "top") == ("R2", "Read as 500 USD")
    assert typed(page, "€5") is None
    # 1.1 / 100 is a little more than 0.011.
    page = opened(one_cut("number", 0.011, read={"symbols": ["%"], "percent": "fraction"}))
    assert typed(page, "1.1%") == typed(page, "0.011") == ("R1", "Read as 0.011 (1.1%)")
    assert typed(page, "12") is None
    page = opened(one_cut("number", 11, read={"symbols": ["%"], "percent": "points"}))
    assert typed(page, "12 %") == ("R2", "Read as 12")


def test_dates_are_read_in_the_order_of_the_page(opened):
    page = opened(one_cut("date", "2024-03-04"), "vi")
    assert typed(page, "3/4/2024") == ("R2", "Được hiểu là ngày 3 tháng 4 năm 2024")
    assert typed(page, "04/03/2024")[0] == typed(page, "2024-03-04")[0] == "R1"
    assert not any(typed(page, text) for text in ("31/02/2024", "03/25/2024", "4/3/24", "4/3"))
    page = opened(one_cut("date", "2024-03-04"))
    assert typed(page, "2024-03-04 0:01") == ("R2", "Read as 4 March 2024 0:01")
    assert not any(typed(page, text) for text in ("03/04/2024", "2024-03-04 25:00", "soon"))


def test_the_answer_always_belongs_to_the_fields(opened):
    page = opened(one_cut("number", 100))
    assert not page.inner_text("output") and not page.locator(".applies").count()
    page.click("[type=submit]")
    assert page.inner_text("output") == "R3 · a"
    page.fill("[name=x]", "100")
    page.hover("[name=x]")
    page.mouse.wheel(0, -300)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("output:has-text('R1')")
    assert page.input_value("[name=x]") == "100"
    page.fill("[name=x]", "101")
    page.click("output a")
    assert page.url.endswith("#rule-R2")
    page.click("[type=reset]")
    page.wait_for_selector(".applies, output a", state="detached")


def test_the_keyboard_alone_is_enough(opened, policy):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.evaluate("document.activeElement.id")

    page = opened(policy)
    page.focus("[name=Records]")
    press("y")
    case = dict.fromkeys(policy.ruleset.columns) | {"Records": "yes"}
    rule = policy.rule_ids([case])[0]
    assert page.input_value("[name=Records]") == "yes"
    page.focus("[type=reset]")
    assert press("Tab", "Enter") == f"rule-{rule}"
    assert press("Tab", "Enter") == f"row-{rule}"
    assert press("Enter", "Tab", "Tab", "Enter") == f"leaf-{rule}"
    assert press("Enter") == f"rule-{rule}"
    page.focus("#filter")
    press("Tab", "Space")
    assert page.get_attribute(".rules th", "aria-sort") == "ascending"


BROKEN_LINKS = """() => [...document.querySelectorAll("a[href]")]
  .map(link => link.getAttribute("href").slice(1))
  .filter(id => document.querySelectorAll(`[id="${id}"]`).length !== 1)"""


def test_a_finding_and_its_rule_link_to_each_other(opened, policy):
    page = opened(policy)
    assert not page.evaluate(BROKEN_LINKS)
    point = page.locator("li:has(a)").first
    point.locator("a").first.click()
    page.click(f".card:target a[href='#{point.get_attribute('id')}']")
    assert point.evaluate("point => point.matches(':target')")
    page.fill("#filter", "nothing like this")
    page.click("#rule-R1 a[href='#row-R1']")
    assert page.is_visible("#row-R1")


def test_links_lead_to_the_table_where_there_are_no_cards(opened):
    page = opened(wide_split(310))
    assert not page.locator(".card").count() and not page.evaluate(BROKEN_LINKS)


def ids_shown(page):
    return page.locator(".rules tbody tr:visible td:first-child").all_inner_texts()


def test_the_filter_forgives_and_counts(opened, policy):
    page, rules = opened(policy, "vi"), policy.rules()
    declined = list(rules["id"][rules["then"] == "từ chối"])
    for text in ("tu choi", " TỪ CHỐI "):
        page.fill("#filter", text)
        assert ids_shown(page) == declined
    assert f"{len(declined)} trong {len(rules)}" in page.inner_text("#shown")
    for text in ("1500", "1.500", "1,500 amount"):
        page.fill("#filter", text)
        assert "O1" in ids_shown(page) and len(ids_shown(page)) < len(rules)
    page.fill("#filter", "approve")
    assert "bị ẩn" in page.inner_text("#shown")
    page.fill("#filter", "zebra")
    assert "Không có quy tắc nào" in page.inner_text("#shown")


def test_figures_sort_by_size(opened):
    values = [1200.5, -3.25, 90, 1699.6817812669194, -40]
    page = opened(wide_split(len(values), values), "vi")
    for expected in ("R5 R2 R3 R1 R4", "R4 R1 R3 R2 R5", "R1 R2 R3 R4 R5"):
        page.click(".rules th:nth-child(3) button")
        assert ids_shown(page) == expected.split()


def printed(page, **options):
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4", **options))).pages
    return [" ".join(sheet.extract_text().split()) for sheet in sheets]


def test_sorting_moves_no_override_and_never_reaches_paper(opened, policy):
    page = opened(policy)
    order, untouched = ids_shown(page), printed(page, page_ranges="1-4")
    page.click(".rules th button", click_count=2)
    assert ids_shown(page) == ["O1", *order[:0:-1]]
    page.fill("#filter", "approve")
    on_screen = ids_shown(page)
    assert printed(page, page_ranges="1-4") == untouched
    assert ids_shown(page) == on_screen


def test_the_table_has_its_headings_on_each_sheet(opened):
    sheets = [sheet for sheet in printed(opened(wide_split(45))) if "kind is “c40” 40" in sheet]
    assert "Decision table" not in sheets[0] and "Rule When Then" in sheets[0]


def test_each_sheet_is_numbered_and_the_sign_off_is_whole(opened):
    model = one_cut("number", 100)
    page = opened(model)
    for room in (60, 130, 200):  # pixels left on a sheet when the sign-off starts
        page.evaluate(
            """room => {
              document.getElementById("filler")?.remove();
              const heading = [...document.querySelectorAll("h2")].at(-2);
              const style = `break-before: page; height: calc(261mm - ${room}px)`;
              heading.insertAdjacentHTML("beforebegin", `<div id=filler style="${style}"></div>`);
            }""",
            room,
        )
        sheets = printed(page)
        (signed,) = [sheet for sheet in sheets if "This signs" in sheet]
        assert all(text in signed for text in ("Sign-o", "Prepared by", "Approved by"))
    for number, sheet in enumerate(sheets, 1):
        assert model.fingerprint in sheet and f"{number} / {len(sheets)}" in sheet


# The words and numbers of tables that are broken over lines, and the smallest type in a picture.
LEGIBILITY = """() => {
  const broken = [], range = new Range();
  for (const table of document.querySelectorAll("table")) {
    const texts = document.createTreeWalker(table, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      for (const word of texts.currentNode.data.matchAll(/[\\p{L}\\d.,_]+/gu)) {
        if (word[0].length > 20) continue;
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
      }
    }
  }
  const sizes = [...document.querySelectorAll("svg")].filter(svg => svg.checkVisibility())
    .map(svg => svg.getAttribute("font-size") * svg.getScreenCTM().a);
  return [broken, Math.min(...sizes), document.documentElement.scrollWidth];
}"""


@pytest.mark.parametrize("size", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_all_is_legible(opened, policy, size):
    for model, lang in ((policy, "vi"), (long_names(), "en"), (model_of(random_ensemble(4)), "en")):
        broken, smallest, width = opened(model, lang, size).evaluate(LEGIBILITY)
        assert not broken and smallest > 10.9 and width <= size["width"]


# The texts of a picture that leave it, touch another text, or cross the edge of a box.
COLLISIONS = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
  const frame = (part) => part.getBoundingClientRect();
  const touch = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left)
    && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + 2;
  const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1
    && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  const texts = [...svg.querySelectorAll("text")], boxes = [...svg.querySelectorAll("[rx='3']")];
  return texts.filter(text => !within(frame(text), frame(svg))
    || texts.some(other => other !== text && touch(frame(text), frame(other)))
    || boxes.some(box => touch(frame(text), frame(box)) && !within(frame(text), frame(box)))
  ).map(text => text.textContent);
})"""


@pytest.mark.parametrize("size", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_nothing_in_a_picture_overlaps(opened, policy, size):
    for model in (policy, long_names(), wide_split(14), model_of(random_file(12))):
        assert not opened(model, "vi", size).evaluate(COLLISIONS)
