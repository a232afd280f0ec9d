"""dupeGuru's picture matching, written from a description of it, for every threshold in one pass.

It compares 15 x 15 mean colours in reading order, and gives up on a pair as soon as the mean difference so
far, from the third block on, exceeds `100 - threshold`. So a pair has both a percentage and a strictest
threshold at which it matches, and the second can be far lower.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from dfu_lab.data.images import read_photo
from dfu_lab.files import digest
from dfu_lab.progress import attempted, progress

SIDE = 15
BLOCKS = SIDE * SIDE
FIRST_CHECK = 3
STAGES = (0, 16, 64, BLOCKS)  # Pairs that have failed are dropped after each.
MATCH = np.dtype([("first", "i4"), ("second", "i4"), ("percent", "u1"), ("strictest", "u1")])


@dataclass(frozen=True, slots=True)
class BlockMatches:
    """Every pair that matches at the loosest threshold asked for.

    Attributes:
        table: A `MATCH` record a pair, by falling percentage and then by index.
        sizes: The (height, width) of each readable photo, by index.
    """

    table: np.ndarray
    sizes: dict[int, tuple[int, int]]
    unreadable: list[str]

    def at(self, threshold: int) -> np.ndarray:
        return self.table[self.table["strictest"] >= threshold]


def signature(pixels: np.ndarray) -> np.ndarray:
    """The blocks' mean colours, uint8 `[225, 3]`, on the grid of dupeGuru's desktop application."""
    height, width = (max(side // SIDE, 1) for side in pixels.shape[:2])
    tops = np.minimum(np.arange(SIDE) * height, max(pixels.shape[0] - height - 1, 0))
    lefts = np.minimum(np.arange(SIDE) * width, max(pixels.shape[1] - width - 1, 0))
    bands = np.stack([pixels[top : top + height].sum(0, dtype=np.uint32) for top in tops])
    sums = bands[:, lefts + np.arange(width)[:, None]].sum(1)
    return (sums // (height * width)).astype(np.uint8).reshape(BLOCKS, 3)


def match_blocks(photos: Sequence[Path], loosest: int, scaled: bool = False) -> BlockMatches:
    """Compare all photos of equal size, or with `scaled` (dupeGuru's "match scaled") all photos."""

    def read(index: int) -> tuple[tuple[int, int], np.ndarray]:
        pixels = read_photo(photos[index])
        return (pixels.shape[0], pixels.shape[1]), signature(pixels)

    unreadable: list[str] = []
    found = dict(progress(attempted(read, range(len(photos)), unreadable), "Reading photos", len(photos)))
    comparable = defaultdict(list)
    for index, (size, _) in found.items():
        comparable[None if scaled else size].append(index)

    parts = [np.empty(0, MATCH)]
    for members in map(np.array, comparable.values()):
        signatures = np.stack([found[index][1] for index in members])
        for part in progress(_later_matches(signatures, 100 - loosest), "Comparing", len(members)):
            part["first"], part["second"] = members[part["first"]], members[part["second"]]
            parts.append(part)
    table = np.concatenate(parts)

    content = cache(lambda index: digest(photos[index]))
    for row in np.flatnonzero(table["percent"] == 100):
        if content(table["first"][row]) != content(table["second"][row]):
            table["percent"][row] = table["strictest"][row] = 99
    table = table[table["strictest"] >= loosest]
    table = table[np.lexsort((table["second"], table["first"], 100 - table["percent"]))]
    return BlockMatches(table, {index: size for index, (size, _) in found.items()}, unreadable)


def _later_matches(signatures: np.ndarray, limit: int) -> Iterator[np.ndarray]:
    """For each of `signatures` `[N, 225, 3]`, its matches among those after it."""
    colours = signatures.astype(np.int16)
    # Two necessary conditions dismiss most pairs at once: on the first blocks, and on the overall colour.
    heads = colours[:, :FIRST_CHECK].reshape(len(colours), -1).T.copy()
    totals = colours.sum(1, dtype=np.int32).T.copy()
    stages = [(start, colours[:, start:stop].transpose(0, 2, 1).copy()) for start, stop in pairwise(STAGES)]
    counts = np.arange(1, BLOCKS + 1, dtype=np.float32)
    counts[: FIRST_CHECK - 1] = np.inf

    for index in range(len(colours)):
        head = abs(heads[:, index + 1 :] - heads[:, index, None]).sum(0, dtype=np.int16)
        total = abs(totals[:, index + 1 :] - totals[:, index, None]).sum(0, dtype=np.int32)
        others = np.flatnonzero((head <= limit * FIRST_CHECK) & (total <= limit * BLOCKS)) + index + 1
        sums, worst = np.zeros(len(others), np.int32), np.zeros(len(others), np.float32)
        for start, stage in stages:
            gaps = abs(stage[others] - stage[index])
            running = (gaps[:, 0] + gaps[:, 1] + gaps[:, 2]).cumsum(1, dtype=np.int32) + sums[:, None]
            # float32 is exact here: a mean that is not whole misses being so by at least 1/225.
            means = running.astype(np.float32) / counts[start : start + stage.shape[2]]
            worst = np.maximum(worst, means.max(1))
            alive = worst <= limit
            others, sums, worst = others[alive], running[alive, -1], worst[alive]
        part = np.empty(len(others), MATCH)
        part["first"], part["second"] = index, others
        part["percent"] = 100 - np.maximum(sums // BLOCKS, sums > 0)
        part["strictest"] = 100 - np.ceil(worst)
        yield part
