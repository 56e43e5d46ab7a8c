"""Java, from version 8."""

import re

from treecompile.emit.code.identifiers import pascal_case
from treecompile.emit.code.literals import quoted, utf16_escape
from treecompile.emit.code.syntax import BRACE_FORMS, MADE_UP_NAME, Syntax, unfit_name

_KEYWORDS = """
    _ abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while
"""
_NO_CLASS_NAMES = """
    java permits record sealed var yield
    ArrayList Arrays Boolean Character Collections Double Explanation HashMap HashSet
    IllegalArgumentException Integer List LocalDateTime Locale Map Math Pattern Row Rule SafeVarargs
    Set Stream String StringBuilder SuppressWarnings Tidying ZoneOffset
"""
_LONGEST_LITERAL = 10_000  # characters, each of which takes up to 6 of the 65,535 bytes


def _quote(text: str) -> str:
    """In ASCII, since javac before 18 reads a file in the platform's encoding."""
    if len(text) <= _LONGEST_LITERAL:
        return quoted(text, utf16_escape, is_ascii=True)
    pieces = [text[at : at + _LONGEST_LITERAL] for at in range(0, len(text), _LONGEST_LITERAL)]
    return f'String.join("", {", ".join(map(_quote, pieces))})'


def _is_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and name not in _KEYWORDS.split()


def java(stem: str, package: str) -> Syntax:
    if not _is_identifier(stem) or stem in _NO_CLASS_NAMES.split() or MADE_UP_NAME.fullmatch(stem):
        raise unfit_name(stem, "the Java class", f"{pascal_case(stem)}Rules.java")
    if package and not all(map(_is_identifier, package.split("."))):
        raise unfit_name(package, "a Java package", "com.example.risk")
    return Syntax(
        language="Java",
        templates="java",
        name=stem,
        package=package,
        reserved={*_KEYWORDS.split(), "row"},
        quote=_quote,
        infinity="Double.POSITIVE_INFINITY",
        nan="Double.NaN",
        forms={
            **BRACE_FORMS,
            "abs": "Math.abs({0})",
            "exp": "Math.exp({0})",
            "log": "Math.log({0})",
            "max": "largest({all})",
            "clamp": "Math.max({1}, Math.min({2}, {0}))",
            "in": "isAmong({0}, {1})",
            "is nan": "Double.isNaN({0})",
            "is null": "{0} == null",
            "is not null": "{0} != null",
        },
        text_forms={"==": "{1}.equals({0})", "!=": "!{1}.equals({0})", "in": "{1}.contains({0})"},
        reads={
            "number": "toNumber(row.{field})",
            "boolean": "toNumber(row.{field})",
            "date": "toNumber(row.{field})",
            "text": "row.{field}",
            "key": "{tidying}.key(row.{field})",
            "text cell": "cellOf({0}, {1})",
            "number cell": "cellOf({0}, {1})",
        },
        in_place=("number", "boolean", "text"),
        call=lambda name: f"{pascal_case(name)}.{name}(row)",
        sets_in_a_class=40,
        let_number="double {} = {};",
        let_text="String {} = {};",
    )
