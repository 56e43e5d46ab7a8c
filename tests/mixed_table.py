"""A table with every kind of column, as a DataFrame and in an engine."""

import numpy as np
import pandas as pd

KINDS = {
    "age": "integer",
    "Income": "number",
    "debt": "number",
    "home town": "text",
    "size": "text",
    "is_new": "boolean",
    "since": "date",
    "weight": "number",
    "status": "text",
    "grade": "integer",
    "loss": "number",
}
TARGETS = ("status", "grade", "loss")
TOWNS = ["Oslo", "oslo", "Hà Nội", "O'Neill", "50% off", "Lyon"]


def mixed_table(rows=1500, seed=0):
    """No column that may be split has more than 255 values."""
    random = np.random.default_rng(seed)
    age, town = random.integers(18, 80, rows), random.integers(len(TOWNS), size=rows)
    income, debt = random.integers(-20, 200, rows) / 10, random.integers(0, 5, rows) * 2.0
    size, is_new = random.integers(3, size=rows), random.random(rows) < 0.4
    days, has_no_income = random.integers(-50, 150, rows), random.random(rows) < 0.1
    risk = (
        (50 - age) / 25
        - np.where(has_no_income, -0.5, income / 10)
        + debt / 6
        + 1.5 * (town % 3 == 1)
        + size / 2
        + is_new
        + days / 70
        + random.normal(size=rows)
    )
    table = pd.DataFrame(
        {
            "age": np.where(random.random(rows) < 0.08, -999, age),
            "Income": np.where(has_no_income, np.nan, income),
            "debt": debt,
            "home town": pd.Series(np.array(TOWNS)[town]).mask(random.random(rows) < 0.05),
            "size": np.array(["S", "M", "L"])[size],
            "is_new": is_new,
            "since": pd.Timestamp("1970-01-01 08:30") + pd.to_timedelta(days, "D"),
            "weight": random.integers(0, 9, rows) / 4,
            "status": pd.Series(np.where(risk > 2.5, "bad", "good")),
            "grade": np.digitize(risk, [1, 3]),
            "loss": 1e6 + risk.round(3),
        }
    )
    table.loc[::97, ["status", "loss"]] = np.nan
    return table


def loaded(engine, table, kinds=KINDS):
    """The name of a new table, without the column that numbers the rows."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    for row in rows:
        row.update({n: v.to_pydatetime() for n, v in row.items() if isinstance(v, pd.Timestamp)})
    name, columns = engine.load(kinds, rows), ", ".join(map(engine.quoted, kinds))
    view = "TEMPORARY VIEW" if engine.dialect == "spark" else "VIEW"
    engine.run(f"CREATE {view} {name}_view AS SELECT {columns} FROM {name}")
    return f"{name}_view"


def predicting(target, **options):
    """The options for one of the targets, with the other two and the weights left out."""
    others = [name for name in (*TARGETS, "weight") if name not in (target, options.get("weights"))]
    return {"target": target, "exclude": [*others, *options.pop("exclude", ())], **options}
