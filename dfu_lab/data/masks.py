"""Reading and writing two-class masks: uint8 [H, W], 1 for ulcer, upright."""

from pathlib import Path

import numpy as np
from PIL import Image

from dfu_lab.data.annotations.drawing import draw, fits, rasterise
from dfu_lab.data.annotations.reading import ANNOTATION_SUFFIXES, read_annotations
from dfu_lab.data.images import save
from dfu_lab.data.mask_encodings import decode_mask
from dfu_lab.data.pictures import describe, open_picture, orientation, pending_turn, turned_size, upright
from dfu_lab.data.turns import REMEDY, check_turn
from dfu_lab.errors import UserError

BRIGHT_COLOURS = bytes.fromhex("ff3030 30c040 3070ff ffd020 d040e0 20d0d0 ff9020")
PALETTE = (bytes(3) + BRIGHT_COLOURS * 37)[: 3 * 256]


def read_mask(path: Path, photo: Path | None = None) -> np.ndarray:
    """The mask in a picture, or the outlines that an annotation file holds for `photo`.

    Given the photo, the mask must have its upright size and must not be drawn on its unrotated pixels.
    A mask of several classes, or black on white, is a UserError.
    """
    if path.suffix.lower() in ANNOTATION_SUFFIXES:
        return _from_outlines(path, photo)
    with open_picture(path) as picture:
        says_which_way_up = orientation(picture) != 1
        mask = _decode(picture, path, predicted=False)
    if photo is None:
        return mask
    size, turn = _geometry(photo)
    if mask.shape == turned_size(size, turn) != size:
        raise UserError(
            f"{path}: the mask is {describe(mask.shape)}, like the unrotated pixels of {photo}, "
            f"but that photo's EXIF orientation turns it to {describe(size)}. {REMEDY}"
        )
    if mask.shape != size:
        raise UserError(
            f"{path}: the mask is {describe(mask.shape)}, but {photo} is {describe(size)}. "
            "Export the mask at the photo's size."
        )
    if turn != 1 and turned_size(size, turn) == size and not says_which_way_up:
        check_turn(path, photo, mask, upright(mask, turn))
    return mask


def read_prediction(path: Path) -> np.ndarray:
    """Like `read_mask`, for a model's output, which unlike a drawing may well be white all over."""
    with open_picture(path) as picture:
        return _decode(picture, path, predicted=True)


def write_mask(path: Path, mask: np.ndarray) -> None:
    """Write class indices [H, W] as a palette PNG: black background, a bright colour for each class."""
    picture = Image.fromarray(mask.astype(np.uint8, copy=False))
    picture.putpalette(PALETTE)
    save(path, picture)


def _decode(picture: Image.Image, path: Path, predicted: bool) -> np.ndarray:
    turn = pending_turn(picture)
    return upright(decode_mask(picture, path, predicted), turn).astype(np.uint8, order="C")


def _geometry(photo: Path) -> tuple[tuple[int, int], int]:
    """A photo's upright size, and the orientation in which it is stored."""
    with open_picture(photo) as picture:
        size = turned_size((picture.height, picture.width), pending_turn(picture))
        # Every HEIC decoder turns the pixels, so no tool can have drawn on the stored ones.
        return size, 1 if picture.format == "HEIF" else orientation(picture)


def _from_outlines(path: Path, photo: Path | None) -> np.ndarray:
    file = read_annotations(path)
    if photo is None:
        if len(file.entries) != 1 or not file.entries[0].size:
            raise UserError(
                f"{path}: outlines cannot be drawn without their photo. Name it beside this file."
            )
        return draw(file, file.entries[0], file.entries[0].size)
    entry = file.entry_for(photo)
    size, turn = _geometry(photo)
    mask = draw(file, entry, size)
    if turn != 1 and fits(entry, turned_size(size, turn)):
        check_turn(path, photo, mask, upright(rasterise(entry, turned_size(size, turn)), turn))
    return mask
