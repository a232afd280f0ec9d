"""Noise, soft shapes and blending. Pictures are float32 RGB `[H, W, 3]` in 0 to 1; covers are `[H, W]`."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

Size = tuple[int, int]


def rgb(red: float, green: float, blue: float) -> np.ndarray:
    """A colour from its 0 to 255 values."""
    return np.array([red, green, blue], np.float32) / 255


def noise(random: Generator, size: Size, grain: float, stretch: float = 1) -> np.ndarray:
    """Smooth noise of spread near 1, whose bumps are `grain` pixels tall and `stretch` times as wide."""
    cells = (int(size[0] / grain) + 2, int(size[1] / (grain * stretch)) + 2)
    return cv2.resize(random.standard_normal(cells, np.float32), size[::-1], interpolation=cv2.INTER_CUBIC)


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 where `values` is `low`, 1 where it is `high`, and flat beyond both."""
    return np.clip((values - np.float32(low)) / np.float32(high - low), 0, 1)


def offsets(size: Size, centre: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x `[1, W]` and y `[H, 1]`, measured from `centre`."""
    x, y = np.asarray(centre, np.float32)
    return np.arange(size[1], dtype=np.float32)[None] - x, np.arange(size[0], dtype=np.float32)[:, None] - y


def bump(size: Size, centre: ArrayLike, across: float, down: float) -> np.ndarray:
    """A bell that is 1 at `centre`, and 1/e at `across` pixels to its side and `down` pixels below it."""
    x, y = offsets(size, centre)
    # The cap keeps the far tails from becoming denormal numbers, which are very slow to compute with.
    return np.exp(-np.minimum((x / float(across)) ** 2, 12)) * np.exp(-np.minimum((y / float(down)) ** 2, 12))


def polygon(size: Size, points: np.ndarray) -> np.ndarray:
    """The cover of the polygon `[N, 2]`, with soft edges."""
    cover = np.zeros(size, np.uint8)
    cv2.fillPoly(cover, [np.rint(points * 16).astype(np.int32)], (255,), cv2.LINE_AA, shift=4)
    return cover.astype(np.float32) / 255


def filled(size: Size, colour: np.ndarray) -> np.ndarray:
    return np.tile(colour.astype(np.float32), (1, size[1], 1)).repeat(size[0], axis=0)


def blend(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """`over`, which is a picture or one colour, laid on the picture `under`."""
    if over.ndim == 1:
        over = filled(cover.shape, over)
    return cv2.blendLinear(under, over, 1 - cover, cover)


def shaded(picture: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """`picture` multiplied by `brightness` `[H, W]`."""
    return picture * cv2.cvtColor(brightness, cv2.COLOR_GRAY2RGB)


def flesh_colour(random: Generator) -> np.ndarray:
    """A red of open wounds. Stains and drapes draw from it too, so that colour cannot tell them apart."""
    return rgb(random.uniform(140, 200), random.uniform(38, 66), random.uniform(42, 66))


def slough_colour(random: Generator) -> np.ndarray:
    return rgb(random.uniform(195, 222), random.uniform(155, 180), random.uniform(90, 120))
