"""Where to look for tissues in a photo of a whole foot."""

import cv2
import numpy as np

CONTEXT = 2.2  # A close-up's side over its wound's. It takes in the callus, as tissue data sets' crops do.
SMALLEST = 0.15  # Of the photo's longer side.

Box = tuple[slice, slice]
"""Rows and columns."""


def close_ups(ulcers: np.ndarray) -> list[Box]:
    """A square round each region of a 0/1 mask, cut to the photo, from the largest to the smallest."""
    _, _, regions, _ = cv2.connectedComponentsWithStats(ulcers)
    boxes = []
    for x, y, width, height, _ in sorted(np.asarray(regions)[1:].tolist(), key=lambda region: -region[4]):
        half = max(CONTEXT * max(width, height), SMALLEST * max(ulcers.shape)) / 2
        rows, columns = (
            slice(max(0, int(centre - half)), min(side, int(centre + half) + 1))
            for centre, side in zip((y + height / 2, x + width / 2), ulcers.shape, strict=True)
        )
        boxes.append((rows, columns))
    return boxes
