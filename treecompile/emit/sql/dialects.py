"""A row for each SQL dialect."""

from dataclasses import replace

from treecompile.emit.sql.dialect import (
    ADD_COLUMN,
    AS_ITS_TYPE,
    SIMPLE_CASE,
    UNION,
    Dialect,
    Let,
    Types,
)
from treecompile.emit.sql.warehouses import WAREHOUSES
from treecompile.errors import unknown
from treecompile.ir.reading import Reading
from treecompile.lower.passes.folding import estimate_first
from treecompile.lower.passes.predicates import compare_on_minus, share_predicates
from treecompile.lower.passes.values import choose_by_place
from treecompile.lower.passes.votes import stop_settled_votes

_FOR_A_CLASS = (estimate_first, stop_settled_votes)

_SPARK = Dialect(
    "spark",
    Types("DOUBLE", "STRING"),
    quotes=("`", "`"),
    substitutes=True,
    nan="greatest",
    without_nan="NANVL(CAST({} AS DOUBLE), NULL)",
    whole_part="{} - MOD({}, 1)",  # its FLOOR is a BIGINT, which can overflow
    apostrophe="\\'",  # before Spark 4.1 a doubled one is dropped
    # A schema may give every string a collation, and before Spark 4 there is no COLLATE.
    exact_text="BINARY(STRING({}))",
    exact_literal="BINARY({})",
    as_text="STRING({})",
    let=Let("TRANSFORM(ARRAY(ARRAY({values})), {name} -> {body})[0]", "{name}[{from_0}]"),
    random="RAND({seed})",
)

_DIALECTS = (
    Dialect(
        "sqlite",
        Types("REAL", "TEXT", "INTEGER", "TEXT", "INTEGER"),
        quotes=("`", "`"),  # an unknown name in double quotes would silently be a string
        double="{}",
        misrounds=True,
        without_nan="NULLIF({}, '')",  # which is how .import stores a blank
        as_double="CAST({} AS REAL)",
        whole_part="CAST({} AS INTEGER)",  # a build need not have FLOOR
        extremes=("MIN", "MAX"),
        character="char({})",
        exact_text="{} COLLATE BINARY",
        as_text="CAST({} AS TEXT)",
        is_text="typeof({}) = 'text'",
        has_no_digit="{} NOT GLOB '*[0-9]*' AND typeof({}) = 'text'",
        translate="",
        keeps_text=True,
        booleans=("0", "1"),
        date="'{}'",
        timestamp="'{}'",
        as_timestamp="substr(replace({}, 'T', ' ') "
        "|| substr(' 00:00:00.000000', length({}) - 9), 1, 26)",
        most_nesting=10,  # before 3.46 the parser's stack allows 14 to 18, by context
        fence="LIMIT -1 OFFSET 0",
        subject_once=SIMPLE_CASE,
        passes=_FOR_A_CLASS,
        view="CREATE VIEW {name} AS\n{body}",
        function="",
        column=ADD_COLUMN + "GENERATED ALWAYS AS ({body}) VIRTUAL",
        random="(random() / 18446744073709551616.0 + 0.5)",
        rows=("(SELECT {nulls} WHERE 1 = 0 UNION ALL VALUES {rows})", "({})", ", "),
        let=Let("(SELECT {body} FROM (SELECT {named} LIMIT -1 OFFSET 0))"),
    ),
    Dialect(
        "duckdb",
        Types("DOUBLE", "TEXT"),
        nan="greatest",
        without_nan="IF(isnan(TRY({})::DOUBLE), NULL, {}::DOUBLE)",
        opaque="TRY({})",  # a Parquet file's do
        as_double="{}::DOUBLE",
        exact_text="{}::TEXT COLLATE C",
        as_text="{}::TEXT",
        is_text="typeof({}) = 'VARCHAR'",
        trim="TRIM({}, ' ')",
        trim_end="RTRIM({}, ' ')",
        lowers_every_letter=True,
        guesses_types=True,
        all_but="* EXCLUDE ({})",
        all_others="COLUMNS(lambda name: lower(name) NOT IN ({}))",
        # TRY stops a search for repeated terms that takes quadratic time.
        long_sum="COALESCE(TRY({}), error('A column has a type that the rules do not expect'))",
        # A simple CASE would repeat its subject in each arm.
        subject_once="COALESCE([{results}][list_position([{cases}], {subject})], {otherwise})",
        passes=(*_FOR_A_CLASS, choose_by_place, compare_on_minus, share_predicates),
        function="CREATE OR REPLACE MACRO {name}({parameters}) AS\n{body}",
        parameter="{name}",
        column="{name} {type} GENERATED ALWAYS AS ({body}) VIRTUAL",  # only in CREATE TABLE
        random="random()",
        let=Let("[{body} FOR {name} IN [[{values}]]][1]", "{name}[{from_1}]"),
    ),
    Dialect(
        "postgres",
        Types("float8", "text"),
        folds_to="lower",
        double="'{}'::float8",  # planned sooner than the cast of a number
        nan="greatest",
        without_nan="NULLIF({}::float8, 'NaN')",
        as_double="{}::float8",
        exact_text='{}::text COLLATE "C"',
        as_text="{}::text",
        lower='LOWER({} COLLATE "C")',
        most_name_bytes=63,
        most_parameters=100,
        fence="LIMIT ALL",  # OFFSET 0 would also rule out parallel workers
        subject_once=SIMPLE_CASE,
        passes=(*_FOR_A_CLASS, choose_by_place, compare_on_minus),
        pair="'({},{})'::point",
        advice="Run SET jit = off first: compiling this query can take longer than running it.",
        function="CREATE OR REPLACE FUNCTION {name}({parameters})\n"
        "RETURNS {type} LANGUAGE sql IMMUTABLE PARALLEL SAFE\nRETURN {body}",
        column=ADD_COLUMN + "GENERATED ALWAYS AS ({body}) STORED",
        random="random()",
        let=Let("(SELECT {body} FROM (SELECT {named} OFFSET 0) {name})"),
    ),
    Dialect(
        "mysql",
        Types("DOUBLE", "TEXT CHARACTER SET utf8mb4", date="DATETIME(6)"),
        quotes=("`", "`"),
        text="_utf8mb4'{}'",
        ascii_text="'{}'",
        character="CHAR({} USING utf8mb4)",
        joined=("CONCAT({})", ", "),
        exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        own_reading=Reading(ignore="case and accents"),
        as_text="CONVERT({} USING utf8mb4)",
        is_text="CHARSET({}) <> 'binary'",
        has_no_digit="{} NOT REGEXP '[0-9]'",
        lowers_every_letter=True,
        translate="",
        most_bytes=12_000_000,  # MariaDB's default packet is 16 MiB
        star="source_.*",
        fence="LIMIT 18446744073709551615",
        function="CREATE FUNCTION {name}({parameters})\n"
        "RETURNS {type} DETERMINISTIC NO SQL\nRETURN {body}",
        column=ADD_COLUMN + "GENERATED ALWAYS AS ({body}) VIRTUAL",
        random="RAND({seed})",
        typed_null="NULL",
        rows=("(SELECT {nulls} FROM DUAL WHERE 1 = 0 UNION ALL {rows})", *UNION[1:]),
    ),
    Dialect(
        "clickhouse",
        Types(*(f"Nullable({t})" for t in ("Float64", "String", "Bool", "DateTime64(6)", "Int64"))),
        names_have_escapes=True,
        aliases_shadow=True,
        nan="unordered",
        without_nan="if(isNaN(toFloat64({})), NULL, {})",
        as_double="toFloat64({})",
        from_decimal="if(position(toTypeName({}), 'Decimal') > 0, "
        "toFloat64(toString({})), toFloat64({}))",
        character="char({})",
        exact_text="toString({})",
        as_text="toString({})",
        translate="translateUTF8",
        date="toDate32('{}')",
        timestamp="toDateTime64('{}', 6)",
        most_arms=8_000,  # max_ast_elements is 50,000
        most_bytes=262_144,
        all_but="* EXCEPT ({})",
        function="CREATE OR REPLACE FUNCTION {name} AS ({parameters}) ->\n{body}",
        parameter="{name}",
        column=ADD_COLUMN + "ALIAS {body}",
        random="randCanonical()",
        rows=("(SELECT {renaming} FROM VALUES({rows}))", "({})", ", "),
        let=Let("arrayMap({name} -> {body}, [[{values}]])[1]", "{name}[{from_1}]"),
    ),
    _SPARK,
    replace(_SPARK, name="databricks", column="{name} {type} GENERATED ALWAYS " + AS_ITS_TYPE),
    *WAREHOUSES,
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}
_OTHER_NAMES = {
    "postgresql": DIALECTS["postgres"],
    # It gets the same SQL, but its own comparisons ignore trailing spaces.
    "mariadb": replace(
        DIALECTS["mysql"], own_reading=Reading(trim="end", ignore="case and accents")
    ),
    "mssql": DIALECTS["tsql"],
    "clickhousedb": DIALECTS["clickhouse"],
}


def find_dialect(name: str) -> Dialect:
    known, key = DIALECTS | _OTHER_NAMES, str(name).lower()
    if key not in known:
        raise unknown("SQL dialect", name, DIALECTS)
    return known[key]
