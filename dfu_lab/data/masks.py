"""Reading and writing two-class masks: uint8 [H, W], 1 for ulcer, upright."""

from pathlib import Path

import numpy as np
from PIL import Image

from dfu_lab.data.images import photo_size, save
from dfu_lab.data.mask_encodings import decode_mask
from dfu_lab.data.pictures import describe, open_picture, pending_turn, upright
from dfu_lab.errors import UserError

PALETTE = bytes.fromhex("000000 ff3030 30c040 3070ff ffd020 d040e0 20d0d0 ff9020")


def read_mask(path: Path, photo: Path | None = None) -> np.ndarray:
    with open_picture(path) as picture:
        turn = pending_turn(picture)
        mask = upright(decode_mask(picture, path), turn).astype(np.uint8, order="C")
    if photo and mask.shape != photo_size(photo):
        raise UserError(f"{path}: the mask is {describe(mask.shape)} but {photo} is not. Export it again.")
    return mask


def write_mask(path: Path, mask: np.ndarray) -> None:
    """Write class indices [H, W] as a palette PNG: black background, a bright colour for each class."""
    picture = Image.fromarray(mask.astype(np.uint8, copy=False))
    picture.putpalette((PALETTE + PALETTE[3:] * 36)[: 3 * 256])
    save(path, picture)
