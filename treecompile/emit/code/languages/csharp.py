"""C#, from version 10."""

import re
from functools import partial

from treecompile.emit.code.identifiers import pascal_case
from treecompile.emit.code.literals import quoted, utf16_escape
from treecompile.emit.code.syntax import BRACE_FORMS, MADE_UP_NAME, Syntax, unfit_name

_KEYWORDS = """
    abstract as base bool break byte case catch char checked class const continue decimal default
    delegate do double else enum event explicit extern false finally fixed float for foreach goto if
    implicit in int interface internal is lock long namespace new null object operator out override
    params private protected public readonly ref return sbyte sealed short sizeof stackalloc static
    string struct switch this throw true try typeof uint ulong unchecked unsafe ushort using virtual
    void volatile while
"""
_OF_ANY_OBJECT = "Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString"
_NO_CLASS_NAMES = """
    Add AllRules Array Bits CellOf Classes CultureInfo Cuts DateTime Decoded Explain Explanation
    FindRule FindRuleBeneath Fingerprint FormatException IsAmong Largest Levels Links Math Numbered
    NumberStyles ParseNumber Predict PredictProba ReadCells ReadNumbers Regex Roots Row Rule RuleId
    Scores Sets Slots Step StringComparison SumTrees System Target Tidying ToNumber Values Walk
"""


def csharp(stem: str, package: str) -> Syntax:
    name = stem if re.fullmatch(r"[A-Z]\w*", stem, re.ASCII) else pascal_case(stem)
    if name in f"{_NO_CLASS_NAMES} {_OF_ANY_OBJECT}".split() or MADE_UP_NAME.fullmatch(name):
        raise unfit_name(name, "the C# class", f"{name}Rules.cs")
    for word in package.split(".") if package else ():
        if not re.fullmatch(r"[A-Za-z_]\w*", word, re.ASCII) or word in _KEYWORDS.split():
            raise unfit_name(package, "a C# namespace", "Example.Risk")
    return Syntax(
        language="C#",
        templates="csharp",
        name=name,
        package=package,
        most_rules=60_000,  # each one's text is a hidden field, and a class has at most 65,535
        reserved={*_KEYWORDS.split(), *_OF_ANY_OBJECT.split(), "row", "Row"},
        field_case=pascal_case,
        function_case=pascal_case,
        constant_case=pascal_case,
        quote=partial(quoted, escape=utf16_escape),
        infinity="double.PositiveInfinity",
        nan="double.NaN",
        forms={
            **BRACE_FORMS,
            "abs": "Math.Abs({0})",
            "exp": "Math.Exp({0})",
            "log": "Math.Log({0})",
            "max": "Largest({all})",
            "clamp": "Math.Clamp({all})",
            "in": "IsAmong({0}, {1})",
            "is nan": "double.IsNaN({0})",
            "is null": "{0} is null",
            "is not null": "{0} is not null",
        },
        text_forms={"in": "{1}.Contains({0})"},
        reads={
            "number": "ToNumber(row.{field})",
            "boolean": "ToNumber(row.{field})",
            "date": "ToNumber(row.{field})",
            "text": "row.{field}",
            "key": "{tidying}.Key(row.{field})",
            "text cell": "CellOf({0}, {1})",
            "number cell": "CellOf({0}, {1})",
        },
        in_place=("number", "boolean", "text"),
        let_number="double {} = {};",
        let_text="string? {} = {};",
        opening="if ({})\n{{",
    )
