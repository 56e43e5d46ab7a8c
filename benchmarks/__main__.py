"""Run `python -m benchmarks`, or name some: `python -m benchmarks cart c45`."""

import logging
import sys

from benchmarks import quality, training

BENCHMARKS = {
    run.__name__: run for run in (training.cart, training.c45, training.options, quality.few_rules)
}

logging.getLogger("treecompile").setLevel(logging.ERROR)
if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No benchmark {unknown}. There are: {', '.join(BENCHMARKS)}.")
for name in sys.argv[1:] or BENCHMARKS:
    BENCHMARKS[name]()
