"""Alerts, and what could not be watched, as sentences in one language."""

from collections.abc import Callable

from treecompile.document.wording import Wording
from treecompile.ir.conditions import Categories, Condition, Ranges, above
from treecompile.monitor.drift import Alert, Noticed, Part

# What a reader wants first: what happened, then what the model said, and then why.
_ORDER = (
    *("overall rate", "overall mean", "ranking", "decisions", "scores", "score bands"),
    *("range", "new categories", "blanks", "distribution", "shares"),
    *("event rate", "confidence", "mean"),
)
_RULE_KINDS = "shares", "event rate", "confidence", "mean"
_MOST_RULE_ALERTS = 5
_MOST_NAMES = 8


def headlines(alerts: list[Alert], words: Wording) -> list[str]:
    """The messages, the weightiest first. A large tree could have hundreds about its rules."""
    ordered = sorted(alerts, key=lambda alert: _ORDER.index(alert.kind))
    left_out = [alert.subject for alert in ordered if alert.kind in _RULE_KINDS][_MOST_RULE_ALERTS:]
    lines = [message(alert, words) for alert in ordered[: len(ordered) - len(left_out)]]
    return [*lines, words("monitor_more_rules", rules=words.ids(left_out))] if left_out else lines


def message(alert: Alert, words: Wording) -> str:
    model, part = words.model, alert.part
    kind, is_number = alert.kind.replace(" ", "_"), not model.target.classes
    if kind == "ranking":
        before, now = words.rounded(round(alert.before, 2)), words.rounded(round(alert.now, 2))
    elif is_number and kind in ("mean", "overall_mean", "scores"):
        before, now = _numbers(alert, words)
    else:
        before, now = _percents(alert, words)
    if is_number and kind in ("ranking", "scores"):
        kind += "_number"
    if kind == "score_bands":
        what = band(part, words)
    elif isinstance(part, Ranges | Categories):
        what = values(part, words)
    else:
        what = words("quoted", text=words.outcome(part))
    is_input = kind in ("blanks", "new_categories", "range", "distribution")
    return words(
        f"monitor_{kind}_{alert.variant}" if alert.variant else f"monitor_{kind}",
        field=words.field(model.columns[alert.subject] if is_input else model.target),
        rule=alert.subject,
        what=what,
        moved=words("monitor_rose" if alert.now > alert.before else "monitor_fell"),
        before=before,
        now=now,
    )


def limits(noticed: Noticed, words: Wording) -> list[str]:
    lines = []
    for reason, names in noticed.unwatched.items():
        fields = [words.input(name) for name in names[:_MOST_NAMES]]
        if len(names) > _MOST_NAMES:
            fields.append(words("monitor_more", count=len(names) - _MOST_NAMES))
        target = words.field(words.model.target)
        lines.append(words(f"monitor_no_{reason}", fields=words.joined(fields), target=target))
    return lines


def values(condition: Condition, words: Wording) -> str:
    """What an input is, in a bin or a branch."""
    if isinstance(condition, Categories) and len(condition.levels) > _MOST_NAMES:
        key = "monitor_none_of_many" if condition.all_but else "monitor_one_of_many"
        return words(key, count=len(condition.levels))
    return words.predicate(condition, True)


def band(part: Part, words: Wording) -> str:
    """A bin of scores."""
    if words.model.target.classes:
        return span(part, lambda start: words.rounded(100 * start, 3) + "%")
    return span(part, words.rounded)


def span(part: Part, write: Callable[[float], str]) -> str:
    """A bin of numbers, from its first up to but not including the next bin's."""
    assert isinstance(part, Ranges)
    low, high = (None if cut is None else write(above(cut)) for cut in part.spans()[0])
    if low is None:
        return "–" if high is None else f"< {high}"
    return f"≥ {low}" if high is None else f"{low} – < {high}"


def _percents(alert: Alert, words: Wording) -> tuple[str, str]:
    """With the decimals that it takes to show a rare event."""
    move = abs(alert.now - alert.before)
    decimals = 1 if move >= 0.01 else 2 if move >= 0.001 else 3
    return words.percent(alert.before, decimals), words.percent(alert.now, decimals)


def _numbers(alert: Alert, words: Wording) -> tuple[str, str]:
    """With the digits that it takes to tell the two apart."""
    pairs = [(words.rounded(alert.before, n), words.rounded(alert.now, n)) for n in range(4, 10)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
