"""The page's form asks for the inputs, and works out the derived columns as the library does."""

import pytest
import test_page
from formula_files import CODED_ROWS, coded_tree, rule_ids, some_rows, telling_policy
from strategies import model_of
from test_page import ENTER, as_typed

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

tab, opened = test_page.tab, test_page.opened


@pytest.mark.parametrize(
    ("file", "rows"), [telling_policy(some_rows(60)), (coded_tree(), CODED_ROWS)]
)
def test_the_form_reaches_the_right_rule(opened, file, rows):
    texts = [{name: as_typed(value, "en") for name, value in row.items()} for row in rows]
    assert opened(model_of(file)).evaluate(ENTER, texts) == rule_ids(file, rows)


def test_it_shows_what_a_derived_column_came_to(opened):
    page = opened(model_of(coded_tree()), "vi")

    def shown(a, b):
        page.fill("[name=a]", a)
        page.fill("[name=b]", b)
        return page.inner_text("#case p:has(+ output)")

    assert page.locator("#case input").count() == 2
    assert shown("3", "8") == "ratio = a / b: 0,375"
    assert shown("3", "0") == shown("3", "-999") == "ratio = a / b: bỏ trống"
    assert shown("3", "x") == "ratio = a / b"
