"""Whether two photos come from one exposure: lay one on the other, then compare their fine detail.

Keypoints only propose how to lay them. A ruler or a date stamp can do that for two strangers, but then
the rest of the overlap disagrees.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from dfu_lab.audit.candidates import LAYOUT_COSINE, orientations
from dfu_lab.audit.sketch import Sketch, shrunk
from dfu_lab.registration.matching import fit_affine, mutual_matches, stretch, unit
from dfu_lab.registration.padding import BLACK

AGREEMENT = 0.75
WHOLE = 0.7  # The share of each photo that the overlap must cover for a near copy; less is a crop.
OVERLAP = 0.25  # The share of one photo that it must cover at all.
TILES = 8
QUERIES = 500
COMPARED = 256  # Longest side at which detail is compared: finer than this, JPEG noise prevails.


class Overlay(NamedTuple):
    """`near_copy` or `crop`, the agreement of detail, and the `[3, 3]` map from one sketch to the other."""

    kind: str
    score: float
    placement: np.ndarray


def _outline(grey: np.ndarray) -> np.ndarray:
    """The corners `[2, 2, 2]` of a picture, as (x, y) where pixel centres are whole numbers."""
    height, width = grey.shape
    return np.array([[(0, 0), (width, 0)], [(0, height), (width, height)]], np.float32) - 0.5


def _corner_map(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The `[3, 3]` affine map between two outlines."""
    matrix = cv2.getAffineTransform(source.reshape(4, 2)[:3].copy(), target.reshape(4, 2)[:3].copy())
    return np.vstack([matrix, (0, 0, 1)])


def placements(first: Sketch, second: Sketch) -> Iterator[np.ndarray]:
    """Plausible `[3, 3]` affine maps from the first photo's pixels to the second's."""
    layouts = [float(np.vdot(view, second.thumbnail)) for view in orientations(first.thumbnail)]
    if max(layouts) >= LAYOUT_COSINE:
        yield _corner_map(orientations(_outline(first.grey))[np.argmax(layouts)], _outline(second.grey))

    one, other = first.keypoints, second.keypoints
    # A crop may lie among its source's weakest keypoints, but a few of its own are enough.
    limits = (QUERIES, None) if len(one.sizes) <= len(other.sizes) else (None, QUERIES)
    similarity = unit(one.descriptors[: limits[0]]) @ unit(other.descriptors[: limits[1]]).T
    rows, columns = mutual_matches(similarity)
    best = np.argsort(-similarity[rows, columns], kind="stable")[: max(len(rows) // 3, 20)]
    rows, columns = rows[best], columns[best]
    mirrored = one.flipped[rows] != other.flipped[columns]
    for side in (~mirrored, mirrored):
        fit = fit_affine(one.points[rows[side]], other.points[columns[side]], tolerance=2.5)
        if fit and fit[1].sum() >= 5 and stretch(fit[0]) < 2.5:
            yield np.vstack([fit[0], (0, 0, 1)])


def _detail(grey: np.ndarray) -> np.ndarray:
    values = grey.astype(np.float32)
    return cv2.GaussianBlur(values, (0, 0), 1) - cv2.GaussianBlur(values, (0, 0), 2.5)


def agreement(first: np.ndarray, second: np.ndarray, placement: np.ndarray) -> tuple[float, float, float]:
    """How well two grey pictures agree where `placement` lays the first on the second.

    Returns:
        The correlation of detail that three quarters of the overlap's tiles reach, then the shares of
        the two pictures that overlap, the smaller first.
    """
    zoom = np.sqrt(abs(np.linalg.det(placement)))
    if first.size * zoom**2 < second.size:
        first, second, placement, zoom = second, first, np.linalg.inv(placement), 1 / zoom
    # `second` now shows the smaller scene. Compare in its frame, at the coarser of the two resolutions.
    factor = min(1, 1 / zoom, COMPARED / max(second.shape))
    source, fixed = shrunk(first, factor * zoom), shrunk(second, factor)
    to_fixed = _corner_map(_outline(second), _outline(fixed))
    matrix = (to_fixed @ placement @ _corner_map(_outline(source), _outline(first)))[:2]
    size = fixed.shape[::-1]
    moved = cv2.warpAffine(source, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones_like(source), matrix, size, flags=cv2.INTER_NEAREST)
    shares = inside.sum() / abs(np.linalg.det(matrix[:, :2])) / source.size, inside.mean()
    if min(size) < 16:
        return 0, min(shares), max(shares)

    # Black is the padding of a turned copy, or a shadow with no detail left in it.
    seen = cv2.erode(inside * (np.minimum(moved, fixed) > BLACK), np.ones((7, 7), np.uint8)).astype(np.float32)
    a, b = _detail(moved) * seen, _detail(fixed) * seen
    grid = (min(TILES, min(size) // 8),) * 2
    ab, aa, bb, filled = (
        cv2.resize(values, grid, interpolation=cv2.INTER_AREA) for values in (a * b, a * a, b * b, seen)
    )
    telling = (filled > 0.5) & (np.maximum(aa, bb) > 0.15 * filled)
    if telling.sum() < 4:
        return 0, min(shares), max(shares)
    correlation = ab[telling] / np.sqrt(aa[telling] * bb[telling] + 1e-6)
    return float(np.quantile(correlation, 0.25)), min(shares), max(shares)


def overlay(first: Sketch, second: Sketch) -> Overlay | None:
    """How the first photo lies on the second, or None if they are different exposures."""
    found = []
    for placement in placements(first, second):
        score, smaller_share, larger_share = agreement(first.grey, second.grey, placement)
        if score >= AGREEMENT and larger_share >= OVERLAP:
            found.append(Overlay("near_copy" if smaller_share >= WHOLE else "crop", score, placement))
    return max(found, key=lambda one: one.score, default=None)
