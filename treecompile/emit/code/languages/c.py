"""C, from C99. All that the file defines starts with a prefix."""

import re

from treecompile.emit.code.identifiers import snake_case, upper_case
from treecompile.emit.code.literals import quoted
from treecompile.emit.code.syntax import BRACE_FORMS, Syntax
from treecompile.errors import TreecompileError

# With those of C++, which may include the declarations, and the macros of common headers.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl complex concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum errno
    explicit export extern false float for friend goto i386 if imaginary inline int isnan linux long
    math_errhandling mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq
    private protected public register reinterpret_cast requires restrict return row short signed
    size_t sizeof static static_assert static_cast stderr stdin stdout struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned
    using virtual void volatile wchar_t while xor xor_eq
"""
_PREFIXED = """
    classes equals explain find_rule find_rule_beneath fingerprint has_number has_text key numbers
    parse_number predict predict_proba row rule rule_id spelling target text_cell texts tidying
"""


def _quote(text: str) -> str:
    if "\0" in text:
        raise TreecompileError(f"The text {text!r} has a NUL in it, at which a string ends in C.")
    literal = quoted(text, lambda each: "".join(f"\\{byte:03o}" for byte in each.encode()))
    return re.sub(r"(?<=\?)\?", r"\\?", literal)  # ??/ and its like stand for other characters


def c(stem: str, package: str) -> Syntax:
    prefix = stem if re.fullmatch(r"[A-Za-z]\w*", stem, re.ASCII) else snake_case(stem)
    buffer = f"(char[{prefix.upper()}_KEY_SIZE]){{{{0}}}}"
    return Syntax(
        language="C",
        templates="c",
        name=prefix,
        reserved={*_RESERVED.split(), *(f"{prefix}_{name}" for name in _PREFIXED.split())},
        field_case=snake_case,
        variable_case=snake_case,
        function_case=lambda name: f"{prefix}_{snake_case(name)}",
        constant_case=lambda name: f"{prefix.upper()}_{upper_case(name)}",
        quote=_quote,
        infinity="INFINITY",
        nan="NAN",
        booleans=("0", "1"),
        no_number="NAN",
        no_text="NULL",
        forms={
            **BRACE_FORMS,
            "abs": "fabs({0})",
            "exp": "exp({0})",
            "log": "log({0})",
            "max": prefix + "_largest((const double[]){{{all}}}, {count})",
            "clamp": "fmax({1}, fmin({2}, {0}))",
            "in": prefix + "_has_number(&{1}, {0})",
            "is nan": "isnan({0})",
            "is null": "{0} == NULL",
            "is not null": "{0} != NULL",
        },
        text_forms={
            "==": prefix + "_equals({0}, {1})",
            "!=": f"!{prefix}" + "_equals({0}, {1})",
            "in": prefix + "_has_text(&{1}, {0})",
        },
        reads={
            "number": "row->{field}",
            "boolean": "row->{field}",
            "date": "row->{field}",
            "text": "row->{field}",
            "key": prefix + "_key(row->{field}, &{tidying}, " + buffer + ")",
            "text cell": prefix + "_text_cell(&{1}, {0})",
            "number cell": prefix + "_number_cell(&{1}, {0})",
        },
        in_place=("number", "boolean", "date", "text"),
        let_number="const double {} = {};",
        let_text="const char *{} = {};",
        let_rounded="const volatile double {} = {};",  # gcc ignores the pragma FP_CONTRACT
        ignore_row="(void)row;",
    )
