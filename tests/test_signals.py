"""A command that is told to end leaves no copy of its input behind."""

import os
import signal
import subprocess
import time

import pytest
from conftest import CREDIT
from test_failures import command


def reading_a_pipe(tmp_path, ignored=()):
    """A command that has begun to copy its input, and is waiting for more."""

    def set_signals():
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)

    process = subprocess.Popen(
        command("predict", CREDIT.with_name("rules.json"), "-"),
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=set_signals,  # noqa: PLW1509
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    process.stdin.write(CREDIT.read_bytes())
    process.stdin.flush()
    while process.poll() is None and not any(f.stat().st_size for f in tmp_path.glob("*/*")):
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM", "SIGQUIT", "SIGINT"])
def test_the_copy_of_the_input_is_removed(name, tmp_path):
    process, number = reading_a_pipe(tmp_path), getattr(signal, name)
    for _ in range(20):  # the later ones arrive while it clears up
        process.send_signal(number)
        time.sleep(0.0005)
    assert process.communicate(timeout=60)[1] == b""
    assert process.returncode in (128 + number, -number)
    assert not list(tmp_path.iterdir())


def test_under_nohup_a_hangup_changes_nothing(tmp_path):
    process = reading_a_pipe(tmp_path, ignored=[signal.SIGHUP])
    process.send_signal(signal.SIGHUP)
    process.communicate(timeout=120)
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [])
