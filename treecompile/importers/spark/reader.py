"""A Spark model or pipeline: which stages lead to its trees, and from which raw columns."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from treecompile.importers.features import Feature
from treecompile.importers.foreign import Foreign, Hints, refuse
from treecompile.importers.opening import ModelReader
from treecompile.importers.pipelines import Matrix
from treecompile.importers.spark.running import live_stages, save, scores_from
from treecompile.importers.spark.stages import SparkStage, stages_in
from treecompile.importers.spark.steps import STEPS, RawColumns, labels_of
from treecompile.importers.spark.trees import MODELS, foreign_of

SKOPS_TYPES: set[str] = set()


def from_file(path: str, content: bytes, allow_pickle: bool) -> ModelReader:
    return SparkReader(stages_in(Path(path)))


def from_object(model: Any) -> ModelReader:
    """It is saved and read back, as to ask Java for each node would be far slower."""
    live, stages = live_stages(model), []
    with TemporaryDirectory() as scratch:
        for number, stage in enumerate(live):
            save(stage, folder := Path(scratch, str(number)))
            stages += stages_in(folder)
        return SparkReader(stages, dict(zip(stages, live, strict=True)))


class SparkReader(ModelReader):
    default_name = "feature_{}"
    has_text_labels = True

    def __init__(self, stages: list[SparkStage], live: dict[SparkStage, Any] | None = None) -> None:
        self.stages, self.live = stages, live
        predictors = [stage for stage in stages if "predictionCol" in stage.settings]
        self.model = (predictors or stages)[-1]
        if self.model.kind not in MODELS:
            raise refuse(f"Spark's {self.model.kind}", "Trees, forests and boosted trees can be.")
        self.inputs, self.steps = self._steps()
        vectors = {self.model.settings["featuresCol"]}
        vectors |= {s.links[0][0][0] for s, _ in self.steps if s.kind == "VectorIndexerModel"}
        self.is_vector = len(self.inputs) == 1 and self.inputs[0] in vectors
        self.names = [] if self.is_vector else self.inputs
        self.width = len(self.names) or self.model.metadata["numFeatures"]
        self.labels = self._labels()
        for stage in (*(stage for stage, _ in self.steps), self.model):
            stage.load()

    def read(self, matrix: Matrix, hints: Hints) -> Foreign:
        self.raw = RawColumns(self.inputs, self.is_vector, hints)
        self.columns = [each.column for each in matrix.features]
        raw = [matrix.features] if self.is_vector else [[each] for each in matrix.features]
        made: dict[str, list[Feature]] = dict(zip(self.inputs, raw, strict=True))
        for stage, place in self.steps:
            sources, name = stage.links[place]
            given = [feature for source in sources for feature in made[source]]
            made[name] = STEPS[stage.kind](stage, place, given, self.raw)
        features = made[self.model.settings["featuresCol"]]
        if len(features) != self.model.metadata["numFeatures"]:
            raise refuse(
                "a Spark pipeline that is given some of its columns as vectors",
                "Put the stages that make them in the pipeline.",
            )
        return foreign_of(self.model, features, self.labels)

    def live_scores(self, frame: pd.DataFrame, foreign: Foreign) -> Any:
        stages = dict.fromkeys([*(stage for stage, _ in self.steps), self.model])
        frame = frame.set_axis(self.columns, axis=1)
        live = {stage: self.live[stage] for stage in stages}
        scores = scores_from(live, frame, self.raw)
        return scores[:, : len(foreign.classes)] if foreign.classes else scores

    def _steps(self) -> tuple[list[str], list[tuple[SparkStage, int]]]:
        """The raw columns, and each stage that leads from them to the model, with which output."""
        wanted, steps = [self.model.settings["featuresCol"]], []
        for stage in reversed(self.stages[: self.stages.index(self.model)]):
            used = [at for at, (_, name) in enumerate(stage.links) if name in wanted]
            may_change_any = not stage.links or "." in stage.kind
            if may_change_any or (used and stage.kind not in STEPS):
                raise refuse(f"the stage {stage.kind}", "Apply it to the data beforehand.")
            sources = {name: inputs for inputs, name in stage.links}
            wanted = [source for name in wanted for source in sources.get(name, [name])]
            steps += [(stage, place) for place in reversed(used)]
        return [*dict.fromkeys(wanted)], steps[::-1]

    def _labels(self) -> list[str]:
        """From the stage that names the prediction, or else the one that numbered the label."""
        settings, labels = self.model.settings, []
        for stage in self.stages:
            for place, (sources, name) in enumerate(stage.links):
                if stage.kind == "StringIndexerModel" and name == settings["labelCol"]:
                    labels = labels_of(stage, place)
                elif stage.kind == "IndexToString" and sources == [settings["predictionCol"]]:
                    labels = stage.settings.get("labels") or labels
        return labels
