"""What differs between engines in the queries that count a table. No user ships these."""

from collections.abc import Sequence
from typing import NamedTuple

from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.literals import Literals


class Hash(NamedTuple):
    """A whole number for several values, whose last 20 bits are as good as random."""

    last_bits: str
    item: str = "{}"
    between: str = ", "


class Idioms(NamedTuple):
    hash: Hash
    microseconds: str  # of a date since 1970
    floor: str = "FLOOR({})"
    as_integer: str = "CAST({} AS BIGINT)"
    any_value: str = "MAX({0})"  # of a column of any type, over the rows in {1}
    unnest: str = ""  # a row for each of several values, in a select list
    unnest_in_places: str = ""  # the same, as `place_` and `value_`
    one_row: str = "SELECT {} AS place_"
    packs: bool = False  # several cells of a row into one number
    apart: str = "{}"  # a subquery that is compiled by itself


_SPARK = Idioms(
    Hash("XXHASH64({}) & 1048575"),
    "TIMESTAMPDIFF(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', CAST({} AS TIMESTAMP_NTZ))",
    unnest="EXPLODE(ARRAY({}))",
    unnest_in_places="POSEXPLODE(ARRAY({})) AS (place_, value_)",
    # The code that adds up is then short, and the same at each level, so the JVM compiles it once.
    apart="(SELECT /*+ COALESCE(1000000) */ * FROM {} rows_)",
)

_IDIOMS = {
    "sqlite": Idioms(
        Hash("treecompile_hash({}) & 1048575", "quote({})", " || ',' || "),
        "ROUND((julianday({}) - 2440587.5) * 86400000) * 1000",
        floor="(CAST({} AS INTEGER) - ({} < CAST({} AS INTEGER)))",  # a build need not have FLOOR
    ),
    "duckdb": Idioms(
        Hash("(hash(hash({})) & 1048575)::BIGINT"), "epoch_us({}::TIMESTAMP)", unnest="UNNEST([{}])"
    ),
    "postgres": Idioms(
        Hash("hashint8extended(hash_record_extended(ROW({}), 0), 0) & 1048575"),
        "EXTRACT(EPOCH FROM {}::timestamp) * 1000000",
        any_value="(ARRAY_AGG({0} ORDER BY {0}::text))[1]",  # a boolean has no MAX
        unnest="UNNEST(ARRAY[{}])",
    ),
    "mysql": Idioms(
        Hash(
            "CAST(CONV(LEFT(SHA2(CONCAT({}), 224), 5), 16, 10) AS SIGNED)", "QUOTE({})", ", ',', "
        ),
        "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {})",
        as_integer="CAST({} AS SIGNED)",
    ),
    "clickhouse": Idioms(
        Hash("toInt64(bitAnd(sipHash64(toString(tuple({}))), 1048575))"),
        "toUnixTimestamp64Micro(toDateTime64(toString({}), 6, 'UTC'))",
        as_integer="toInt64({})",
        unnest="arrayJoin([{}])",
    ),
    "spark": _SPARK._replace(packs=True),
    "databricks": _SPARK,
    "trino": Idioms(
        Hash(
            "bitwise_and(from_big_endian_64(xxhash64(to_utf8(array_join(ARRAY[{}], ',', '')))), "
            "1048575)",
            "CAST({} AS VARCHAR)",
        ),
        "date_diff('millisecond', TIMESTAMP '1970-01-01', CAST({} AS TIMESTAMP(6))) * 1000",
    ),
    "snowflake": Idioms(
        Hash("BITAND(HASH({}), 1048575)"), "DATE_PART(EPOCH_MICROSECOND, {}::TIMESTAMP_NTZ)"
    ),
    "bigquery": Idioms(
        Hash("FARM_FINGERPRINT(TO_JSON_STRING([{}])) & 1048575", "CAST({} AS STRING)"),
        "DATETIME_DIFF(CAST({} AS DATETIME), DATETIME '1970-01-01', MICROSECOND)",
    ),
    "redshift": Idioms(
        Hash("FARMFINGERPRINT64({}) & 1048575", "COALESCE(({})::VARCHAR, '')", " || ',' || "),
        "DATEDIFF(microsecond, TIMESTAMP '1970-01-01', {}::TIMESTAMP)",
        any_value="ANY_VALUE({0})",
    ),
    "tsql": Idioms(
        Hash(
            "CAST(SUBSTRING(HASHBYTES('SHA2_256', {}), 1, 3) AS INT) & 1048575",
            "ISNULL(CONVERT(NVARCHAR(MAX), {}, 3), N'')",  # style 3 keeps every digit of a float
            " + N',' + ",
        ),
        "DATEDIFF_BIG(MICROSECOND, CAST('1970-01-01' AS DATETIME2), CAST({} AS DATETIME2))",
        any_value="(SELECT TOP 1 {0} FROM {1} rows_ ORDER BY {0} DESC)",  # a bit has no MAX
    ),
    "oracle": Idioms(
        Hash("ORA_HASH({}, 1048575)", "({})", " || ',' || "),
        "ROUND((CAST({} AS DATE) - DATE '1970-01-01') * 86400) * 1000000",
        as_integer="CAST({} AS NUMBER(19))",
        one_row="SELECT {} AS place_ FROM DUAL",
    ),
}


def idioms_of(sql: Literals) -> Idioms:
    return _IDIOMS[sql.dialect.name]


def hashed(values: Sequence[str], sql: Literals) -> str:
    """From 0 to 2**20 - 1."""
    last_bits, item, between = idioms_of(sql).hash
    return last_bits.format(between.join(applied(item, value) for value in values))


def stacked(rows: str, values: Sequence[str], kept: Sequence[str], sql: Literals) -> str:
    """A subquery with a row for each row and value. It has `kept`, and that value as `value_`."""
    if unnest := idioms_of(sql).unnest:
        return _unnested(f"{unnest} AS value_", rows, values, kept, sql)
    return stacked_in_places(rows, values, kept, sql)


def stacked_in_places(rows: str, values: Sequence[str], kept: Sequence[str], sql: Literals) -> str:
    """The same, with the index of each value as `place_`."""
    if unnest := idioms_of(sql).unnest_in_places:
        return _unnested(unnest, rows, values, kept, sql)
    places = " UNION ALL ".join(map(idioms_of(sql).one_row.format, range(len(values))))
    arms = " ".join(f"WHEN {place} THEN {value}" for place, value in enumerate(values))
    selected = ", ".join([*kept, "place_", f"CASE place_ {arms} END AS value_"])
    once = f"(SELECT * FROM {rows} rows_ {sql.dialect.fence})"
    return f"(SELECT {selected} FROM {once} rows_ CROSS JOIN ({places}) places_)"


def _unnested(
    unnest: str, rows: str, values: Sequence[str], kept: Sequence[str], sql: Literals
) -> str:
    selected = ", ".join([*kept, unnest.format(", ".join(values))])
    return f"(SELECT {selected} FROM {idioms_of(sql).apart.format(rows)} rows_)"
