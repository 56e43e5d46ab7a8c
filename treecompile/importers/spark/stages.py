"""The stages of a saved model. Each has its settings as JSON, and the rest as Parquet."""

import glob
import json
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from treecompile.data.stored import connect
from treecompile.errors import DamagedModel

SEARCHES = ("CrossValidatorModel", "TrainValidationSplitModel")


@dataclass(eq=False)
class SparkStage:
    kind: str  # its class, with its package unless that is Spark's own
    metadata: dict[str, Any]
    folder: Path
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        defaults = self.metadata.get("defaultParamMap", {})  # which Spark saves from 2.4
        self.settings: dict[str, Any] = defaults | self.metadata["paramMap"]

    @property
    def links(self) -> list[tuple[list[str], str]]:
        """For each column that it makes: those that it is made from, and its name."""
        inputs = self.each("inputCol", "inputCols")
        outputs = self.each("outputCol", "outputCols")
        if len(inputs) == len(outputs):
            return [([source], made) for source, made in zip(inputs, outputs, strict=True)]
        return [(inputs, made) for made in outputs]

    @property
    def keeps_invalid(self) -> bool:
        return self.settings.get("handleInvalid") == "keep"

    def each(self, one: str, several: str) -> list[Any]:
        """A setting for each column. A stage on just one column may have another name for it."""
        return self.settings.get(several) or ([self.settings[one]] if one in self.settings else [])

    def load(self) -> None:
        """Read its tables now, for a folder that will not last."""
        for table in ("data", "treesMetadata"):
            if (self.folder / table).is_dir():
                self.rows(table)

    def rows(self, table: str = "data") -> list[dict[str, Any]]:
        if table not in self.tables:
            self.tables[table] = _parquet_rows(self.folder / table)
        return self.tables[table]


def stages_in(folder: Path) -> list[SparkStage]:
    """In order, with pipelines opened up, and with the best model in the place of a search."""
    stages, pending = [], [folder]
    while pending:
        stage = _stage(pending.pop())
        if stage.kind in SEARCHES:
            pending.append(stage.folder / "bestModel")
        elif stage.kind == "PipelineModel":
            inner = sorted((stage.folder / "stages").glob("[0-9]*_*"))  # zeros pad their numbers
            if len(inner) != len(stage.settings["stageUids"]):
                raise DamagedModel("its folder of stages is incomplete")
            pending += reversed(inner)
        else:
            stages.append(stage)
    return stages


def _stage(folder: Path) -> SparkStage:
    metadata = json.loads(b"".join(map(Path.read_bytes, folder.glob("metadata/part-*"))))
    name = metadata["class"]
    is_own = name.startswith(("org.apache.spark.ml.", "pyspark.ml."))
    return SparkStage(name.rpartition(".")[2] if is_own else name, metadata, folder)


def _parquet_rows(folder: Path) -> list[dict[str, Any]]:
    paths = [glob.escape(str(path.resolve())) for path in sorted(folder.glob("*.parquet"))]
    with TemporaryDirectory() as scratch, connect(scratch) as connection:
        found = connection.execute("FROM read_parquet(?, hive_partitioning = false)", [paths])
        names = [column[0] for column in found.description]
        return [dict(zip(names, row, strict=True)) for row in found.fetchall()]
