"""The findings of the checks, as sentences."""

from treecompile.document.wording import Wording
from treecompile.ir.schema import Label
from treecompile.rules.figures import is_ranked, rated_class
from treecompile.rules.findings import Finding, directions_in
from treecompile.rules.rates import event_rates, lifts


def finding_sentence(words: Wording, finding: Finding) -> str:
    if finding.kind == "order":
        return _broken_order(words, finding)
    if finding.kind == "rare":
        return _rare_event(words, finding)
    if finding.kind == "code":
        codes = words.joined([*map(str, finding.codes)])
        return words("finding_code", field=words.input(finding.column or ""), codes=codes)
    example = words("and_also").join(_cell(words, *cell) for cell in finding.example.items())
    column = words.model.columns.get(finding.column or "")
    kind = finding.kind
    if column and kind == "direction":
        way = "up" if directions_in(words.model).by_column[column.name].sign > 0 else "down"
        kind = f"{'direction' if words.model.target.classes else 'estimate'}_{way}"
    elif kind == "blank" and not is_ranked(words.model):
        kind = "blank_neutral"
    field = words.field(column) if column else None
    names = {"rules": words.ids(finding.rules), "target": words.field(words.model.target)}
    text = words(f"finding_{kind}", field=field, example=example, **names)
    if finding.rows is None:
        return text
    return f"{text} {words(f'counted_{finding.kind}', rows=finding.rows)}"


def _cell(words: Wording, name: str, value: Label | None) -> str:
    what = words("blank")
    if value is not None:
        what = words("one_of", values=words.value(words.model.columns[name], value))
    return words("condition", field=words.input(name), what=what)


def _broken_order(words: Wording, finding: Finding) -> str:
    values = {"sample": words.sample(finding.sample)}
    for role, (outcome, rate) in zip(("worse", "milder"), finding.rates, strict=True):
        values |= {role: words.outcome(outcome), f"{role}_rate": words.percent(rate)}
    return words("finding_order", event=words.outcome(words.model.target.event), **values)


def _rare_event(words: Wording, finding: Finding) -> str:
    model, name = words.model, finding.rules[0]
    rule = [each.id for each in model.rules].index(name)
    event = words.outcome(model.target.classes[rated_class(model) or 0])
    rate = words.percent(event_rates(model)[rule])
    times = words.fixed(lifts(model, model.current_evidence)[rule])
    return words("finding_rare", event=event, rule=name, rate=rate, times=times)


def unranked(words: Wording) -> str | None:
    """Why the checks cannot tell a better outcome from a worse one, if they cannot."""
    target = words.model.target
    if not target.classes or is_ranked(words.model):
        return None
    is_class_given = any(rule.then in target.classes for rule in words.model.rules)
    if is_class_given or words.model.has_probabilities:
        return words("unranked_classes")
    return words("unranked_decisions")
