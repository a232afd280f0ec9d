"""How well the masks of two copies agree."""

import cv2
import numpy as np

from dfu_lab.audit.copies import overlay
from dfu_lab.audit.sketch import Sketch
from dfu_lab.audit.store import Store
from dfu_lab.data.cases import Case
from dfu_lab.data.images import read_photo
from dfu_lab.data.masks import read_mask
from dfu_lab.files import digest
from dfu_lab.registration.padding import content_box
from dfu_lab.scoring.overlap import count_pixels


def mask_dice(first: Case, second: Case) -> float | None:
    """The Dice of two audited copies' masks, one laid on the other, within the part that both show.

    None if either has no mask or they cannot be laid so. A mask that cannot be read is a `UserError`.
    """
    if not (first.mask and second.mask):
        return None
    masks = read_mask(first.mask, first.image), read_mask(second.mask, second.image)
    one, other = (Store().sketch(digest(case.image)) for case in (first, second))
    if one.checksum == other.checksum:
        return count_pixels(*masks).dice
    if (found := overlay(one, other)) is None:
        return None
    source, target = _as_sketched(masks[0], first, one), _as_sketched(masks[1], second, other)
    # Adding 1 leaves 0 for what the first photo does not show.
    moved = cv2.warpAffine(source + 1, found.placement[:2], target.shape[::-1], flags=cv2.INTER_NEAREST)
    return count_pixels(moved[moved > 0] - 1, target[moved > 0]).dice


def _as_sketched(mask: np.ndarray, case: Case, sketch: Sketch) -> np.ndarray:
    inside = mask[content_box(read_photo(case.image))]
    return cv2.resize(inside, sketch.grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
