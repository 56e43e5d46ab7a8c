"""Run `python -m benchmarks`, or name some: `python -m benchmarks cart c45`."""

import logging
import sys

from benchmarks import (
    commands,
    databases,
    ensembles,
    functions,
    languages,
    monitoring,
    quality,
    rare,
    scoring,
    training,
    warehouse,
)

RUNS = (
    *(training.cart, training.c45, training.options, quality.few_rules, rare.rare_events),
    *(warehouse.grow_in_spark, warehouse.grow_in_duckdb),
    *(scoring.library, ensembles.ensembles, scoring.batch, scoring.python, languages.languages),
    *(databases.compiling, databases.on_duckdb, databases.on_sqlite, databases.on_postgres),
    *(databases.bare_expressions, databases.integer_categories),
    *(functions.duckdb_function, functions.sqlite_function),
    *(functions.postgres_function, functions.spark_function, functions.functions_of_few_trees),
    *(databases.wrong_rows, commands.start_up, commands.files),
    *(commands.many_rules, commands.verifying, commands.proofs, commands.large_forests),
    *(monitoring.false_alarms, monitoring.drifts_caught),
)
BENCHMARKS = {run.__name__: run for run in RUNS}

logging.getLogger("treecompile").setLevel(logging.ERROR)
if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No benchmark {unknown}. There are: {', '.join(BENCHMARKS)}.")
for name in sys.argv[1:] or BENCHMARKS:
    BENCHMARKS[name]()
