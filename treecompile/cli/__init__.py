"""The command line: arguments, a library call, printing and an exit code.

Commands import the library only when they run, so that `--help` is instant.
"""

import atexit
import gc
import io
import signal
import sys

from treecompile.cli import building, making, running, inspecting, editing, reviewing  # isort: skip (the order of --help)
from treecompile.cli.app import app

__all__ = ["app", "building", "editing", "inspecting", "main", "making", "reviewing", "running"]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    gc.set_threshold(500_000)  # a large model is millions of objects, and they form no cycles
    atexit.register(gc.freeze)  # spares the last collection, of all that the libraries loaded
    app(prog_name="treecompile")
