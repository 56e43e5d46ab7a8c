"""Random SQL statements of the kinds that people write, and a table to run them on."""

import random

import pandas as pd

VALUES = {
    "n": [-3, -1, 0, 1, 2, 3, 7, 10, 30],
    "m": [-2, 0, 1, 2, 3, 10, 100],
    "x": [-2.5, -0.5, 0.0, 0.1, 0.3, 0.285, 0.5, 1.0, 1.5, 2.5, 3.0, 10.0],
    "y": [-1.0, 0.0, 0.1, 0.2, 0.5, 1.0, 3.0],
    "t": ["a", "b", "A", "a ", ""],
    "u": ["open", "Open", " OPEN ", "done", "Done ", "  ", "été", "ÉTÉ"],
    "b": [True, False],
    "d": [
        "2020-12-31 23:59:59",
        "2021-01-01 00:00:00",
        "2021-01-01 12:00:00",
        "2022-06-01 00:00:00",
    ],
}
_TYPES = {"n": "Int64", "m": "Int64", "x": "Float64", "y": "Float64", "b": "boolean"}
_CUTS = ["0", "1", "2", "3", "-1", "0.3", "0.5", "1.5", "0.29", "0.1 + 0.2", "6 / 4", "2 * 5"]
_SIGNS = ["<", "<=", ">", ">=", "=", "<>"]
_NUMBERS = [
    *("{0}", "{0}", "{0}", "{0}", "-{0}", "{0} - {1}", "{0} + {1}", "{0} * {1}", "{0} * 0.1"),
    *("{0} * 1.5 - {1}", "{0} / 4", "{0} / {1}", "{0} / NULLIF({1}, 0)", "100.0 * {0} / {1}"),
    *("COALESCE({0}, 0)", "COALESCE({0}, {1})", "IFNULL({0}, 1) + COALESCE({1}, 0.5)", "ABS({0})"),
    *("ABS({0} - {1})", "ROUND({0})", "ROUND({0} / 7, 2)", "FLOOR({0})", "CEIL({0})"),
    *("NULLIF({0}, 1)", "GREATEST({0}, {1})", "LEAST({0}, 2)", "IF(b, {0}, {1})", "{0}::DOUBLE"),
    *("{0} * 0.3 + {1} * 0.07", "{0} // 2"),
]
_TESTS = [
    *("t = 'a'", "t <> 'a'", "t IN ('a', '')", "t NOT IN ('b', NULL)", "t IS NULL", "t LIKE 'b'"),
    *("t NOT LIKE 'a'", "COALESCE(t, 'b') = 'b'", "NULLIF(t, '') IS NULL"),
    *("t IS DISTINCT FROM 'a'", "LOWER(TRIM(u)) = 'open'", "UPPER(TRIM(u)) IN ('DONE', 'ÉTÉ')"),
    *("TRIM(LOWER(u)) <> 'Open'", "TRIM(u) = ''", "LOWER(TRIM(COALESCE(u, 'DONE'))) = 'done'"),
    *("COALESCE(LOWER(TRIM(u)), 'Done') = 'done'", "TRIM(u) ILIKE 'OPEN'", "b", "NOT b"),
    *("b IS NOT TRUE", "COALESCE(b, FALSE)", "b IS NULL", "d < '2021-01-01'", "d = '2021-01-01'"),
    *("d BETWEEN '2021-01-01' AND '2021-12-31'", "d >= '2021-01-01 12:00:00'", "YEAR(d) = 2021"),
    *("CAST(d AS DATE) <= '2021-01-01'", "d > DATE '2021-01-01'", "COALESCE(n, x) IS NULL"),
    "COALESCE(m, 0) IS NULL",
]
_FORMS = [
    "{}",
    "SET threads = 1;\n-- The bands; revised.\n{};\n",
    "DROP VIEW IF EXISTS v; CREATE OR REPLACE VIEW v AS {}; SELECT * FROM v",
    "CREATE OR REPLACE TABLE w(id, other) AS {}; SELECT id, other AS result FROM w",
    "SELECT s.* FROM ({}) s JOIN (SELECT id AS k FROM source) j ON j.k = s.id WHERE k >= 0",
]


def random_rows(count=400):
    chance = random.Random(0)
    cells = {name: chance.choices([*own, None], k=count) for name, own in VALUES.items()}
    rows = pd.DataFrame(cells, dtype=object).astype(_TYPES)
    return rows.assign(d=pd.to_datetime(rows["d"]), id=range(count))


class RandomSql:
    """`statement` gives `id` and `result`, from the table `source`."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice
        self.numbers, self.tests = list("nmxy"), list(_TESTS)

    def number(self):
        return self.pick(_NUMBERS).format(*self.chance.sample(self.numbers, 2))

    def test(self):
        return self.pick(
            [
                self.pick(self.tests),
                self.pick(self.tests),
                f"{self.number()} {self.pick(_SIGNS)} {self.pick(_CUTS)}",
                f"{self.number()} {self.pick(_SIGNS)} {self.pick(_CUTS)}",
                f"{self.pick(self.numbers)} {self.pick(_SIGNS)} {self.pick(self.numbers)}",
                f"{self.number()} {self.pick(['BETWEEN 1 AND 3', 'IN (0, 3)', 'IS NULL'])}",
            ]
        )

    def condition(self):
        form = self.pick(["{}", "{}", "{}", "{} AND {}", "{} OR {}", "NOT ({} OR {})"])
        return form.format(self.test(), self.test())

    def case(self, results, with_else=0.8):
        if self.chance.random() < 0.15:
            return f"IF({self.condition()}, {self.pick(results)}, {self.pick(results)})"
        if self.chance.random() < 0.1:
            return f"CASE n WHEN 1 THEN {self.pick(results)} ELSE {self.pick(results)} END"
        count = self.chance.randint(1, 2)
        arms = [f"WHEN {self.condition()} THEN {self.pick(results)}" for _ in range(count)]
        otherwise = f"ELSE {self.pick(results)}" if self.chance.random() < with_else else ""
        return f"CASE {' '.join(arms)} {otherwise} END"

    def points(self):
        return self.case(self.pick([["0", "10", "25", "-5"], ["0.1", "0.2", "0", "1.5"]]), 0.9)

    def total(self, *terms):
        forms = ["{} + {}", "600 + {} - {}", "0.3 * {} + {} * 2", "({} + {}) / 4"]
        forms += ["ROUND(({} + {}) / 3)", "COALESCE({}, 0) + {}", "LEAST({} + {}, 20)"]
        return self.pick([*forms, "CAST({} + {} AS DOUBLE)"]).format(*terms)

    def bands(self, total):
        high, low = self.pick([("20", "5"), ("0.3", "0.1"), ("610", "600"), ("3", "0")])
        first = self.pick(["", f"WHEN {self.test()} THEN 'D'"])
        return f"CASE {first} WHEN {total} >= {high} THEN 'A' WHEN {total} > {low} THEN 'B' END"

    def query(self):
        labels, ctes, table = ["'p'", "'q'", "'r'"], [], "source"

        def stage(columns, star="*"):
            nonlocal table
            ctes.append(f"c{len(ctes)} AS (SELECT {star}, {columns} FROM {table})")
            table = f"c{len(ctes) - 1}"

        if self.chance.random() < 0.3:
            stage("COALESCE(x, 0.5) AS x, m AS n, n AS m", "* EXCLUDE (x, n, m)")
        if self.chance.random() < 0.3:
            stage(f"{self.number()} AS made")
            self.numbers.append("made")
        if self.chance.random() < 0.3:
            stage(f"{self.case(labels)} AS kind")
            self.tests += ["kind = 'p'", "kind <> 'q'", "kind IS NULL", "kind IN ('q', 'r')"] * 6
        kind, before = self.pick(["case", "case", "wrapped", "sum", "bands", "alias"]), ""
        if kind == "case":
            result = self.case([*labels, self.case(labels)])
        elif kind == "wrapped":
            wrapping = self.pick(["CAST({} AS INT)", "COALESCE({}, 9)", "{} * 0.1", "{}::TEXT"])
            result = wrapping.format(self.case(["1", "2", "3"]))
        elif kind == "alias":
            before = f"{self.total(self.points(), self.points())} AS score,"
            result = self.bands("score")
        else:
            stage(f"{self.points()} AS p1, {self.points()} AS p2")
            stage(f"{self.total('p1', 'p2')} + {self.points()} AS score")
            result = "score" if kind == "sum" else self.bands("score")
        select = f"SELECT id, result FROM (SELECT id, {before} {result} AS result FROM {table})"
        return f"WITH {', '.join(ctes)} {select}" if ctes else select

    def statement(self):
        return self.pick(_FORMS).format(self.query())
