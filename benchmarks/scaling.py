"""Time and peak memory of whole commands, on a set and on one ten times as large. The smaller is the baseline."""

import cv2

from benchmarks.harness import Bench
from dfu_lab.data.images import read_photo, write_picture
from dfu_lab.data.layouts import find_cases
from dfu_lab.data.masks import read_mask, write_mask

SETS = {(640, 480): (1000, 10_000), (4608, 3456): (20, 200)}
ORIGINALS = 10
BRIEF = (
    "budget=demo",
    "data.grouping=none",
    "trainer.max_epochs=1",
    "trainer.steps_per_epoch=60",
    "inference.flips=false",
)


def generate(bench: Bench, size: tuple[int, int], count: int):
    """Links to a few enlarged photos. Each has its own name, so each is decoded and stored."""
    root = bench.folder()
    for number, case in enumerate(find_cases(bench.photos)[:ORIGINALS]):
        write_picture(root / f"images/{number}.jpg", cv2.resize(read_photo(case.image), size))
        write_mask(
            root / f"masks/{number}.png", cv2.resize(read_mask(case.mask), size, interpolation=cv2.INTER_NEAREST)
        )
    for number in range(ORIGINALS, count):
        for pattern in "images/{}.jpg", "masks/{}.png":
            (root / pattern.format(number)).hardlink_to(root / pattern.format(number % ORIGINALS))
    return root


def run(bench: Bench) -> None:
    for size, counts in SETS.items():
        for count in counts:
            root = generate(bench, size, count)
            train = bench.command(*BRIEF, f"data.root={root}")
            predict = bench.command("predict", f"run={train.output}", f"input={root / 'images'}")
            figures = (
                f"{verb} {each.seconds:6.1f} s, {each.peak_gb:.2f} GB"
                for verb, each in (("train", train), ("predict", predict))
            )
            print(f"  {count:>6} photos of {size[0]}x{size[1]}: {'; '.join(figures)}", flush=True)
