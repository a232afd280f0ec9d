"""A task that goes wrong on cue, in whichever process runs it.

`FAULTS` maps a run folder's name to a fault. Each strikes in the second epoch.
"""

import json
import os
import resource
import signal
import time
from pathlib import Path

import torch

from dfu_lab.tasks.segmentation import Segmentation

FAULTY = "task._target_=tests.faults.FaultyTask"


class FaultyTask(Segmentation):
    fault = None

    def setup(self, stage):
        super().setup(stage)
        self.folder = Path(self.trainer.callbacks[-1].run.path)
        self.fault = json.loads(os.environ.get("FAULTS", "{}")).get(self.folder.name)

    def training_step(self, batch, batch_idx):
        with (self.folder / f"steps_{self.global_rank}.txt").open("a") as file:
            print(self.current_epoch, *batch.ids, file=file)
        if self.current_epoch == 1 and batch_idx == 1 and self.global_rank == self.trainer.world_size - 1:
            self._strike()
        super().training_step(batch, batch_idx)

    def summarise(self, results):
        scores = super().summarise(results)
        return scores | {"image_dice": self.fault} if isinstance(self.fault, float) else scores

    def on_train_end(self):
        torch.save(dict(self.network.named_parameters()), self.folder / f"parameters_{self.global_rank}.pt")

    def _strike(self):
        if self.fault == "diverge":
            self.network.head.bias.data.fill_(float("nan"))
        elif self.fault == "memory":
            torch.empty(1 << 60, dtype=torch.uint8)
        elif self.fault == "hang":
            (self.folder / "hanging").touch()
            time.sleep(3600)
        elif self.fault == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        elif self.fault == "killed in a write" and not (self.folder / "struck").exists():
            (self.folder / "struck").touch()
            os.fsync = _die_halfway


def _die_halfway(descriptor):
    if (size := os.fstat(descriptor).st_size) > 100_000:  # Only the checkpoint is so large.
        os.ftruncate(descriptor, size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
