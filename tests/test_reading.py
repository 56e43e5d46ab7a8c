"""Tables as people save them give the clean file's result, or a message that names the cause."""

import gzip
import unicodedata
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import run
from strategies import header, model_of

import treecompile as tc
from treecompile.data import stored
from treecompile.data.categories import neat, respelled
from treecompile.data.sources import open_table

ROWS = 30
JOBS = ["temp", "fixed", "TEMP", "fixed", "temp", "fixed"]
CLEAN = pd.DataFrame(
    {
        "amount": [None if n == 4 else 250.5 * n - 1000 for n in range(ROWS)],
        "city": ["Zürich", "São Paulo", "None", "NA", "a, b"] * 6,
        "zip": ["00123", "10001", "00501"] * 10,
        "since": [date(2024, 1, 5) + timedelta(9 * n) for n in range(ROWS)],
        "paid": ["Yes", "No"] * 15,
    }
)


def read(source, **options):
    with open_table(tc.File(source, **options) if options else source) as table:
        cells = table.read(dict.fromkeys(table.names, "apparent")).cells
    tidy = {name: respelled(c, neat) if c.is_typed else c for name, c in cells.items()}
    return {name: column.objects() for name, column in tidy.items()}


def csv(sep=",", amount=str, since="%Y-%m-%d", blank=""):
    table = CLEAN.assign(
        amount=[blank if pd.isna(x) else amount(x) for x in CLEAN["amount"]],
        since=[day.strftime(since) for day in CLEAN["since"]],
    )
    return table.to_csv(index=False, sep=sep, lineterminator="\n")


def european(x):
    return f"{x:,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "clean": csv(),
    "tabs": csv("\t"),
    "pipes": csv("|"),
    "decimal commas": csv(";", european),
    "decimal commas in quotes": csv(",", european),
    "thousands": csv(amount="{:,.1f}".format),
    "thousands by spaces": csv(";", lambda x: european(x).replace(".", "\u202f")),
    "dollars": csv(amount=lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}"),
    "euros": csv(";", lambda x: f"{european(x)} €"),
    "percent": csv(amount=lambda x: f"{100 * x}%"),
    "BOM": csv().encode("utf-8-sig"),
    "UTF-16": csv("\t").encode("utf-16"),
    "cp1252": csv().encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", csv()),
    "CRLF": csv().replace("\n", "\r\n"),
    "gzip": gzip.compress(csv().encode()),
    "title": "Loans, first quarter\n\n" + csv(),
    "padded title": "Loans,,,,\n,,,,\n" + csv(),
    "empty rows": csv().replace("\n", "\n\n,,,,\n  \n"),
    "padding": csv(";").replace(";", " ; "),
    **{f"blank {mark!r}": csv(blank=mark) for mark in ("?", "NA", " ", "n/a", "NaN")},
    **{
        f"date {form}": csv(since=form)
        for form in (
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%d-%b-%y",
            "%B %d, %Y",
            "%Y/%m/%d",
            "%m/%d/%y %I:%M %p",
        )
    },
}
EXPECTED = {
    name: [None if pd.isna(value) else value for value in column]
    for name, column in CLEAN.assign(since=pd.to_datetime(CLEAN["since"])).items()
}


def saved(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_table(tmp_path, form):
    assert read(saved(tmp_path, FORMS[form])) == EXPECTED


def test_empty_columns_and_no_header(tmp_path):
    found = read(saved(tmp_path, "".join(f",{line},\n" for line in csv().splitlines())))
    assert {name: cells for name, cells in found.items() if any(cells)} == EXPECTED
    assert list(read(saved(tmp_path, csv().split("\n", 1)[1])).values()) == list(EXPECTED.values())


def test_workbooks_parquet_and_standard_input(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("loans")
    for row in [["Loans"], [], list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    CLEAN.to_parquet(tmp_path / "t[1].parquet")
    assert read(tmp_path / "t.xlsx") == read(tmp_path / "t[1].parquet") == EXPECTED
    with pytest.raises(tc.TreecompileError, match="Did you mean 'loans'"):
        read(tmp_path / "t.xlsx", sheet="loan")
    sheet["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(tc.TreecompileError, match="reach column XFD and row 1,048,576"):
        read(tmp_path / "t.xlsx")
    assert (
        "30 rows of data"
        in run("build", "-", "-t", "paid", "-o", tmp_path, stdin=csv(";", european)).stdout
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype("category"),
        lambda table: table.astype(object).where(table.notna(), pd.NA),
        lambda table: table.assign(
            amount=[None if pd.isna(x) else Decimal(x) for x in table["amount"]]
        ),
    ],
)
def test_frames_of_every_type(convert):
    assert (
        read(convert(CLEAN))
        == read(convert(CLEAN.assign(since=pd.to_datetime(CLEAN["since"]))))
        == EXPECTED
    )


@pytest.mark.parametrize("dtype", [object, "str"])
def test_a_frame_is_never_tidied(dtype):
    values = ["a", " a", "A", "", "NA", "e\u0301", "é", "a\0b"]
    assert read(pd.DataFrame({"t": values}, dtype=dtype)) == {"t": values}


def test_what_was_tidied_is_said(tmp_path, caplog):
    rows = "".join(f" {job},${n},{'ab'[job.lower() == 'temp']}\n" for n, job in enumerate(JOBS))
    tc.train(saved(tmp_path, f"Report\njob,pay,y\n{rows}"), "y", prune="none")
    for part in ("line 2", "'$0' is read as 0", "spaces around the values of 'job'", "letter case"):
        assert part in caplog.text


@pytest.mark.parametrize(
    ("content", "message", "options", "values"),
    [
        (
            "a;b\n1.234;x\n16.100;y\n",
            "'1.234' could have decimals or thousands",
            {"decimal": ","},
            [1234, 16100],
        ),
        (
            "a,b\n01/02/2024,x\n03/04/2024,y\n",
            "could be day or month first",
            {"day_first": True},
            [*pd.to_datetime(["2024-02-01", "2024-04-03"])],
        ),
    ],
)
def test_what_is_ambiguous_is_never_guessed(tmp_path, content, message, options, values):
    with pytest.raises(tc.TreecompileError, match=message):
        read(saved(tmp_path, content))
    assert read(saved(tmp_path, content), **options)["a"] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,a\n2,a\n", "always 'a'"),
        ("x,x,y\n1,2,a\n3,4,b\n", "2 columns are named 'x'"),
        ("x,y\n1,a\n2,b\n3\n4,a\n", "line 4 has fewer cells"),
        ("Title\nx,y\n1,a\n2,b,c\n4,a\n", "line 4 has more cells"),
        ('x,y\n1,a\n2,"b\n4,a\n', "quote"),
        ("x,y\n1,a\ninf,b\n", "row 2: the value is infinite"),
        ("x,y\n1,a\n1e999,b\n", "row 2: the value is infinite"),
        ("x,y\n1,a\n2,b\nten,a\n4,b\n", "row 3: 'ten' is not a number"),
        ("x,y\n2024-01-01,a\n2024-01-02,b\n2024-02-30,a\n", "'2024-02-30' is not a date"),
        ("x,y\n2024-01-01T10:00Z,a\n2024-01-02T10:00Z,b\n", "time zone"),
        (gzip.compress(b"x,y\n" + b"1,a\n" * 99, mtime=0)[:-9], "Cannot read"),
        (b"PAR1 cut off", "Cannot read"),
        (b"PK\x03\x04 cut off", "as a workbook"),
        (bytes(range(256)), "Cannot read"),
        (",".join(f"c{n}" for n in range(10_001)), "10,000 columns"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_bad_tables_are_one_line_and_exit_2(tmp_path, content, message):
    result = run("train", saved(tmp_path, content), "-t", "y", "-o", tmp_path / "r.json", code=2)
    assert message in result.stderr.splitlines()[-1]
    assert not (tmp_path / "r.json").exists()


def test_dates_print_as_dates_and_the_rules_remember_their_order(tmp_path):
    late = CLEAN["since"] >= date(2024, 5, 1)
    text = CLEAN.assign(since=[day.strftime("%d/%m/%Y") for day in CLEAN["since"]], late=late)[
        ["since", "late"]
    ]
    model = tc.train(saved(tmp_path, text.to_csv(index=False)), "late")
    assert all(
        "2024-04-2" in part
        for part in (
            model.rules()["when"][0],
            model.to_sql(),
            model.to_python(),
            model._repr_html_(),
        )
    )
    assert list(model.predict(saved(tmp_path, "since\n01/06/2024\n06/01/2024\n"))) == [True, False]
    assert model.verify(CLEAN).ok


def test_scoring_reads_each_cell_by_the_schema_and_returns_it_unchanged(tmp_path, monkeypatch):
    rules = [
        {"when": [{"column": "zip", "in": ["123"]}, {"column": "x", ">": 1}], "then": "=1+1"},
        {"then": "no"},
    ]
    model_of(header(["=1+1", "no"], {"zip": "text", "x": "number"}) | {"rules": rules}).save(
        tmp_path / "r.json"
    )
    lines = ["ZIP;X;note", *["123;1,50; padded ", "0123;2;=A1", "123;NA;", '123; 7 ;"a;b"'] * 3000]
    monkeypatch.setattr(stored, "_BATCH_CELLS", 1)
    run(
        "predict",
        tmp_path / "r.json",
        saved(tmp_path, "\n".join(lines)),
        "-o",
        tmp_path / "out.csv",
    )
    results = ["prediction;rule_id", *["'=1+1;R1", "no;R2", "no;R2", "'=1+1;R1"] * 3000]
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        *map(";".join, zip(lines, results, strict=True))
    ]
    result = run(
        "predict",
        tmp_path / "r.json",
        saved(tmp_path, "\n".join([*lines, "1;two;"])),
        "-o",
        tmp_path / "out.csv",
        code=2,
    )
    assert "row 12,001: 'two'" in result.stderr
    assert len((tmp_path / "out.csv").read_text().splitlines()) == len(lines)


def test_the_public_raw_files(reference):
    raw, real = reference / "raw", reference / "real"
    assert read(raw / "bank.csv") == read(real / "bank_marketing.csv")
    telco = raw / "WA_Fn-UseC_-Telco-Customer-Churn.csv"
    assert read(telco)["TotalCharges"].count(None) == 11
    assert set(read(telco)["Partner"]) == {"Yes", "No"}
    assert "customerID" not in tc.train(telco, "Churn", max_depth=2).ruleset.columns
    assert [len(read(raw / f"adult.{part}")["column1"]) for part in ("data", "test")] == [
        32_561,
        16_281,
    ]
    with pytest.raises(tc.TreecompileError, match=r"do not know: '<=50K\.', '>50K\.'"):
        tc.train(raw / "adult.data", "column15", max_depth=1).evaluate(raw / "adult.test")
    hmeq = pd.DataFrame(read(raw / "hmeq.csv"))
    rates = hmeq.iloc[:, 0].groupby(hmeq.iloc[:, -1].isna()).mean()
    assert (len(hmeq), *np.round(rates, 2)) == (5960, 0.09, 0.62)
    assert tc.train(raw / "titanic3.xlsx", "survived").rules()["covered"].sum() == 1309
    for name, cause in (("auto-mpg.data", "separated by spaces"), ("hypothyroid.arff", "ARFF")):
        with pytest.raises(tc.TreecompileError, match=cause):
            read(raw / name)


SALES = "".join(f"{'NS'[n % 2]},{50 + 7 * n % 90},{1000 + 37 * n % 500}\n" for n in range(40))
AREAS, PRICES = ([int(row.split(",")[at]) for row in SALES.split()] for at in (1, 2))


@pytest.mark.parametrize(
    "rows",
    [
        SALES + f"Total,{sum(AREAS)},{sum(PRICES)}\n",
        SALES + f'GRAND TOTAL:,,"${sum(PRICES):,}"\n',
        SALES + f",{sum(AREAS)},{sum(PRICES)}\n",
        SALES + f"Average,{sum(AREAS) / 40},{sum(PRICES) / 40}\n",
        (SALES + f"North total,{sum(AREAS)},{sum(PRICES)}\n") * 2,
        SALES * 200 + f"Tổng cộng,{200 * sum(AREAS)},{200 * sum(PRICES)}\n",
    ],
    ids=lambda rows: rows.splitlines()[-1][:9],
)
def test_a_row_of_totals_is_refused(tmp_path, rows):
    with pytest.raises(tc.TreecompileError, match="row of totals"):
        read(saved(tmp_path, "region,area,price\n" + rows))


def test_a_category_may_be_called_total_or_average(tmp_path):
    rows = SALES.replace("N", "average").replace("S", "Total")
    assert read(saved(tmp_path, "loss,area,price\n" + rows))["area"] == AREAS


@pytest.mark.parametrize("line", ["-,-,-", "------,====,---", "(name),[m2],($)"])
def test_a_line_under_the_header_is_skipped_with_a_note(tmp_path, caplog, line):
    assert read(saved(tmp_path, f"region,area,price\n{line}\n{SALES}"))["area"] == AREAS
    assert "Skipped line 2" in caplog.text


def test_a_row_of_units_is_refused(tmp_path):
    with pytest.raises(tc.TreecompileError, match="row 1: 'm2' is not a number"):
        read(saved(tmp_path, f"region,area,price\n,m2,EUR\n{SALES}"))


@pytest.mark.parametrize("sep", [",", "\t"])
def test_a_list_in_another_column_does_not_set_the_decimal_mark(tmp_path, sep):
    text = f'pay{sep}tags\n"1,500"{sep}"1,2"\n"45,000"{sep}"3,4"\n'
    with pytest.raises(tc.TreecompileError, match="'1,500' could have decimals or thousands"):
        read(saved(tmp_path, text))
    assert read(saved(tmp_path, text), decimal=".")["pay"] == [1500, 45000]


@pytest.mark.parametrize("others", ["1", "temp"])
def test_errors_of_formulas_are_never_categories_however_many(tmp_path, others):
    path = saved(tmp_path, "x,y\n" + f"{others},a\n#REF!,b\n" * 10)
    with pytest.raises(tc.TreecompileError, match="row 2: '#REF!' is a formula's error"):
        read(path)
    assert list(tc.train(path, "y", categorical=["x"]).predict(path)) == ["a", "b"] * 10


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("A5", "#DIV/0!", "row 4: '#DIV/0!' is a formula's error"),
        ("A5", "=1+1", "formula in A5 has no saved value"),
        ("CM1048576", "note", "reach column CM and row 1,048,576"),
    ],
)
def test_cells_of_a_workbook_that_hold_no_data(tmp_path, place, value, message):
    book = openpyxl.Workbook()
    for row in [["x", "y"], *([n, n % 2] for n in range(20))]:
        book.active.append(row)
    book.active[place] = value
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(tc.TreecompileError, match=message):
        read(tmp_path / "t.xlsx")
