"""Running the command line as a user does, in this process or in one of its own."""

import contextlib
import csv
import io
import json
import signal
import subprocess
import sys
import time

import psutil

from dfu_lab.__main__ import main

SHORT = ("data.sample_patients=12", "data.size=64", "data.batch_size=2", "trainer.max_epochs=2")
SHORT += ("trainer.steps_per_epoch=3",)
STAGE = ("transfer.size=64", "transfer.max_epochs=1", "transfer.steps_per_epoch=2")
TINY = ("experiment=dfuc2022_patch", *SHORT)


def succeed(*words):
    assert main([str(word) for word in words]) == 0


def fail(*words):
    """The message of a command that must exit non-zero. A traceback would fail the test instead."""
    with contextlib.redirect_stderr(io.StringIO()) as message:
        assert main([str(word) for word in words]) == 1
    return message.getvalue()


@contextlib.contextmanager
def started(*words):
    # A suite run in a shell's background ignores Ctrl-C, and a child would inherit that. A handler it does not.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([sys.executable, "-m", "dfu_lab", *map(str, words)]) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def survivors(processes):
    """Those that are still running a little later."""
    deadline = time.monotonic() + 20
    while (alive := [process for process in processes if _running(process)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive


def _running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(path.read_bytes())
