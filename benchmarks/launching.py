"""A sweep's trial against the same fit run alone, always on sample photos."""

import statistics

from benchmarks.harness import Bench
from benchmarks.pruning import FIT

SHORT, TRIALS = ("trainer.max_epochs=1", "trainer.steps_per_epoch=20"), 5


def run(bench: Bench) -> None:
    alone = statistics.median(bench.command(*FIT, *SHORT, "data.test=0").seconds for _ in range(3))
    one, many = (bench.command("sweep", *FIT, *SHORT, f"sweep.trials={count}").seconds for count in (1, TRIALS))
    each = (many - one) / (TRIALS - 1)
    print(f"  a fit alone {alone:.1f} s; as a trial {each:.1f} s; the sweep itself, once, {one - each:.1f} s")
