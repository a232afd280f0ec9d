"""Refining drawn outlines with an active contour, as was done for the DFUC2022 labels.

The contour is a level set. Each step moves it towards the border between the colours just inside and just
outside it (a local Chan-Vese force), and then smooths it. Lengths are shares of the ulcer's radius, which is
that of a circle of its area, so the result hardly depends on the photo's resolution.
"""

import math

import cv2
import numpy as np

WORKING_RADIUS = 40  # Each ulcer's crop is resized to give it this radius in pixels...
WORKING_PIXELS = 512**2  # ...unless that would make the crop of a long, thin one larger than this.
SMALLEST_AREA = 25  # Fewer pixels have no outline to speak of.
NEIGHBOURHOOD = 0.1  # How far around a point its inside and outside colours are averaged.
FAINT = 4.0  # A difference in CIELAB that is no sign of an edge.
SPEED = 0.03  # The most that the photo moves the outline in one step.
MAIN_PIECE = 0.95  # If no piece has this share of an ulcer's area, the ulcer has split.


def refine_mask(photo: np.ndarray, mask: np.ndarray, reach: float, smoothing: float, steps: int) -> np.ndarray:
    """A bool mask `[H, W]` whose outlines are smoother than `mask`'s, and nearer to the photo's edges.

    The number of ulcers (8-connected regions) never changes: they do not merge, and one that would split or
    vanish keeps its outline, as do specks.

    Args:
        photo: RGB uint8 `[H, W, 3]`.
        mask: `[H, W]`, non-zero on ulcers.
        reach: The farthest that an outline may move, in radii.
        smoothing: The size of the corners and wiggles to remove, in radii.
        steps: How many times to move and smooth.
    """
    refined = mask != 0
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(refined.view(np.uint8), connectivity=8)
    for label, (left, top, width, height, area) in enumerate(boxes[1:].tolist(), start=1):
        if area < SMALLEST_AREA:
            continue
        radius = math.sqrt(area / math.pi)
        margin = math.ceil(radius * (reach + 3 * NEIGHBOURHOOD)) + 2
        box = np.s_[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
        ulcer = labels[box] == label
        others = refined[box] & ~ulcer
        taken = cv2.dilate(others.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        moved = _main_piece(_moved(photo[box], ulcer, radius, reach, smoothing, steps) & ~taken)
        if moved is not None:
            refined[box] = others | moved
    return refined


def _moved(
    photo: np.ndarray, ulcer: np.ndarray, radius: float, reach: float, smoothing: float, steps: int
) -> np.ndarray:
    """Run the contour on one ulcer's crop, at the working size."""
    scale = min(WORKING_RADIUS / radius, math.sqrt(WORKING_PIXELS / ulcer.size))
    radius *= scale
    working = [max(1, round(side * scale)) for side in ulcer.shape[::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    cover = cv2.resize(ulcer.view(np.uint8) * np.uint8(255), working, interpolation=method) / np.float32(255)
    if cover.min() > 0.5 or cover.max() <= 0.5:
        return ulcer
    colours = cv2.cvtColor(cv2.resize(photo, working, interpolation=method) / np.float32(255), cv2.COLOR_RGB2Lab)

    level = start = _signed_distance(cover)
    limit = reach * radius
    for _ in range(steps):
        cover = np.clip(level + 0.5, 0, 1)
        level = _signed_distance(cover) + SPEED * radius * _force(colours, cover, NEIGHBOURHOOD * radius)
        level = np.clip(_smoothed(level, smoothing * radius), start - limit, start + limit)
    return cv2.resize(level, ulcer.shape[::-1], interpolation=cv2.INTER_LINEAR) > 0


def _signed_distance(cover: np.ndarray) -> np.ndarray:
    """Pixels to the outline, positive inside. Partly covered pixels place it to a fraction of a pixel."""
    inside = cover > 0.5
    inwards, outwards = (
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for side in (inside, ~inside)
    )
    # With no outline left, OpenCV's distances are near the largest float.
    return np.clip(inwards - outwards, -cover.size, cover.size) + np.where(inside, cover - 1.5, cover + 0.5)


def _force(colours: np.ndarray, inside: np.ndarray, sigma: float) -> np.ndarray:
    """From 1 where a pixel looks like the ulcer nearby to -1 where like the skin; 0 if those agree."""
    weight = _blurred(inside, sigma)[..., None]
    inner_sum = _blurred(colours * inside[..., None], sigma)
    everything = _blurred(colours, sigma)
    # Far from the outline one side has no pixels. Both means then tend to the same colour, and nothing moves.
    inner = (inner_sum + 1e-3 * everything) / (weight + 1e-3)
    outer = (everything - inner_sum + 1e-3 * everything) / (1 - weight + 1e-3)
    contrast = inner - outer
    along = np.einsum("yxc,yxc->yx", 2 * colours - inner - outer, contrast)
    return np.clip(along / (np.einsum("yxc,yxc->yx", contrast, contrast) + FAINT**2), -1, 1)


def _smoothed(level: np.ndarray, sigma: float) -> np.ndarray:
    """Round the corners. A plain blur would also shrink the ulcer, so the blurred loss is added back."""
    if sigma == 0:
        return level
    once = _blurred(level, sigma)
    return once + _blurred(level - once, sigma)


def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _main_piece(region: np.ndarray) -> np.ndarray | None:
    """`region` without its crumbs, or None if it is empty or has really split."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(region.view(np.uint8), connectivity=8)
    areas = boxes[1:, cv2.CC_STAT_AREA]
    if not len(areas) or areas.max() < MAIN_PIECE * areas.sum():
        return None
    return labels == 1 + areas.argmax()
