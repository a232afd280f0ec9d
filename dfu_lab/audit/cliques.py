"""dupeGuru's groups, in which every photo matches every other, its CSV, and thinning by those groups."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from dfu_lab.audit.blocks import BlockMatches, match_blocks
from dfu_lab.errors import refuse

DUPEGURU_COLUMNS = ("Group ID", "Filename", "Folder", "Size (KB)", "Dimensions", "Match %")


def cliques(matches: np.ndarray) -> list[list[int]]:
    """Greedy cliques from `MATCH` records, which come best first. Matching photos may end up apart."""
    finished: list[list[int]] = []
    while len(matches):
        groups: list[list[int]] = []
        assigned: dict[int, list[int]] = {}
        admitted: set[int] = set()
        partners: dict[int, set[int]] = defaultdict(set)
        recorded = np.zeros(len(matches), bool)
        for row, (first, second) in enumerate(_indices(matches)):
            one, other = assigned.get(first), assigned.get(second)
            if one and other and one is not other:
                continue
            group = one or other or []
            if not group:
                groups.append(group)
            assigned[first] = assigned[second] = group
            recorded[row] = True
            for photo, partner in (first, second), (second, first):
                if photo not in admitted:
                    partners[photo].add(partner)
                    if partners[photo].issuperset(group):
                        group.append(photo)
                        admitted.add(photo)
        finished += groups
        taken = np.isin(matches["first"], list(admitted)) | np.isin(matches["second"], list(admitted))
        matches = matches[recorded & ~taken]
    return finished


def _indices(matches: np.ndarray) -> Iterator[tuple[int, int]]:
    """The pairs as Python numbers, a few at a time: a loose threshold can match millions."""
    for part in np.array_split(matches, len(matches) // 100_000 + 1):
        yield from zip(part["first"].tolist(), part["second"].tolist(), strict=True)


def thinned(photos: Sequence[Path], labels: Sequence[str], threshold: int) -> list[int]:
    """The indices left when each clique within a class keeps only its first photo by file name.

    From "Quantifying the Effect of Image Similarity on Diabetic Foot Ulcer Classification".
    """
    classes = defaultdict(list)
    for index in sorted(range(len(photos)), key=lambda index: name_order(photos[index])):
        classes[labels[index]].append(index)
    dropped: set[int] = set()
    for members in classes.values():
        matches = match_blocks([photos[index] for index in members], threshold)
        refuse(matches.unreadable)
        dropped.update(members[at] for group in cliques(matches.table) for at in sorted(group)[1:])
    return [index for index in range(len(photos)) if index not in dropped]


def name_order(photo: Path) -> tuple[str, Path]:
    """The order that settles ties between matches, and which photo of a clique comes first."""
    return photo.stem, photo


def dupeguru_rows(photos: Sequence[Path], matches: BlockMatches, threshold: int) -> Iterator[dict[str, object]]:
    """The rows that dupeGuru would export, in `DUPEGURU_COLUMNS`, each group's kept file first."""
    table = matches.at(threshold)
    keys = table["first"].astype(np.int64) * len(photos) + table["second"]
    order = keys.argsort()
    keys, percents = keys[order], table["percent"][order]
    for number, group in enumerate(cliques(table)):
        sizes = {index: photos[index].stat().st_size for index in group}
        group.sort(key=lambda index: -sizes[index])
        largest = [index for index in group if sizes[index] == sizes[group[0]]]
        kept = reduce(lambda one, other: other if _wins(photos[other], photos[one]) else one, largest)
        scores = {
            index: int(percents[keys.searchsorted(min(index, kept) * len(photos) + max(index, kept))])
            for index in group
            if index != kept
        }
        for index, score in ({kept: sum(scores.values()) // len(scores)} | scores).items():
            photo, (height, width) = photos[index], matches.sizes[index]
            cells = (
                number,
                photo.name,
                photo.parent,
                math.ceil(sizes[index] / 1024),
                f"{width} x {height}",
                score,
            )
            yield dict(zip(DUPEGURU_COLUMNS, cells, strict=True))


def _wins(challenger: Path, holder: Path) -> bool:
    """Which of two files of one size dupeGuru keeps: not "x copy", not "x (2)", and then the deeper."""
    new, old = challenger.stem.lower(), holder.stem.lower()
    if ("copy" in new) != ("copy" in old):
        return "copy" in old
    for name, base, answer in (new, old, False), (old, new, True):
        if re.fullmatch(re.escape(base) + r"\s*[(\[{]?\d+[)\]}]?", name):
            return answer
    return len(challenger.parts) > len(holder.parts)
