"""The rows of the warehouses, of which only Trino is run. `dialects.py` lists them all."""

from treecompile.emit.sql.dialect import ADD_COLUMN, AS_ITS_TYPE, UNION, Dialect, Let, Types
from treecompile.ir.reading import Reading

# Trino 434 cannot compile a function that has a simple CASE of several arms.
_BY_POSITION = "ARRAY[{otherwise}, {results}][1 + array_position(ARRAY[{cases}], {subject})]"

# Its types have no length, and it has neither subqueries nor COLLATE, so text is compared as bytes.
_IN_PL_SQL = {
    "types": Types("BINARY_DOUBLE", "VARCHAR2", "NUMBER", integer="NUMBER"),
    "exact_text": "UTL_RAW.CAST_TO_RAW({})",
    "exact_literal": "UTL_RAW.CAST_TO_RAW({})",
    "end_mark": "",
    "let": None,
}

WAREHOUSES = (
    Dialect(
        "snowflake",
        Types("DOUBLE", "VARCHAR"),
        folds_to="upper",
        double="'{}'::DOUBLE",
        nan="greatest",
        without_nan="NULLIF({}::DOUBLE, 'NaN'::DOUBLE)",
        exact_text="COLLATE({}, 'utf8')",
        as_text="COLLATE({}::VARCHAR, '')",
        most_in_list=16_384,
        most_name_bytes=255,
        most_parameters=500,
        all_but="* EXCLUDE ({})",
        function="CREATE OR REPLACE FUNCTION {name}({parameters})\n"
        "RETURNS {type} AS $$\n{body}\n$$",
        column=ADD_COLUMN + AS_ITS_TYPE,
        random="UNIFORM(0::FLOAT, 1::FLOAT, RANDOM({seed}))",
    ),
    Dialect(
        "bigquery",
        Types("FLOAT64", "STRING", "BOOL", "DATETIME", "INT64"),
        quotes=("`", "`"),
        names_have_escapes=True,
        barred_in_names='!"$()*,./;?@[\\]^`{}~',
        nan="unordered",
        without_nan="IF(IS_NAN({}), NULL, {})",
        as_double="CAST({} AS FLOAT64)",
        apostrophe="\\'",
        exact_text="COLLATE({}, '')",
        as_text="COLLATE(CAST({} AS STRING), '')",
        trim="TRIM({}, ' ')",
        trim_end="RTRIM({}, ' ')",
        date="'{}'",
        timestamp="DATETIME '{}'",
        as_timestamp="CAST({} AS DATETIME)",
        most_bytes=1_000_000,
        most_name_bytes=300,
        most_parameters=256,
        all_but="* EXCEPT ({})",
        function="CREATE OR REPLACE FUNCTION {name}({parameters})\nRETURNS {type} AS ({body})",
        by_form={
            "view": {"most_bytes": 256_000, "limited": "view"},
            "function": {"most_bytes": 32_768, "limited": "function", "most_name_bytes": 256},
        },
        rows=(  # a SELECT for each row would be too many subqueries
            "(SELECT {nulls} FROM (SELECT 1) WHERE 1 = 0 UNION ALL SELECT * FROM UNNEST([{rows}]))",
            "STRUCT({})",
            ", ",
        ),
        let=Let("(SELECT {body} FROM UNNEST([STRUCT({named})]))"),
    ),
    Dialect(
        "redshift",
        Types("float8", "VARCHAR(65535)"),
        double="'{}'::float8",
        nan="erratic",  # its documentation does not say
        without_nan="NULLIF({}::float8, 'NaN'::float8)",
        as_double="{}::float8",
        exact_text="COLLATE({} || '|', 'case_sensitive')",
        end_mark="|",
        own_reading=Reading(trim="end"),
        as_text="COLLATE({}::VARCHAR(65535), 'case_sensitive')",
        most_bytes=16_000_000,
        most_name_bytes=127,
        most_parameters=32,
        function="CREATE OR REPLACE FUNCTION {name}({parameters})\n"
        "RETURNS {type} IMMUTABLE AS $$\nSELECT CAST({body} AS {type})\n$$ LANGUAGE sql",
        parameter="/* {name} */ {type}",
        argument="${place}",
        random="RANDOM()",
        rows=UNION,
    ),
    Dialect(
        "trino",
        Types("DOUBLE", "VARCHAR", date="TIMESTAMP(6)"),
        nan="erratic",
        without_nan="IF(is_nan(CAST({} AS DOUBLE)), NULL, {})",
        exact_text="CAST({} AS VARCHAR)",
        trim="TRIM({}, ' ')",
        trim_end="RTRIM({}, ' ')",
        most_bytes=1_000_000,
        most_parameters=127,
        most_ranked=140,  # the CASEs that name the reasons must fit one method
        # TRY is compiled as a lambda. Any other takes twice as long to plan for each that it is in.
        own_method="COALESCE(TRY({}), fail('A column holds a value that the rules cannot read'))",
        function="CREATE OR REPLACE FUNCTION {name}({parameters})\n"
        "RETURNS {type}{traits}\nRETURN {body}",
        function_path=("catalog", "schema"),
        parameter="{name}in {type}",  # it loses track of a parameter whose name ends in _
        argument="{name}in",
        by_form={"function": {"simple_case": _BY_POSITION}},
        let=Let("TRANSFORM(ARRAY[ARRAY[{values}]], {name} -> {body})[1]", "{name}[{from_1}]"),
        # Over VALUES it simplifies the whole query once for each row, which takes minutes.
        packed_rows="(SELECT {casts} FROM UNNEST(CAST(json_parse(from_utf8(from_base64('{rows}'))) "
        "AS ARRAY(ARRAY(VARCHAR)))) rows_(cells_))",
    ),
    Dialect(
        "tsql",
        Types("FLOAT", "NVARCHAR(4000)", "BIT", "DATETIME2"),
        quotes=("[", "]"),
        double_range=(2.23e-308, float("inf")),
        as_double="CAST({} AS FLOAT)",
        text="N'{}'",
        character="NCHAR({})",
        joined=("({})", " + "),
        exact_text="({} + N'|') COLLATE Latin1_General_BIN2",
        end_mark="|",
        own_reading=Reading(trim="end", ignore="case"),
        as_text="CAST({} AS NVARCHAR(4000)) COLLATE Latin1_General_BIN2",
        booleans=("0", "1"),
        date="CAST('{}' AS DATE)",
        timestamp="CAST('{}' AS DATETIME2)",
        most_nesting=9,  # of 10, and one is kept for choosing an ensemble's class
        most_arms=20_000,  # an expression may have 65,535 names and constants
        most_name_bytes=128,
        most_parameters=2_100,
        view="CREATE OR ALTER VIEW {name} AS\n{body}",
        function="CREATE OR ALTER FUNCTION {name}({parameters})\n"
        "RETURNS {type} AS BEGIN\nRETURN {body}\nEND",
        parameter="@{name} {type}",
        argument="@{name}",
        column="ALTER TABLE {table} ADD {name} AS ({body})",
        random="RAND(CHECKSUM(NEWID()))",
        count="COUNT_BIG(*)",
        first_rows="SELECT TOP {rows} * FROM ({query}) first_",
        let=Let("(SELECT {body} FROM (VALUES ({values})) {name}({columns}))"),
        log="LOG({0})",
    ),
    Dialect(
        "oracle",
        Types("BINARY_DOUBLE", "VARCHAR2(4000)", "NUMBER", integer="NUMBER"),
        folds_to="upper",
        double="CAST({} AS BINARY_DOUBLE)",
        double_range=(1e-100, 1e125),  # a literal is a NUMBER first
        nan="greatest",
        without_nan="NANVL(CAST({} AS BINARY_DOUBLE), NULL)",
        as_double="CAST({} AS BINARY_DOUBLE)",
        # NULL || '|' is '|' there.
        exact_text="(CASE WHEN {} IS NOT NULL THEN {} || '|' END) COLLATE BINARY",
        end_mark="|",
        empty_is_null=True,
        own_reading=Reading(blanks=("",)),
        as_text="TO_CHAR({})",
        booleans=("0", "1"),
        most_arms=32_000,
        most_in_list=1_000,
        most_name_bytes=128,
        most_ranked=200,  # a subquery may have 1,000 columns
        star="source_.*",
        function="CREATE OR REPLACE FUNCTION {name}({parameters})\n"
        "RETURN {type} DETERMINISTIC IS BEGIN\nRETURN {body};\nEND;",
        column="ALTER TABLE {table} ADD ({name} AS ({body}))",
        by_form={"function": _IN_PL_SQL},
        random="DBMS_RANDOM.VALUE",
        first_rows="SELECT * FROM ({query}) FETCH FIRST {rows} ROWS ONLY",
        rows=(
            "(SELECT {nulls} FROM DUAL WHERE 1 = 0 UNION ALL {rows})",
            "SELECT {} FROM DUAL",
            UNION[2],
        ),
        let=Let("(SELECT {body} FROM (SELECT {named} FROM DUAL))"),
    ),
)
