"""A column as the model reads it, in SQL. One that was clean in the data is left as it is."""

from collections import defaultdict
from collections.abc import Collection

from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.literals import Literals
from treecompile.ir.reading import Reading, folded
from treecompile.ir.schema import Column

FALSE_WORDS, TRUE_WORDS = ("no", "f", "false"), ("yes", "t", "true")  # DuckDB's booleans
_MOST_REPLACED = 4  # the parser of SQLite before 3.46 has room for few calls within calls


def as_read(sql: Literals, column: Column, value: str, keys: Collection[str]) -> str:
    """`value` is the SQL of the stored value, and `keys` are the texts that it is compared with."""
    if column.kind == "text":
        return _category(sql, column, value, keys)
    if column.kind == "number":
        return _number(sql, column.reading, value)
    has_blanks = any(column.reading.blanks)
    if not has_blanks and not (sql.dialect.keeps_text and column.reading.takes_text):
        return value
    text = _trimmed(sql, value)
    if column.kind == "boolean":
        no, yes = sql.dialect.booleans
        arms = (
            f"WHEN 'true' THEN {yes} WHEN '1' THEN {yes} WHEN 'false' THEN {no} WHEN '0' THEN {no}"
        )
        return f"CASE LOWER({text}) {arms} END"
    if column.day_first is not None and not sql.dialect.keeps_text:
        return value  # an engine would guess the order of day and month, so it needs real dates
    moment = f"CAST({value} AS {sql.dialect.types.date})"
    return f"CASE WHEN {_is_blank(sql, column.reading, text)} THEN NULL ELSE {moment} END"


def is_globbed(sql: Literals, reading: Reading, keys: Collection[str]) -> bool:
    """Whether letter case is left to patterns, as there are too many letters to replace."""
    return sql.dialect.keeps_text and len(reading.odd_letters(keys)) > _MOST_REPLACED


def glob(reading: Reading, key: str) -> str:
    """A pattern for every text with this key."""
    odd = _by_plain_letter(reading.odd_letters([key]))

    def pattern(letter: str) -> str:
        forms = letter + (letter.upper() if "a" <= letter <= "z" else "") + odd.get(letter, "")
        return f"[{forms}]" if len(forms) > 1 or letter in "*?[" else letter

    return "".join(map(pattern, key))


def _trimmed(sql: Literals, value: str) -> str:
    return applied(sql.dialect.trim, applied(sql.dialect.as_text, value))


def _is_blank(sql: Literals, reading: Reading, text: str) -> str:
    blanks = sorted({blank.strip(" ") for blank in reading.blanks})
    if not sql.dialect.empty_is_null:
        return f"{text} IN ({', '.join(map(sql.text, blanks))})"
    return " OR ".join([f"{text} IS NULL", *(f"{text} = {sql.text(b)}" for b in blanks if b)])


def _number(sql: Literals, reading: Reading, value: str) -> str:
    """The column may hold the file's text, or numbers that its loader has made of it."""
    dialect, replacements = sql.dialect, reading.replacements()
    has_commas = reading.decimal == ","
    if not reading.is_parsed and not (has_commas and dialect.keeps_text):
        return value
    if has_commas:
        if not dialect.is_text:  # 1.234 could be a number, or text for 1234
            return value
        replacements |= {".": "", ",": "."}
    digits = text = _trimmed(sql, value)
    for symbol, meaning in replacements.items():
        put = sql.text(meaning) if meaning else "''"
        digits = f"REPLACE({digits}, {sql.text(symbol)}, {put})"
    blank_tests = [_is_blank(sql, reading, text), applied(dialect.has_no_digit, value)]
    arms = f"WHEN {' OR '.join(filter(None, blank_tests))} THEN NULL"
    if replacements:
        is_text = applied(dialect.is_text, value) or f"{digits} <> {text}"
        arms += f" WHEN {is_text} THEN {applied(dialect.as_double, digits)}"
    number = applied(dialect.as_double, applied(dialect.opaque, value))
    return f"CASE {arms} ELSE {number} END"


def _category(sql: Literals, column: Column, value: str, keys: Collection[str]) -> str:
    dialect, reading = sql.dialect, column.reading
    is_rewritten = reading.tidies or (reading.codes and dialect.keeps_text)
    text = applied(dialect.as_text, value)
    if dialect.guesses_types and (is_rewritten or "" in keys):
        known = [*keys, *map(str, column.levels)]
        if any(key.lower() in FALSE_WORDS + TRUE_WORDS for key in keys):
            words = ", ".join(sql.text(_word(own, known)) for own in (FALSE_WORDS, TRUE_WORDS))
            text = f"IF(typeof({value}) = 'BOOLEAN', [{words}][{value}::INT + 1], {text})"
            is_rewritten = True
    if reading.trim:
        text = applied(dialect.trim if reading.trim == "both" else dialect.trim_end, text)
    if reading.ignore and not is_globbed(sql, reading, keys):
        text = applied(dialect.lower, _without_odd_letters(sql, reading, text, keys))
    return text if is_rewritten else value


def _word(words: tuple[str, ...], known: list[str]) -> str:
    return min((text for text in known if text.lower() in words), default=words[-1])


def _without_odd_letters(sql: Literals, reading: Reading, text: str, keys: Collection[str]) -> str:
    dialect, letters = sql.dialect, reading.odd_letters(keys)
    if dialect.lowers_every_letter:
        letters = {odd: plain for odd, plain in letters.items() if folded(odd) != plain}
    if letters and dialect.translate:
        odd, plain = "".join(letters), "".join(letters.values())
        return f"{dialect.translate}({text}, {sql.text(odd)}, {sql.text(plain)})"
    if dialect.keeps_text:
        for odd, plain in letters.items():
            text = f"REPLACE({text}, {sql.text(odd)}, {sql.text(plain)})"
        return text
    for plain, odd in _by_plain_letter(letters).items():
        text = f"REGEXP_REPLACE({text}, {sql.text(f'[{odd}]')}, {sql.text(plain)})"
    return text


def _by_plain_letter(letters: dict[str, str]) -> dict[str, str]:
    grouped: dict[str, str] = defaultdict(str)
    for odd, plain in letters.items():
        grouped[plain] += odd
    return grouped
