"""What the rules were held to: directions, special codes, and the formulas of derived fields."""

from collections.abc import Iterator, Sequence

from treecompile.document.blocks import Block, Bullets, Heading, Paragraph
from treecompile.document.wording import Wording
from treecompile.ir.formulas import Formula, columns_in, spelled
from treecompile.ir.schema import Column, natural
from treecompile.rules.findings import Finding, directions_in, proved_directions


def definition(words: Wording, name: str) -> str:
    return f"{words.input(name)} = {_in_words(words, words.model.formulas[name])}"


def _in_words(words: Wording, formula: Formula) -> str:
    return spelled(formula, {column: words.input(column) for column in columns_in(formula)})


def derived_section(words: Wording) -> Iterator[Block]:
    model = words.model
    if model.formulas:
        sources = [
            model.columns[name] for each in model.formulas.values() for name in columns_in(each)
        ]
        lead = "derived_lead_codes" if any(column.special for column in sources) else "derived_lead"
        yield Heading(words("derived"), 2)
        yield Bullets([definition(words, name) for name in model.formulas])
        yield Paragraph(words(lead))


def codes_sentence(words: Wording, column: Column) -> str:
    codes = [words.member(column, natural("number", code)) for code in column.special]
    return words("read_special", codes=words.joined(codes))


def direction_sentences(words: Wording, found: Sequence[Finding]) -> list[str]:
    """What the checks have proved, given all that they found."""
    model, target = words.model, words.model.target
    if not (columns := proved_directions(model, found)):
        return []
    risk = words("risk_estimate", target=words.field(target))
    if target.classes:
        risk = words("risk_rate", event=words.outcome(target.event))
    sentences = []
    for column in columns:
        field = words.field(column)
        if column.kind == "text":
            levels = [words.value(column, level) for level in column.levels]
            field = words("in_order", field=field, levels=words("separator").join(levels))
        sentences.append(words(f"holds_{column.direction}", field=field, risk=risk))
    sentences.append(words("holds_proved"))
    if assumed := directions_in(model).not_negative:
        sentences.append(
            words("holds_unless", fields=words.joined([*map(words.input, assumed)], "or"))
        )
    return sentences


def direction_section(words: Wording, found: Sequence[Finding]) -> Iterator[Block]:
    if sentences := direction_sentences(words, found):
        yield Heading(words("directions"), 2)
        yield Paragraph(" ".join(sentences))
