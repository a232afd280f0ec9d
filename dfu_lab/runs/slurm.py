"""A fit as a SLURM job, through submitit: a task a rank, requeued after pre-emption or a time limit."""

import os
import subprocess
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import submitit

from dfu_lab.config.training import Slurm
from dfu_lab.errors import UserError
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.ranks import run_ranks

POLL_SECONDS = 10
REQUEUES = 20
GRACE_SECONDS = 90
SITE = ("SLURM_CONF", "SLURM_CLUSTERS")  # These variables say how to reach the cluster.


class Rank(submitit.helpers.Checkpointable):
    """What each task of the job runs. Requeued, it is called again and goes on from the checkpoint."""

    def __call__(self, path: Path) -> None:
        run, job = RunFolder(path), submitit.JobEnvironment()
        submitit.helpers.TorchDistributedEnvironment().export(set_cuda_visible_devices=False, overwrite=True)
        variables = {
            "NODE_RANK": str(job.node),
            "OMP_NUM_THREADS": os.environ.get("SLURM_CPUS_PER_TASK", "1"),
        }
        # An earlier job may have outlived the command that submitted it. Then this one waits its turn.
        with run.claimed(wait_seconds=-1) if job.global_rank == 0 else nullcontext():
            if not run.finished:
                run_ranks(run, [variables], quiet=True, stop=threading.Event())
        if run.error.exists():
            raise UserError(run.error.read_text("utf-8"))  # A failed task makes srun end the others.
        if job.global_rank == 0 and not run.finished:
            time.sleep(GRACE_SECONDS)  # SLURM signals the worker first. Returning now would forgo the requeue.


def run_job(run: RunFolder, settings: Slurm, stop: threading.Event) -> None:
    """Submit the fit and wait for the job to end. If `stop` is set first, it is cancelled."""
    trainer = run.settings.trainer
    executor = submitit.SlurmExecutor(run.path / "slurm", max_num_timeout=REQUEUES)
    executor.update_parameters(
        job_name="dfu_lab",
        nodes=trainer.num_nodes,
        ntasks_per_node=trainer.devices,
        gpus_per_node=trainer.devices if settings.gpus else None,
        cpus_per_task=settings.cpus,
        mem=f"{settings.memory_gb}G" if settings.memory_gb else None,
        time=settings.minutes,
        partition=settings.partition,
        account=settings.account,
        additional_parameters=settings.options,
        srun_args=["--kill-on-bad-exit=1"],
    )
    run.error.unlink(missing_ok=True)
    # If this command is itself a job, its allocation must not leak into the new one's.
    for name in [name for name in list(os.environ) if name.startswith("SLURM_") and not name.startswith(SITE)]:
        os.environ.pop(name, None)
    try:
        job = executor.submit(Rank(), run.path)
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"SLURM refused the job: {error}. Check the settings under launcher.slurm.") from error
    # Asking the queue works without SLURM's accounting database, which submitit's own states need.
    while _queued(job.job_id):
        if stop.wait(POLL_SECONDS):
            job.cancel(check=False)
            return


def _queued(job: str) -> bool:
    answer = subprocess.run(["squeue", "--noheader", "--jobs", job], capture_output=True, text=True, check=False)
    return bool(answer.stdout.strip()) if answer.returncode == 0 else "Invalid job id" not in answer.stderr
