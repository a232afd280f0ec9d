"""Dense features of a photo, and which of them lie on the foot."""

from dataclasses import dataclass

import cv2
import numpy as np

from dfu_lab.registration.matching import unit

PATCH = 14  # Pixels a side, as the network cuts them.


@dataclass(frozen=True, slots=True)
class DenseFeatures:
    """A grid of patches laid over a whole photo.

    Attributes:
        summary: float32 `[D]`, the network's class token.
        patches: `[rows, columns, D]`; only their directions matter.
        foot: bool `[rows, columns]`.
    """

    summary: np.ndarray
    patches: np.ndarray
    foot: np.ndarray

    def foot_points(self) -> np.ndarray:
        """The centres of `patches[foot]`: `[N, 2]`, as (x, y) in patches."""
        return np.argwhere(self.foot)[:, ::-1] + 0.5

    def embedding(self) -> np.ndarray:
        """One unit vector for finding similar photos: half the whole scene, half the foot."""
        return unit(np.concatenate([unit(self.summary), unit(unit(self.patches[self.foot]).sum(0))]))


def on_grid(pixels: np.ndarray, patches: int) -> np.ndarray:
    """RGB pixels resized to about `patches` whole patches, keeping their shape as nearly as that allows."""
    height, width = pixels.shape[:2]
    scale = (patches / (height * width)) ** 0.5
    size = [int(np.clip(round(side * scale), 4, patches // 4)) * PATCH for side in (width, height)]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale * PATCH < 1 else cv2.INTER_CUBIC)


def find_foot(pixels: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """Which of `patches` `[rows, columns, D]` show skin or wound in RGB `pixels`. None do in a grey photo.

    Skin of every tone is redder than it is green or blue, but so is a wooden floor, and slough is not.
    So colour near the centre only casts votes, and each patch follows the patches that look like it.
    """
    rows, columns, depth = patches.shape
    colours = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
    red, green, blue = colours.reshape(-1, 3).astype(np.float32).T
    skin = (red > 35) & (red > 1.12 * green) & (red > 1.15 * blue)
    y, x = (np.mgrid[:rows, :columns].reshape(2, -1) + 0.5) / [[rows], [columns]] - 0.5
    central = np.exp(-8 * (x**2 + y**2))
    votes = np.where(skin, central, -central) - 0.1 * (1 - central)
    vectors = unit(patches.reshape(-1, depth))
    return (np.exp(4 * vectors @ vectors.T) @ votes > 0).reshape(rows, columns)
