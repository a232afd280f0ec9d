"""From a photo's outlines to its two-class mask."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dfu_lab.data.annotations.reading import AnnotationFile
from dfu_lab.data.annotations.shapes import Entry, Polygon
from dfu_lab.data.folders import fold
from dfu_lab.data.pictures import describe
from dfu_lab.errors import UserError

log = logging.getLogger(__name__)

NOT_ULCER = frozenset({"background", "_background_", "__background__", "__ignore__"})
ULCER = re.compile(r"(?:dfu|ulcer|wound)s?[-_ ]*\d*")


def draw(file: AnnotationFile, entry: Entry, size: tuple[int, int]) -> np.ndarray:
    """The entry's mask, uint8 [H, W] of 0 and 1, for a photo of `size`."""
    require_one_class(file.labels, file.path)
    where = f"{file.path}: {entry.name}"
    if entry.size not in (None, size):
        raise UserError(
            f"{where} was outlined at {describe(entry.size or size)}, but upright it is {describe(size)}. "
            "Use the photo as it was annotated, or annotate this one."
        )
    if not fits(entry, size):
        raise UserError(
            f"{where} has an outline that lies outside its {describe(size)}, so it was drawn on a resized "
            "or turned copy. Use the photo as it was annotated, or annotate this one."
        )
    if entry.unusable:
        marks = ", ".join(sorted(set(map(str, entry.unusable))))
        if not entry.shapes or "box" in entry.unusable:
            raise UserError(
                f"{where} has marks with no outline ({marks}). Outline the ulcer, or delete them."
            )
        log.warning("%s has marks that enclose nothing (%s); only its outlines are used.", where, marks)
    mask = rasterise(entry, size)
    if not mask.any() and any(
        isinstance(s, Polygon) and fold(s.label) not in NOT_ULCER for s in entry.shapes
    ):
        raise UserError(
            f"{where} has outlines that cover no pixel. Give their corners in pixels, or delete them."
        )
    return mask


def rasterise(entry: Entry, size: tuple[int, int]) -> np.ndarray:
    """Fill every shape, whatever its class. One labelled as background cuts a hole in those below it."""
    mask = np.zeros(size, np.uint8)
    for shape in entry.shapes:
        shape.paint(mask, int(fold(shape.label) not in NOT_ULCER))
    return mask


def fits(entry: Entry, size: tuple[int, int]) -> bool:
    """Whether the outlines can have been drawn at `size`. Where none is recorded, a hand may slip a tenth."""
    if entry.size:
        return entry.size == size
    limit = 1.1 * np.array(size[::-1]) + 1
    return all((shape.points <= limit).all() for shape in entry.shapes if isinstance(shape, Polygon))


def require_one_class(labels: Iterable[str], source: Path) -> None:
    """Refuse outlines of several classes: merged, a foot or a ruler would count as ulcer."""
    names = {fold(label).strip() for label in labels} - NOT_ULCER - {""}
    if len({"ulcer" if ULCER.fullmatch(name) else name for name in names}) > 1:
        raise UserError(
            f"{source}: outlines several classes ({', '.join(sorted(names))[:200]}), but an ulcer "
            "mask has one. Export only the ulcers, all under one label."
        )
