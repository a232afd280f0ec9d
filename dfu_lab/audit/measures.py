"""The measures that the similarity paper proposes next: SSIM, cosine and mean squared error.

Each compares every pair of photos pixel by pixel, squeezed to 64 x 64, a tile of pairs at a time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path

import cv2
import numpy as np

from dfu_lab.audit.groups import Audit, Pair
from dfu_lab.data.images import read_photo
from dfu_lab.errors import UserError
from dfu_lab.progress import attempted, progress
from dfu_lab.registration.matching import unit

SIDE = 64
WINDOW = 8
TILE = 256
MOST_PAIRS = 2_000_000


def cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`[N, M]` cosines between RGB uint8 pictures `[N, 64, 64, 3]` and `[M, 64, 64, 3]`."""
    return unit(first.reshape(len(first), -1)) @ unit(second.reshape(len(second), -1)).T


def mse(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Mean squared errors on the scale 0 to 255. float64 makes that of equal pictures exactly 0."""
    a, b = (pictures.reshape(len(pictures), -1).astype(np.float64) for pictures in (first, second))
    return ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T) / a.shape[1]


def ssim(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Structural similarity (Wang et al. 2004) of brightness, averaged over 8 x 8 windows side by side."""
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    total = np.zeros((len(first), len(second)), np.float32)
    for a, b in zip(_windows(first), _windows(second), strict=True):
        mean_a, mean_b = a.mean(1, keepdims=True), b.mean(1, keepdims=True)
        covariance = (a - mean_a) @ (b - mean_b).T / WINDOW**2
        light = (2 * mean_a * mean_b.T + c1) / (mean_a**2 + mean_b.T**2 + c1)
        total += light * (2 * covariance + c2) / (a.var(1)[:, None] + b.var(1) + c2)
    return total / (SIDE // WINDOW) ** 2


def _windows(pictures: np.ndarray) -> np.ndarray:
    """Brightness as `[windows, N, pixels]`."""
    grey = cv2.cvtColor(pictures.reshape(-1, SIDE, 3), cv2.COLOR_RGB2GRAY).astype(np.float32)
    tiled = grey.reshape(len(pictures), SIDE // WINDOW, WINDOW, SIDE // WINDOW, WINDOW)
    return tiled.transpose(1, 3, 0, 2, 4).reshape(-1, len(pictures), WINDOW**2)


@dataclass(frozen=True, slots=True)
class Measure:
    """A comparison, and the test of its value against the threshold."""

    compare: Callable[[np.ndarray, np.ndarray], np.ndarray]
    passes: np.ufunc


MEASURES = {
    "ssim": Measure(ssim, np.greater_equal),
    "cosine": Measure(cosine, np.greater_equal),
    "mse": Measure(mse, np.less_equal),
}


def measure_pairs(photos: Sequence[Path], name: str, threshold: float) -> Audit:
    """The pairs that reach `threshold` by the measure `name`, to four decimals."""

    def read(index: int) -> np.ndarray:
        return cv2.resize(read_photo(photos[index]), (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    unreadable: list[str] = []
    found = dict(progress(attempted(read, range(len(photos)), unreadable), "Reading photos", len(photos)))
    indices = list(found)
    tiles = [indices[start : start + TILE] for start in range(0, len(indices), TILE)]
    measure, pairs = MEASURES[name], []
    count = len(tiles) * (len(tiles) + 1) // 2
    for one, other in progress(combinations_with_replacement(tiles, 2), "Comparing", count):
        values = measure.compare(*(np.stack([found[index] for index in tile]) for tile in (one, other)))
        values = values.astype(np.float64).round(4)
        for row, column in np.argwhere(measure.passes(values, threshold)).tolist():
            if one[row] < other[column]:
                pairs.append(Pair(one[row], other[column], name, float(values[row, column])))
        if len(pairs) > MOST_PAIRS:
            raise UserError(f"audit.threshold: over {MOST_PAIRS:,} pairs pass {threshold:g}. Make it stricter.")
    return Audit(sorted(pairs, key=lambda pair: (pair.first, pair.second)), unreadable)
