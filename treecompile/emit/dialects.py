"""What differs between SQL engines, as data. `{}` stands for a column or a literal."""

from dataclasses import dataclass

from treecompile.errors import unknown


@dataclass(frozen=True)
class Dialect:
    name: str  # as in sqlglot
    quotes: tuple[str, str] = ('"', '"')
    double: str = "{}e0"  # a decimal that must be read as a double; it has no exponent yet
    without_nan: str = "{}"  # a number column, with NaN made NULL
    as_double: str = "{}"  # an integer column, rounded to a double as the library rounds it
    exact_text: str = "{}"  # a text column that ignores its collation
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{}'"
    timestamp: str = "TIMESTAMP '{}'"
    as_timestamp: str = "{}"
    extremes: tuple[str, str] = ("LEAST", "GREATEST")
    all_but: str = ""  # every column but some, if the dialect can say that
    fence: str = ""  # ends a subquery, so that its expressions are worked out only once


_DIALECTS = (
    Dialect(
        "sqlite",
        quotes=("`", "`"),  # an unknown name in double quotes would silently be a string
        double="{}",
        as_double="CAST({} AS REAL)",
        exact_text="{} COLLATE BINARY",
        booleans=("0", "1"),
        extremes=("MIN", "MAX"),
        fence="LIMIT -1 OFFSET 0",
        date="'{}'",
        timestamp="'{}'",
        as_timestamp="substr(replace({}, 'T', ' ') "
        "|| substr(' 00:00:00.000000', length({}) - 9), 1, 26)",
    ),
    Dialect(
        "duckdb",
        # Unlike isnan, this is right on Parquet files whose statistics leave NaN out.
        without_nan="NULLIF({}::DOUBLE, 'NaN')",
        all_but="* EXCLUDE ({})",
        exact_text="{}::TEXT COLLATE C",
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def find_dialect(name: str) -> Dialect:
    if str(name).lower() not in DIALECTS:
        raise unknown("SQL dialect", name, DIALECTS)
    return DIALECTS[name.lower()]
