"""A pruned sweep against the same sweep unpruned, always on sample photos."""

from benchmarks.harness import Bench
from dfu_lab.data.tables import read_table

FIT = ("experiment=dfuc2022_patch", "data.sample_patients=30", "data.size=128", "data.val=0.3", "data.batch_size=8")
SEARCH = ("trainer.max_epochs=27", "trainer.steps_per_epoch=8", "sweep.trials=16", "sweep.workers=2")


def run(bench: Bench) -> None:
    for prune in "false", "true":
        sweep = bench.command("sweep", *FIT, *SEARCH, f"sweep.prune={prune}")
        trials = read_table(sweep.output / "trials.csv", ["state", "value"])
        best = sorted((trial.number("value") for trial in trials if trial["state"] == "COMPLETE"), reverse=True)
        leaders = ", ".join(f"{value:.3f}" for value in best[:3])
        epochs = sum(len(read_table(file, ["epoch"])) for file in sweep.output.glob("*/metrics.csv"))
        print(
            f"  prune={prune}: best {leaders}; {epochs} epochs; {sweep.seconds:.0f} s",
            flush=True,
        )
