"""Where engines differ in what a statement means, by the names of their dialects."""

_SPARK = ("spark", "databricks")

POINT_MAKES_DOUBLE = ("sqlite", "clickhouse", "bigquery")  # 1.0 is no decimal

# What `/` makes of two integers. In the other engines it is a decimal.
QUOTIENT_IS_WHOLE = ("postgres", "redshift", "sqlite", "trino", "tsql")
QUOTIENT_IS_DOUBLE = ("duckdb", "bigquery", "clickhouse", *_SPARK)
KEEPS_MANY_PLACES = ("postgres", "oracle", "tsql", *_SPARK)  # 12 or more, in a decimal quotient

# In the other engines a zero divisor is an error.
ZERO_DIVISOR_IS_NULL = ("sqlite", "mysql")
ZERO_DIVISOR_IS_INFINITY = ("duckdb", "clickhouse")

CAST_TRUNCATES = ("sqlite", "tsql", "clickhouse", *_SPARK)  # to an integer, where others round
ROUNDS_DOUBLES_AWAY = ("duckdb", "sqlite", "snowflake", "bigquery", "tsql", *_SPARK)  # at a half
DECIMAL_HAS_ANY_PLACES = ("postgres", "oracle")  # where a cast names none

LEAST_SKIPS_NULL = ("duckdb", "postgres", "redshift", "tsql", "clickhouse", *_SPARK)
SEES_EARLIER_ALIASES = ("duckdb", "snowflake", "redshift", "clickhouse", *_SPARK)  # of one SELECT
