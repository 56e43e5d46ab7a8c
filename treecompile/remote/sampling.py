"""Drawing the rows to learn from, with enough of each rare class among them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from treecompile.errors import log, some
from treecompile.ir.schema import find_column
from treecompile.learn.sample import Draw
from treecompile.remote.table import RemoteTable, as_frame

_MOST_CLASSES = 20
_ENOUGH = 20_000  # rows of a class


def drawn(
    remote: RemoteTable, names: Sequence[str], target: str, wanted: int, seed: int
) -> tuple[pd.DataFrame, Draw | None]:
    """About so many rows that have a target, and up to half as many again of rare classes."""
    ask, dialect, column = remote.database.ask, remote.dialect, remote.column(target)
    labelled = f"FROM {remote.sql} WHERE {column} IS NOT NULL"
    select = f"SELECT {', '.join(map(remote.literals.name, names))} {labelled}"

    def draw(chance: float, condition: str = "") -> pd.DataFrame:
        if chance < 1:
            random = dialect.random.format(seed=seed % 2**31)
            condition += f" AND {random} < {remote.literals.double(chance)}"
        return _in_fixed_order(as_frame(ask(select + condition)))

    rows = int(ask(f"SELECT {dialect.count} {labelled}").rows[0][0])
    log.info("Drawing a sample of %s", remote.name)
    even_chance = wanted / max(rows, 1)
    even, target = draw(even_chance), find_column(target, names)
    if even_chance >= 1:
        return even, None
    sizes = []
    if even[target].nunique() <= _MOST_CLASSES:
        sizes = ask(f"SELECT {column}, {dialect.count} {labelled} GROUP BY {column}").rows
    enough = min(_ENOUGH, wanted // (2 * max(2, len(sizes))))
    limit = int(enough / even_chance)
    rare = {label: int(size) for label, size in sizes if size < limit}
    if not rare or len(sizes) > _MOST_CLASSES:
        log.warning("Learning from %s of %s rows.", f"{len(even):,}", f"{rows:,}")
        return even, None

    chance = min(1, enough * len(rare) / sum(rare.values()))
    rare_labels = f"SELECT {column} {labelled} GROUP BY {column} HAVING {dialect.count} < {limit}"
    # Beside a random number, MariaDB would run a bare subquery again for every row.
    more = draw(chance, f" AND {column} IN (SELECT * FROM ({rare_labels}) rare_)")
    common = even[~even[target].isin([*rare, *more[target]])]
    frame = pd.concat([common, more], ignore_index=True)
    weights = np.repeat([1, even_chance / chance], [len(common), len(more)])
    log.warning(
        "Learning from %s of %s rows. %s are of the rare %s, and weigh less to make up for it.",
        *(f"{count:,}" for count in (len(frame), rows, len(more))),
        some(sorted(rare, key=str)),
    )
    return frame, Draw(weights, np.random.default_rng(seed).random(len(frame)) < weights)


def _in_fixed_order(frame: pd.DataFrame) -> pd.DataFrame:
    """An engine returns rows in any order, and the folds follow the order."""
    hashes = pd.util.hash_pandas_object(frame.astype(str), index=False)
    return frame.iloc[np.argsort(hashes, kind="stable")]
