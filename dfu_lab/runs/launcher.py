"""The one launcher: folds, multiruns and trials all run as its processes, here or on SLURM."""

import os
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import torch

from dfu_lab.config.training import Training
from dfu_lab.errors import Outage, UserError
from dfu_lab.runs.folder import FAILED, RunFolder
from dfu_lab.runs.ranks import run_ranks

ATTEMPTS = 3  # A fit that is cut off is started again, but the system also kills one that takes all the memory.
SLURM_WORKERS = 8


class Stopped(Exception):
    """The launcher is shutting down. What was running stays resumable."""


class Launcher:
    """Runs up to `workers` fits at once, each on GPUs or CPU cores of its own.

    Args:
        fits: How many there are to run.
        workers: None takes `launcher.workers`, or else as many as there are GPUs for.
    """

    def __init__(self, settings: Training, fits: int, workers: int | None = None) -> None:
        if os.name != "posix":
            raise UserError("Folds, sweeps and DDP need Linux or macOS. On Windows, use WSL.")
        self.slurm = settings.launcher.slurm
        self.gpus = [] if self.slurm or settings.trainer.accelerator == "cpu" else _visible_gpus()
        default = SLURM_WORKERS if self.slurm else len(self.gpus) // settings.trainer.devices
        self.workers = max(1, min(fits, workers or settings.launcher.workers or default))
        self.stop = threading.Event()

    def in_parallel(self, work: Callable[[int], None]) -> None:
        """Call `work(slot)` once a worker. An error, Ctrl-C or SIGTERM ends them all, and their processes."""
        with ThreadPoolExecutor(self.workers) as pool:
            try:
                futures = [pool.submit(work, slot) for slot in range(self.workers)]
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            finally:
                self.stop.set()

    def run(self, run: RunFolder, slot: int, quiet: bool) -> str | None:
        """Take a prepared run to its end. Returns None, or why it failed. A fault of the machine is raised."""
        for _ in range(ATTEMPTS):
            if self.stop.is_set():
                raise Stopped
            if self.slurm:
                from dfu_lab.runs.slurm import run_job

                run_job(run, self.slurm, self.stop)
            else:
                with run.claimed():
                    if not run.finished:
                        run_ranks(run, self.environments(run.settings, slot), quiet, self.stop)
            if run.finished:
                return None
            if self.stop.is_set():
                raise Stopped
            if run.error.exists():
                message = run.error.read_text("utf-8")
                if not message.startswith(FAILED):
                    raise Outage(
                        f"{message or f'{run.path}: cannot write there. Is the disk full?'} Then use `resume`."
                    )
                return message.removeprefix(FAILED)
        if self.slurm and not (run.path / "log.txt").exists():
            raise Outage(f"{run.path}: its job ended {ATTEMPTS} times without starting the fit. See slurm/*.err there.")
        return f"It was killed from outside {ATTEMPTS} times. If memory ran out, lower data.batch_size."

    def environments(self, settings: Training, slot: int) -> list[dict[str, str]]:
        """The variables that tell each rank who it is and what it may use."""
        devices = settings.trainer.devices
        with socket.create_server(("127.0.0.1", 0)) as free:
            shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
        shared |= {"WORLD_SIZE": str(devices), "NODE_RANK": "0", "GROUP_RANK": "0"}
        shared["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
        shared["OMP_NUM_THREADS"] = str(max(1, torch.get_num_threads() // (self.workers * devices)))
        if self.gpus:
            own = [self.gpus[(slot * devices + rank) % len(self.gpus)] for rank in range(devices)]
            shared["CUDA_VISIBLE_DEVICES"] = ",".join(own)
        return [shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(devices)]


def _visible_gpus() -> list[str]:
    count = torch.cuda.device_count()
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    return names.split(",")[:count] if names else [str(number) for number in range(count)]
