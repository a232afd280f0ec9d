"""From a mask painted in the classes' colours to class indices, allowing for soft edges and nothing else."""

from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from dfu_lab.data.labels import LabelMap, hex_colour
from dfu_lab.errors import UserError

# Distances are Euclidean, in 8-bit RGB.
ROUNDING = 8  # How far an anti-aliased pixel may be from a true blend.
FLAT_NOISE = 12  # How far JPEG moves the colour of a wide region.
RINGING = 48  # How far it moves a pixel near an edge.
SMEAR = 64  # How far it moves the hue or the brightness of a pixel on an edge from those of a true blend.
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def match_colours(pixels: np.ndarray, lossy: bool, path: Path, labels: LabelMap) -> np.ndarray:
    """Class indices, uint8 [H, W], of RGB pixels [H, W, 3].

    A pixel of no class's colour must be a blend of classes that lie right beside it, and goes to the nearest
    of those. Anything else is a UserError.
    """
    table = labels.by_colour()
    colours = np.array(list(table), np.float32)
    nearest = np.full(pixels.shape[:2], -1, np.int16)
    for row, colour in enumerate(colours.astype(np.uint8)):
        nearest[cv2.inRange(pixels, colour, colour) > 0] = row
    if (nearest < 0).any():
        unknown = _settle_edges(pixels, nearest, colours, lossy)
        if unknown.any():
            values, counts = np.unique(pixels[unknown], axis=0, return_counts=True)
            colour = values[counts.argmax()]
            raise UserError(
                f"{path}: holds the colour {hex_colour(colour)} (RGB {', '.join(map(str, colour))}), which is in no "
                f"class ({labels.describe()}). Correct the mask, add the class to data.classes, or list the colour "
                "in data.ignore if it marks unlabelled pixels."
            )
    return np.array(list(table.values()), np.uint8)[nearest]


def _settle_edges(pixels: np.ndarray, nearest: np.ndarray, colours: np.ndarray, lossy: bool) -> np.ndarray:
    """Fill in the -1s of `nearest` [H, W] with rows of `colours`. Returns where no class explains the pixel."""
    reach = max(8 if lossy else 4, max(nearest.shape) // 200)
    if lossy:
        gap = np.full(nearest.shape, np.inf, np.float32)
        for row, colour in enumerate(colours):
            distance = np.linalg.norm(pixels - colour, axis=2)
            nearest[distance < gap] = row
            gap = np.minimum(gap, distance)
        region = _eroded(gap > FLAT_NOISE, 9) & (_variation(pixels, 9) <= FLAT_NOISE)
        # An edge between two classes may pass through the colour of a third, so only a class's core is sure.
        nearest[(gap > RINGING) | (_variation(nearest, 3) > 0)] = -1
        region |= _eroded(gap > RINGING, 5)
    else:
        region = (nearest < 0) & (_variation(pixels, 3) == 0) | _eroded(nearest < 0, 2 * reach + 1)
    if region.any():
        return region
    stray = nearest < 0
    window = np.ones((2 * reach + 1,) * 2, np.uint8)
    beside = np.stack([cv2.dilate((nearest == row).view(np.uint8), window)[stray] > 0 for row in range(len(colours))])
    if not lossy:
        # A tip that is thinner than a pixel is all blend, and belongs to the edge that it runs out from.
        edges = cv2.connectedComponents(stray.view(np.uint8))[1][stray]
        beside = np.stack([np.isin(edges, edges[near]) for near in beside])
    measure = _gap_to_smear if lossy else _gap_to_blend
    values = pixels[stray].astype(np.float32)
    found = np.full(len(values), -1, np.int16)
    best = np.full(len(values), np.inf, np.float32)
    tolerances = {1: RINGING, 2: SMEAR, 3: SMEAR} if lossy else {2: ROUNDING, 3: ROUNDING}
    for size, tolerance in tolerances.items():
        for group in map(list, combinations(np.flatnonzero(beside.any(axis=1)), size)):
            at = np.flatnonzero(beside[group].all(axis=0) & (best > ROUNDING))
            gaps = measure(values[at], colours[group])
            better = (gaps <= tolerance) & (gaps < best[at])
            at = at[better]
            best[at] = gaps[better]
            found[at] = np.array(group)[np.linalg.norm(values[at, None] - colours[group], axis=2).argmin(axis=1)]
    nearest[stray] = found
    return nearest < 0


def _gap_to_blend(values: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """How far each of `values` [N, 3] is from a mixture of `colours` [K, 3]."""
    shares = (values - colours[0]) @ np.linalg.pinv(colours[1:] - colours[0])
    weights = np.column_stack([1 - shares.sum(axis=1), shares]).clip(0)
    return np.linalg.norm(values - weights @ colours / weights.sum(axis=1, keepdims=True), axis=1)


def _gap_to_smear(values: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Like `_gap_to_blend`, for JPEG, which can give a pixel the brightness of one mixture and the hue of another."""
    brightness, levels = values @ LUMA, colours @ LUMA
    hue_gap = _gap_to_blend(values - brightness[:, None], colours - levels[:, None])
    return np.maximum(hue_gap, np.abs(brightness - brightness.clip(levels.min(), levels.max())))


def _variation(values: np.ndarray, side: int) -> np.ndarray:
    """The range of the values in the square around each pixel, [H, W]."""
    return np.atleast_3d(cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))).max(axis=2)


def _eroded(region: np.ndarray, side: int) -> np.ndarray:
    return cv2.erode(region.view(np.uint8), np.ones((side, side), np.uint8)) > 0
