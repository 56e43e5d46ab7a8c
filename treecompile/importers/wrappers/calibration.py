"""CalibratedClassifierCV: the mean of one or more models, each with its curves."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.importers.foreign import Foreign, refuse
from treecompile.importers.pipelines import Matrix
from treecompile.importers.wrappers.members import (
    Read,
    added,
    as_part,
    base_of,
    is_linear,
    margins,
    on_line,
    side_by_side,
    with_own_classes,
    with_values,
)
from treecompile.importers.wrappers.thresholds import by_threshold, with_cut
from treecompile.ir.curves import Chain, Isotonic, Line, Logistic, Power
from treecompile.ir.head import Head, Threshold

_EPSILON = 1e-12  # that temperature scaling adds to a probability before it takes the logarithm


def calibrated(model: Any, matrix: Matrix, read: Read) -> Foreign:
    folds = model.calibrated_classifiers_
    method, classes = folds[0].method, len(model.classes_)
    if method not in ("sigmoid", "isotonic", "temperature"):
        raise refuse(f"CalibratedClassifierCV with method={method!r}")
    members = [_member(fold, read(fold.estimator, matrix), classes) for fold in folds]
    if len(members) == 1:
        foreign = members[0]
    elif all(member.base is None for member in members):
        foreign = added(members, Head(divisor=float(len(members))))
    else:
        foreign = side_by_side(members, [as_part(member, "an average") for member in members])
        if classes == 2 and method != "isotonic":  # no ties to round alike, so one mean will do
            foreign = by_threshold(foreign, Threshold(0, 0.5))
    if foreign.classes != model.classes_.tolist():  # it may have numbered them for its members
        foreign = with_own_classes(foreign, model)
    return replace(foreign, notes={"calibration": method})


def _member(fold: Any, foreign: Foreign, classes: int) -> Foreign:
    if len(foreign.classes) != classes:
        raise refuse("CalibratedClassifierCV where a fold lacked a class")
    has_margin = hasattr(fold.estimator, "decision_function")  # which scikit-learn prefers
    if foreign.head.parts and not (has_margin and foreign.members):
        raise refuse(f"CalibratedClassifierCV of {foreign.library}, which has no single score,")
    foreign = margins(foreign) if has_margin else foreign
    head = Head(foreign.head.link, foreign.head.scale, foreign.head.divisor)
    foreign = replace(foreign, head=head, members=())
    is_lone = foreign.base is None
    if len(base_of(foreign)) == 2:
        foreign = _second_score(foreign)

    if fold.method == "temperature" and has_margin:
        scale = head.scale * float(fold.calibrators[0].beta_)
        if classes == 2:  # whose scores are -x and x
            return replace(foreign, head=Head("logistic", 2 * scale, head.divisor))
        return replace(foreign, head=Head("softmax", scale, head.divisor))
    curves = _curves(fold, classes, is_lone)
    part = changed(as_part(foreign, "calibration"), curves=curves)
    if is_lone:
        probabilities = Head(parts=(part,)).probabilities
        return with_values(foreign, lambda values: probabilities(values.T).T)
    match curves:
        case ((Line(slope, offset), Logistic()),) if is_linear(foreign.head):
            return replace(on_line(foreign, slope, offset), head=Head("logistic"))
    return with_cut(replace(foreign, head=Head(parts=(part,))))


def _second_score(foreign: Foreign) -> Foreign:
    """Of two classes, only the second's probability is calibrated."""
    if not is_linear(foreign.head):
        raise refuse(f"CalibratedClassifierCV of {foreign.library} for two classes")
    base = None if foreign.base is None else foreign.base[1:]
    return replace(with_values(foreign, lambda values: values[:, 1:]), base=base)


def _curves(fold: Any, classes: int, is_exact: bool) -> tuple[Chain, ...]:
    if fold.method == "temperature":
        return ((Line(1.0, _EPSILON), Power(float(fold.calibrators[0].beta_))),) * classes
    if fold.method == "sigmoid":
        return tuple((Line(-float(own.a_), -float(own.b_)), Logistic()) for own in fold.calibrators)
    return tuple((_isotonic(own, is_exact),) for own in fold.calibrators)


def _isotonic(calibrator: Any, is_exact: bool) -> Isotonic:
    """The rows that it was fitted on lie on its points. Rounding must not move them off a step."""
    x, y = calibrator.X_thresholds_.astype(float), calibrator.y_thresholds_.astype(float)
    if calibrator.X_thresholds_.dtype == np.float32:  # XGBoost's probabilities
        slack = np.abs(x * (3e-6 * (1 - x) + 2e-7))
    else:
        slack = (0 if is_exact else 1e-13) * np.maximum(1, np.abs(x))
    short = tuple(float(f"{each:.0e}") for each in slack)
    return Isotonic(tuple(x.tolist()), tuple(y.clip(0, 1).tolist()), short)
