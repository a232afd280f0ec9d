"""What the benchmarks share: their photos and runs, and timing a whole command."""

import os
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from dfu_lab.data.samples import sample_folder


@dataclass(frozen=True)
class Timing:
    output: Path
    seconds: float
    peak_gb: float


class Bench:
    def __init__(self, scratch: Path, photos: Path | None, runs: dict[str, Path | None]) -> None:
        self.scratch, self.runs = scratch, runs
        self.photos = photos or sample_folder(1, 70)

    def folder(self) -> Path:
        return self.scratch / uuid.uuid4().hex

    def trained(self, experiment: str) -> Path:
        run = self.runs[experiment] = self.runs[experiment] or self.command(f"experiment={experiment}").output
        return run

    def command(self, *words: object) -> Timing:
        """Run dfu_lab as a user does. The memory is the peak of its largest process."""
        output, began = self.folder(), time.perf_counter()
        with (self.scratch / "log.txt").open("w+") as log:
            line = [sys.executable, "-m", "dfu_lab", *map(str, words), f"output={output}"]
            _, status, usage = os.wait4(subprocess.Popen(line, stderr=log).pid, 0)
            if status:
                log.seek(0)
                raise SystemExit(log.read())
        return Timing(output, time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))


def compare(title: str, unit: str, rates: dict[str, float]) -> None:
    """Print rates, each as a multiple of the first."""
    print(title)
    for name, rate in rates.items():
        print(f"  {name:<52}{rate:9.1f} {unit}  x{rate / next(iter(rates.values())):.2f}", flush=True)
