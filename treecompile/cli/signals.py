"""Ending on a signal as on Ctrl-C, so that drafts and copies of the input are cleared away."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from treecompile.data.interrupts import ending_signals

# Those that end a process and come from outside it. No system has them all.
_ENDING = ("INT", "TERM", "HUP", "QUIT", "BREAK", "ALRM", "USR1", "USR2", "XCPU")
_TIME_TO_CLEAR_UP = 5  # seconds


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """The exit code is 128 plus the signal's number, as a shell would report it."""
    received, quiet_until = 0, 0.0

    def interrupt(number: int, _frame: object) -> None:
        nonlocal received, quiet_until
        # A closing terminal hangs up twice, and the second must not cut the clearing short.
        if time.monotonic() >= quiet_until:
            received, quiet_until = number, time.monotonic() + _TIME_TO_CLEAR_UP
            raise KeyboardInterrupt

    for name in _ENDING:
        number = getattr(signal, f"SIG{name}", None)
        # One that is ignored, as nohup ignores SIGHUP, stays so.
        if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, interrupt)
            ending_signals.add(number)
    try:
        yield
    finally:
        if received:  # DuckDB turns the interruption into an error of its own
            sys.exit(128 + received)
