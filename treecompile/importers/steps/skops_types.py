"""The types in a pipeline's steps that skops leaves to its caller to trust.

A user's own function is never among them, as importing a step runs it.
"""

_SELECTION = "imblearn.under_sampling._prototype_selection"
_NAMES_BY_MODULE = {
    "builtins": "object",
    "numpy": "number asarray clip nan_to_num round",
    "scipy.sparse._csr": "csr_matrix",
    "sklearn.compose._column_transformer": "make_column_selector",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression r_regression",
    "sklearn.metrics._dist_metrics": "EuclideanDistance64",
    "sklearn.model_selection._split": "KFold StratifiedKFold",
    "sklearn.neighbors._kd_tree": "KDTree",
    "imblearn.pipeline": "Pipeline",
    "imblearn.combine._smote_enn": "SMOTEENN",
    "imblearn.combine._smote_tomek": "SMOTETomek",
    "imblearn.over_sampling._adasyn": "ADASYN",
    "imblearn.over_sampling._random_over_sampler": "RandomOverSampler",
    "imblearn.over_sampling._smote.base": "SMOTE SMOTEN SMOTENC",
    "imblearn.over_sampling._smote.cluster": "KMeansSMOTE",
    "imblearn.over_sampling._smote.filter": "BorderlineSMOTE SVMSMOTE",
    "imblearn.under_sampling._prototype_generation._cluster_centroids": "ClusterCentroids",
    f"{_SELECTION}._condensed_nearest_neighbour": "CondensedNearestNeighbour",
    f"{_SELECTION}._edited_nearest_neighbours": (
        "AllKNN EditedNearestNeighbours RepeatedEditedNearestNeighbours"
    ),
    f"{_SELECTION}._instance_hardness_threshold": "InstanceHardnessThreshold",
    f"{_SELECTION}._nearmiss": "NearMiss",
    f"{_SELECTION}._neighbourhood_cleaning_rule": "NeighbourhoodCleaningRule",
    f"{_SELECTION}._one_sided_selection": "OneSidedSelection",
    f"{_SELECTION}._random_under_sampler": "RandomUnderSampler",
    f"{_SELECTION}._tomek_links": "TomekLinks",
}
STEP_TYPES = {
    f"{module}.{name}" for module, names in _NAMES_BY_MODULE.items() for name in names.split()
}
