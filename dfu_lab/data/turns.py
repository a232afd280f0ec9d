"""Masks of photos that a camera stored turned: was the mask drawn upright, or on the stored pixels?

Sizes settle it for a quarter turn of an oblong photo. For the rest, only the photo's content can.
"""

import logging
from pathlib import Path

import cv2
import numpy as np

from dfu_lab.data.images import read_photo
from dfu_lab.errors import UserError

log = logging.getLogger(__name__)

SIDE = 256
CLEARLY = 1.5  # How much better the upright reading must fit to pass without a warning.
SURELY = 2.5  # How much better the other must fit to be refused.
REMEDY = "Turn the mask to match the upright photo, or save both upright with no EXIF orientation."


def check_turn(source: Path, photo: Path, as_upright: np.ndarray, as_stored: np.ndarray) -> None:
    """Refuse a mask that follows the photo's colours far better once turned, and warn if that is unclear.

    Both readings of the mask are uint8 [H, W] at the upright photo's size.
    """
    if np.count_nonzero(as_upright != as_stored) <= 0.1 * np.count_nonzero(as_upright):
        return
    colours = cv2.cvtColor(read_photo(photo, min(SIDE, max(as_upright.shape))), cv2.COLOR_RGB2LAB)
    upright_fit, stored_fit = _contrast(colours, as_upright), _contrast(colours, as_stored)
    if stored_fit > SURELY * upright_fit and stored_fit > 1:
        raise UserError(f"{source}: drawn on the unrotated pixels of {photo}, which has an EXIF turn. {REMEDY}")
    if upright_fit <= CLEARLY * stored_fit:
        log.warning(
            "%s: taken as drawn on the upright %s, but that photo has an EXIF turn which some tools ignore. "
            "Check the overlay. If it is wrong: %s",
            source,
            photo,
            REMEDY,
        )


def _contrast(colours: np.ndarray, mask: np.ndarray) -> float:
    """How far the mean colour inside a mask is from that just outside, in units of their spread."""
    inside = cv2.resize(mask * 255, colours.shape[1::-1], interpolation=cv2.INTER_AREA) > 127
    around = (cv2.dilate(inside.view(np.uint8), np.ones((9, 9), np.uint8)) > 0) & ~inside
    if not inside.any() or not around.any():
        return 0.0
    first, second = colours[inside], colours[around]
    spread = np.sqrt(first.var(axis=0) + second.var(axis=0) + 4)
    return float(np.linalg.norm((first.mean(axis=0) - second.mean(axis=0)) / spread))
