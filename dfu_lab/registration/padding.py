"""The black bars that data sets add to make photos square."""

import numpy as np

BLACK = 12  # JPEG leaves padding a little above zero.


def content_box(pixels: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of RGB uint8 pixels inside their black margins; all, if nearly all are black."""
    lit = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2]) > BLACK
    rows, columns = np.flatnonzero(lit.mean(1) > 0.05), np.flatnonzero(lit.mean(0) > 0.05)
    if len(rows) < 8 or len(columns) < 8:
        return slice(None), slice(None)
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def unpadded(pixels: np.ndarray) -> np.ndarray:
    return pixels[content_box(pixels)]
