"""Splits that are given as text files, a photo's name a line."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from dfu_lab.data.folders import fold
from dfu_lab.data.label_files import read_lines
from dfu_lab.data.naming import split_named


def listed_splits(
    photos: Sequence[Path], folder: Path, lists: Sequence[tuple[str, Path]], problems: list[str]
) -> dict[Path, str]:
    """The split of each photo that one of the (split, file) `lists` names. Each photo must be in exactly one.

    A name may have its extension, and its folders below `folder`.
    """
    named = defaultdict(list)
    for photo in photos:
        relative = photo.relative_to(folder)
        for name in {photo.stem, photo.name, relative.as_posix(), relative.with_suffix("").as_posix()}:
            named[fold(name)].append(photo)
    listed: dict[Path, tuple[str, Path]] = {}
    for split, path in lists:
        for name in read_lines(path):
            fitting = named.get(fold(name.replace("\\", "/")), [])
            if not fitting:
                problems.append(f"{path}: lists '{name}', but {folder} has no such photo. Add it or delete the line.")
            elif len(fitting) > 1:
                problems.append(f"{path}: '{name}' could be {' or '.join(map(str, fitting))}. Write its folder too.")
            elif listed.setdefault(fitting[0], (split, path))[0] != split:
                problems.append(f"{path}: '{name}' is also in {listed[fitting[0]][1]}. Keep it in one list.")
    files = ", ".join(path.name for _, path in lists)
    problems += [
        f"{photo}: in none of the lists ({files}). List it or remove it." for photo in photos if photo not in listed
    ]
    return {photo: split for photo, (split, _) in listed.items()}


def voc_lists(root: Path) -> list[tuple[str, Path]]:
    """The lists in a Pascal VOC folder that are named after a split. CVAT's `default.txt` is not."""
    files = sorted((root / "ImageSets" / "Segmentation").glob("[!.]*.txt"))
    lists = [(split, path) for path in files if (split := split_named(path.stem)) not in ("", "unlabelled")]
    # trainval.txt repeats the other two, where they exist.
    parts = [(split, path) for split, path in lists if fold(path.stem) != "trainval"]
    return parts if any(split == "train" for split, _ in parts) else lists
