"""Stopping a query on Ctrl-C.

Python runs a signal's handler only when a driver's C code returns, and a server goes on with a
query that nobody waits for. So a second thread hears of the signal at once, and cancels.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
ending_signals = {int(signal.SIGINT)}  # a program's own handler of another may mean it to go on


def cancelled_on_interrupt(run: Callable[[], T], cancel: Callable[[], None]) -> T:
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        return run()
    heard, told = socket.socketpair()
    was_cancelled = threading.Event()

    def watch() -> None:
        while numbers := heard.recv(1):
            if earlier >= 0:  # an event loop was listening
                with suppress(OSError):
                    os.write(earlier, numbers)
            if numbers[0] in ending_signals:
                was_cancelled.set()
                with suppress(Exception):  # the query may have ended, or its driver have closed
                    cancel()

    told.setblocking(False)
    earlier = signal.set_wakeup_fd(told.fileno())
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return run()
    finally:
        signal.set_wakeup_fd(earlier)
        told.close()
        watcher.join()
        heard.close()
        if was_cancelled.is_set():  # a driver may have turned that into an error of its own
            raise KeyboardInterrupt from None
