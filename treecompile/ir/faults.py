"""What can be wrong in a rules file beyond its types. Each fault is named with its place."""

from collections import Counter
from collections.abc import Sequence

from treecompile.errors import TreecompileError
from treecompile.ir import format as stored
from treecompile.ir.formulas import parse, refuse_twins, terms_of
from treecompile.ir.model import RuleSet
from treecompile.ir.profile import Profile
from treecompile.ir.schema import Column, Target, one_kind
from treecompile.ir.special import MOST_CODES


def fault(problem: object, place: str) -> TreecompileError:
    return TreecompileError(f"{str(problem).rstrip('.')} - at `{place}`")


def no_repeats(items: Sequence[object], place: str) -> None:
    for item, times in Counter(items).items():
        if times > 1:
            raise fault(f"{item!r} appears twice", place)


def check_columns(columns: dict[str, Column]) -> None:
    terms, formulas = terms_of(columns), {}
    for index, column in enumerate(columns.values()):
        place = f"$.columns[{index}]"
        if (column.formula or column.special) and column.kind != "number":
            raise fault("only a number can have a 'formula' or 'special' codes", place)
        if len(column.special) > (0 if column.formula else MOST_CODES):
            raise fault(
                f"an input may have {MOST_CODES} 'special' codes, and a formula none", place
            )
        try:
            if column.formula:
                formulas[column.name] = parse(column.formula, terms)
                refuse_twins(formulas)
        except TreecompileError as error:
            raise fault(error, place) from None


def check_target(target: Target, is_sum: bool) -> None:
    no_repeats(target.classes, "$.target.classes")
    no_repeats(target.decisions, "$.target.decisions")
    if not one_kind(target.classes):
        raise fault("the classes must be all text, all numbers or all booleans", "$.target")
    if (target.decisions and not target.classes) or target.event not in (None, *target.classes):
        raise fault("'decisions' need 'classes', and 'event' must be one of those", "$.target")
    is_banded = target.event is not None and 0 < len(target.bounds) < len(target.decisions)
    if (target.bounds or (is_sum and target.decisions)) and not is_banded:
        raise fault("'bounds' need an 'event', and one more of 'decisions'", "$.target")


def check_summaries(file: stored.RulesFile, model: RuleSet) -> None:
    classes = len(model.target.classes)
    for scores in filter(None, [file.cross_validation, *(s.scores for s in file.data.values())]):
        if [*map(len, scores.predicted)] not in ([], [classes] * classes):
            raise fault("'predicted' needs a row and a column for each class", "$")
    shape = [classes] * len(model.outcomes) if classes else []
    for group in (group for grouping in file.groups for group in grouping.groups):
        if [*map(len, group.counts)] != shape or not (classes or group.means):
            raise fault(f"the statistics of {group.value!r} do not fit the rules", "$.groups")
    if file.tradeoff and not file.tradeoff.adds_up():
        raise fault("the statistics of the cut-offs do not add up", "$.tradeoff")


def check_profile(profile: Profile, model: RuleSet) -> None:
    for bins in profile.inputs:
        if not bins.fits(model.columns.get(bins.column)):
            raise fault(f"the bins of {bins.column!r} do not fit it", "$.profile.inputs")
    if not all(score.fits(len(model.target.classes)) for score in profile.scores):
        raise fault("the bins do not fit the scores", "$.profile.scores")
