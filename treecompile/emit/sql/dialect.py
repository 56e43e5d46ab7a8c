"""What differs between SQL engines, as data. `{}` stands for a column or a literal."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from treecompile.ir.reading import EXACT, Reading
from treecompile.ir.schema import Label
from treecompile.lower.program import Pass

Nan = Literal["absent", "unordered", "greatest", "erratic"]

SIMPLE_CASE = "CASE {subject} {arms} ELSE {otherwise} END"
ADD_COLUMN = "ALTER TABLE {table} ADD COLUMN {name} {type} "
AS_ITS_TYPE = "AS (CAST({body} AS {type}))"  # where a column must have its expression's own type
UNION = ("(SELECT {nulls} WHERE 1 = 0 UNION ALL {rows})", "SELECT {}", " UNION ALL ")
MOST_RANKED = 300  # columns. Each takes up to four of the 1,664 that PostgreSQL lets a query have.
_NO_LIMIT = 10**12


class Types(NamedTuple):
    number: str
    text: str
    boolean: str = "BOOLEAN"
    date: str = "TIMESTAMP"
    integer: str = "BIGINT"


class Let(NamedTuple):
    """How one expression works out some `{values}`, for a `{body}` that uses them many times."""

    whole: str  # it may also have `{name}`, the values' `{columns}`, or the two as `{named}`
    item: str = "{column}"  # one of them, or else by `{name}` and `{from_0}` or `{from_1}`


def type_of(labels: Iterable[Label | None]) -> str:
    """The field of `Types` that holds them all."""
    kinds = {type(label) for label in labels if label is not None}
    by_kind = {str: "text", bool: "boolean", int: "integer"}
    return by_kind.get(kinds.pop(), "number") if len(kinds) == 1 else "number"


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str  # as in sqlglot
    types: Types

    # Names
    quotes: tuple[str, str] = ('"', '"')
    names_have_escapes: bool = False
    substitutes: bool = False  # it fills in `${...}`, even in a quoted name
    barred_in_names: str = ""  # characters that a column's name cannot have
    folds_to: Literal["lower", "upper", ""] = ""  # what becomes of a name that is not quoted
    aliases_shadow: bool = False  # an output's name hides a column of that name

    # Numbers. With `nan` "greatest" it passes `>`; with "erratic" it may pass any test.
    double: str = "{}e0"  # the exponent is left out if the number has its own
    double_range: tuple[float, float] = (0, float("inf"))
    misrounds: bool = False  # it can read a short decimal as the double beside it
    nan: Nan = "absent"
    without_nan: str = "{}"
    opaque: str = "{}"  # hides a column's statistics, where they can leave NaN out
    as_double: str = "CAST({} AS DOUBLE)"
    from_decimal: str = "{}"  # where the engine's own conversion of a decimal can be an ulp out
    whole_part: str = "FLOOR({})"  # of a double that is at least 1
    log: str = "LN({0})"
    extremes: tuple[str, str] = ("LEAST", "GREATEST")

    # Text
    text: str = "'{}'"
    ascii_text: str = ""  # where that can be plainer
    apostrophe: str = "''"
    character: str = "CHR({})"
    joined: tuple[str, str] = ("({})", " || ")
    exact_text: str = "{}"  # ignores the column's collation
    exact_literal: str = "{}"  # what that is compared with
    end_mark: str = ""  # `exact_text` appends this, as the engine ignores trailing spaces
    empty_is_null: bool = False
    own_reading: Reading = EXACT  # how the engine itself compares text, by default

    # Columns that are not read as they stand
    as_text: str = "CAST({} AS VARCHAR)"
    is_text: str = ""
    has_no_digit: str = ""  # where a cast would make 0 of such text, and raise no error
    trim: str = "TRIM({})"  # of spaces alone
    trim_end: str = "RTRIM({})"
    lower: str = "LOWER({})"
    lowers_every_letter: bool = False  # and one by one; otherwise only ASCII is left to `lower`
    translate: str = "TRANSLATE"
    keeps_text: bool = False  # a column of numbers may hold text, which compares without an error
    guesses_types: bool = False  # it loads a file's yes and no as booleans

    # Booleans and dates
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{}'"
    timestamp: str = "TIMESTAMP '{}'"
    as_timestamp: str = "{}"

    # Limits
    most_nesting: int = 24
    most_arms: int = _NO_LIMIT
    most_bytes: int = _NO_LIMIT
    limited: str = "statement"  # what `most_bytes` is the limit of
    most_in_list: int = _NO_LIMIT
    most_name_bytes: int = _NO_LIMIT
    most_parameters: int = _NO_LIMIT
    most_ranked: int = MOST_RANKED  # for an ensemble's reasons

    # Statements. A form that is empty does not exist.
    star: str = "*"  # or `source_.*`, where a bare one cannot stand beside another column
    all_but: str = ""
    all_others: str = ""  # the same for names as texts, which the table need not have
    fence: str = ""  # ends a subquery, so that its expressions are worked out only once
    pair: str = ""  # two doubles that add as one value, so that one CASE serves two sums
    simple_case: str = SIMPLE_CASE
    subject_once: str = ""  # a choice whose subject is known to be worked out only once
    let: Let | None = None
    long_sum: str = "({})"
    own_method: str = ""  # has a value compiled by itself, where that is to a method of the JVM
    passes: tuple[Pass, ...] = ()  # those that make longer code, which was measured to be quicker
    advice: str = ""  # for a large query
    view: str = "CREATE OR REPLACE VIEW {name} AS\n{body}"
    function: str = "CREATE OR REPLACE FUNCTION {name}({parameters})\nRETURNS {type}\nRETURN {body}"
    function_path: tuple[str, ...] = ()  # what must stand before a function's name
    parameter: str = "{name} {type}"
    argument: str = "{name}"  # how the body refers to a parameter, or else by its `{place}`
    column: str = ""
    by_form: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # what differs in one

    # Queries that treecompile itself runs
    random: str = "RAND()"
    typed_null: str = "CAST(NULL AS {})"
    count: str = "COUNT(*)"
    first_rows: str = "SELECT * FROM ({query}) first_ LIMIT {rows}"
    rows: tuple[str, str, str] = ("(SELECT * FROM (VALUES {rows}) rows_({names}))", "({})", ", ")
    packed_rows: str = ""  # in place of those, from one literal: arrays of texts, as JSON in base64

    @property
    def star_alias(self) -> str:
        """What follows a table's name, for `star` to refer to."""
        return "" if self.star == "*" else " source_"

    def in_form(self, form: str) -> "Dialect":
        return replace(self, **self.by_form.get(form, {}))


def applied(pattern: str, operand: str) -> str:
    """Unlike `format`, this fills a pattern that has `{}` several times."""
    return pattern.replace("{}", operand)
