"""Which annotation file outlines which photo."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from dfu_lab.data.annotations.reading import AnnotationFile
from dfu_lab.data.annotations.shapes import Entry
from dfu_lab.data.folders import fold
from dfu_lab.data.naming import Place, split_named


def match_entries(
    files: Sequence[AnnotationFile], places: Sequence[Place]
) -> list[tuple[AnnotationFile, Entry, list[Place]]]:
    """Each entry with the pictures that fit it best: none if it has no picture, several if they tie.

    Among pictures of one name, the path in the entry decides, then nearness to the annotation file,
    then the split in that file's name, as in `instances_val.json`.
    """
    by_stem = defaultdict(list)
    for place in places:
        by_stem[fold(place.path.stem)].append(place)
    matches = []
    for file in files:
        split = split_named(file.path.stem)
        for entry in file.entries:
            candidates = [place for stem in file.stems(entry) for place in by_stem[stem]]
            ranks = [
                (
                    file.closeness(entry, place.path),
                    _shared_depth(file.path, place.path),
                    place.split == split,
                )
                for place in candidates
            ]
            best = max(ranks, default=None)
            matches.append((file, entry, [p for p, rank in zip(candidates, ranks, strict=True) if rank == best]))
    return matches


def _shared_depth(first: Path, second: Path) -> int:
    return len(set(first.parents) & set(second.parents))
