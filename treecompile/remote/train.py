"""Learning from a sample of a table, and measuring the rules on all of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.database import open_database
from treecompile.data.frames import FrameSource
from treecompile.errors import log
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import find_column
from treecompile.learn.options import Options
from treecompile.learn.train import train
from treecompile.remote.measure import measure_there
from treecompile.remote.table import RemoteTable, as_frame

_SAMPLE_ROWS = 200_000


def train_there(
    db: Any, table: str, target: str, sample: int | None, options: Mapping[str, Any]
) -> RuleSet:
    settings, wanted = Options.checked(options), sample or _SAMPLE_ROWS
    with open_database(db) as database:
        remote = RemoteTable(database, table)
        excluded = {find_column(name, remote.names) for name in settings.exclude}
        columns = ", ".join(
            remote.literals.name(name) for name in remote.names if name not in excluded
        )
        labelled = f"FROM {remote.sql} WHERE {remote.column(target)} IS NOT NULL"
        rows = int(database.ask(f"SELECT {remote.dialect.count} {labelled}").rows[0][0])
        if rows > wanted:
            chance = remote.dialect.random.format(seed=settings.seed % 2**31)
            labelled += f" AND {chance} < {remote.literals.double(wanted / rows)}"
        log.info("Drawing a sample of %s", table)
        frame = as_frame(database.ask(f"SELECT {columns} {labelled}"))
        if rows > wanted:
            log.warning("Learning from %s of %s rows.", f"{len(frame):,}", f"{rows:,}")
        # An engine returns rows in any order, and the folds follow the order.
        order = np.argsort(
            pd.util.hash_pandas_object(frame.astype(str), index=False), kind="stable"
        )
        model = train(FrameSource(frame.iloc[order], table), target, {**options, "exclude": ()})[0]
        evidence = measure_there(model, remote)[0]
    assert evidence is not None
    return replace(model, evidence={**model.evidence, "development": evidence})
