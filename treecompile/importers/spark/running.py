"""What needs a running Spark: saving a live model's stages, and scoring rows with them."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, needs
from treecompile.importers.foreign import refuse
from treecompile.importers.opening import not_fitted
from treecompile.importers.pipelines import class_name
from treecompile.importers.spark.stages import SEARCHES, SparkStage
from treecompile.importers.spark.steps import RawColumns, labels_of


def live_stages(model: Any) -> list[Any]:
    if not hasattr(model, "uid") or hasattr(model, "fit"):
        raise not_fitted(model)
    stages, pending = [], [model]
    while pending:
        stage = pending.pop()
        if class_name(stage) in SEARCHES:
            pending.append(stage.bestModel)
        elif class_name(stage) == "PipelineModel":
            pending += reversed(stage.stages)
        elif "." in class_name(stage):
            raise refuse(f"the stage {class_name(stage)}", "Apply it to the data beforehand.")
        else:
            stages.append(stage)
    return stages


def save(stage: Any, folder: Path) -> None:
    problem = TreecompileError(
        f"Spark cannot save this {class_name(stage)} on this machine, as its session has stopped "
        "or runs on a cluster. Save the model, and import a local copy of its folder."
    )
    try:
        stage.write().save(f"file:{folder.as_posix()}")
    except Exception as error:
        raise problem from error
    if not any(folder.glob("metadata/part-*")):
        raise problem


def scores_from(stages: Mapping[SparkStage, Any], frame: pd.DataFrame, raw: RawColumns) -> Any:
    """The last stage's probabilities or estimates."""
    for invalid in raw.invalid:  # Spark would take seconds to refuse these, and print pages
        if any((None if pd.isna(x) else x) in invalid for x in frame[invalid.column].unique()):
            raise ValueError(f"{invalid.column!r} has missing values or unseen categories")
    ml = needs("pyspark.ml.functions", "A Spark model")
    rows = _spark_frame(stages, frame, raw)
    if raw.is_vector:
        rows = rows.withColumn(raw.names[0], ml.array_to_vector(rows[0]))
    for stage, live in stages.items():
        if stage.kind == "VectorIndexerModel":  # in a sparse vector it lets an unseen 0 through
            ((name,), _), *_ = stage.links
            rows = rows.withColumn(name, ml.array_to_vector(ml.vector_to_array(rows[name])))
        transformer = _with_open_ends(live, stage) if stage.kind == "Bucketizer" else live
        rows = transformer.transform(rows)
    output = stage.settings.get("probabilityCol") or stage.settings["predictionCol"]
    return np.array([np.array(row[0]) for row in rows.select(rows[output]).collect()])


def _with_open_ends(bucketizer: Any, stage: SparkStage) -> Any:
    splits = [[-math.inf, *own[1:-1], math.inf] for own in stage.each("splits", "splitsArray")]
    if "splits" in stage.settings:
        return bucketizer.copy({bucketizer.splits: splits[0]})
    return bucketizer.copy({bucketizer.splitsArray: splits})


def _spark_frame(stages: Iterable[SparkStage], frame: pd.DataFrame, raw: RawColumns) -> Any:
    sql = needs("pyspark.sql", "A Spark model")
    session = sql.SparkSession.active()
    if raw.is_vector:
        vectors = [(row,) for row in frame.to_numpy(float).tolist()]
        return session.createDataFrame(vectors, "numbers array<double>")
    columns, types = {}, {}
    for name, (own_name, cells) in zip(raw.names, frame.items(), strict=True):
        types[name], cast = raw.types.get(str(own_name), ("double", float))
        blank = math.nan if own_name in raw.with_nan else None
        columns[name] = [blank if pd.isna(cell) else cast(cell) for cell in cells]
    # A stage on several columns also wants those that the model does not use, such as the label.
    made = {name for stage in stages for _, name in stage.links}
    for stage in stages:
        for place, ((name, *_), _) in enumerate(stage.links):
            if name not in columns and name not in made:
                is_text = stage.kind == "StringIndexerModel"
                types[name] = "string" if is_text else "double"
                columns[name] = [labels_of(stage, place)[0] if is_text else 0.0] * len(frame)
    schema = ", ".join(f"`{name.replace('`', '``')}` {kind}" for name, kind in types.items())
    return session.createDataFrame([*zip(*columns.values(), strict=True)], schema)
