"""Starting a fit's processes on this machine, and watching them until they end, fail or stall."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import IO

from dfu_lab.files import write_text
from dfu_lab.progress import HEARTBEAT
from dfu_lab.runs.folder import FAILED, RunFolder

POLL_SECONDS = 0.05
START_SECONDS = 300  # Imports from a busy cluster's disk can take minutes, and give no heartbeat.
FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGUSR2")


def run_ranks(run: RunFolder, ranks: Sequence[Mapping[str, str]], quiet: bool, stop: threading.Event) -> None:
    """Run a worker for each set of environment variables. None is left alive afterwards.

    The folder then tells what happened: it is finished, or it has an error, or else the fit was cut off.

    Args:
        quiet: Send the workers' output to the run's `log.txt`.
    """
    heartbeat, patience = run.path / ".heartbeat", run.settings.launcher.stall_seconds
    heartbeat.touch()
    with ExitStack() as stack:
        output = stack.enter_context((run.path / "log.txt").open("ab")) if quiet else None
        workers = [_start(run, {**variables, HEARTBEAT: str(heartbeat)}, output, stack) for variables in ranks]
        # Only the change of the file's time is used, as another node's clock may differ from ours.
        beat, deadline = heartbeat.stat().st_mtime_ns, time.monotonic() + START_SECONDS + patience
        while not stop.wait(POLL_SECONDS):
            codes = [worker.poll() for worker in workers]
            if any(codes) or None not in codes:
                break
            if (latest := heartbeat.stat().st_mtime_ns) != beat:
                beat, deadline = latest, time.monotonic() + patience
            if time.monotonic() > deadline:
                write_text(run.error, f"{FAILED}It hung: no progress for {patience:g} s (launcher.stall_seconds).")
                return
        codes = [worker.poll() for worker in workers]
    if any(code == -getattr(signal, name) for code in codes for name in FROM_OUTSIDE):
        run.error.unlink(missing_ok=True)  # What the other ranks wrote is only that they lost this one.
    elif any(codes) and not run.error.exists():
        write_text(run.error, f"{FAILED}It crashed with exit status {next(code for code in codes if code)}.")


def _start(
    run: RunFolder, variables: Mapping[str, str], output: IO[bytes] | None, stack: ExitStack
) -> subprocess.Popen:
    worker = subprocess.Popen(
        [sys.executable, "-m", "dfu_lab.runs.worker", str(run.path)],
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    stack.enter_context(worker)
    stack.callback(_kill, worker)
    return worker


def _kill(worker: subprocess.Popen) -> None:
    """With anything that it started. There is nothing to tidy: every write is atomic."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGKILL)
