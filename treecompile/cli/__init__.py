"""The command line: arguments, a library call, printing and an exit code.

Commands import the library only when they run, so that `--help` is instant. The names of the
package itself, such as `tc.load`, are imported on first use.
"""

import atexit
import gc
import io
import sys

from treecompile.cli import (  # noqa: F401 (each registers its commands, in the order of --help)
    building,
    cutoffs,
    editing,
    inspecting,
    making,
    measuring,
    reviewing,
    running,
    steering,
)
from treecompile.cli.app import app
from treecompile.cli.signals import ending_cleanly


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(500_000)  # a large model is millions of objects, and they form no cycles
    atexit.register(gc.freeze)  # spares the last collection, of all that the libraries loaded
    with ending_cleanly():
        app(prog_name="treecompile")
