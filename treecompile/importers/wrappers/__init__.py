"""scikit-learn's models that hold other models, of any supported library."""

from collections.abc import Callable
from typing import Any

from treecompile.importers.foreign import Foreign
from treecompile.importers.pipelines import Matrix
from treecompile.importers.wrappers.averages import adaboost, bagging, median, one_vs_rest, voting
from treecompile.importers.wrappers.calibration import calibrated
from treecompile.importers.wrappers.members import Read
from treecompile.importers.wrappers.targets import transformed_target
from treecompile.importers.wrappers.thresholds import fixed_threshold, tuned_threshold

WRAPPERS: dict[str, Callable[[Any, Matrix, Read], Foreign]] = {
    "CalibratedClassifierCV": calibrated,
    "FixedThresholdClassifier": fixed_threshold,
    "TunedThresholdClassifierCV": tuned_threshold,
    "TransformedTargetRegressor": transformed_target,
    "BaggingClassifier": bagging,
    "BaggingRegressor": bagging,
    "BalancedBaggingClassifier": bagging,
    "EasyEnsembleClassifier": bagging,
    "AdaBoostClassifier": adaboost,
    "RUSBoostClassifier": adaboost,
    "AdaBoostRegressor": median,
    "VotingClassifier": voting,
    "VotingRegressor": voting,
    "OneVsRestClassifier": one_vs_rest,
}
