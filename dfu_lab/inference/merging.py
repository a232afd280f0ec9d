"""Applying a network window by window, and merging the windows into one map a photo."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from dfu_lab.data.windows import Size, grid, tilings

Classify = Callable[[Tensor], Tensor]
"""From uint8 windows `[B, 3, H, W]` to the probabilities of the classes but background, `[B, classes - 1, H, W]`."""

Window = tuple[int, slice, slice]
"""A photo's number, rows and columns."""

# Pixels a forward pass: what stays in a CPU's cache, and what fills a GPU.
CPU_PIXELS, GPU_PIXELS = 100_000, 1_000_000


def mean_of_windows(classify: Classify, photos: Tensor, window: Size, stride: Size) -> np.ndarray:
    """The mean probability of the windows over each pixel. A photo that fits in a window takes one pass."""
    count, _, height, width = photos.shape
    windows = _windows(count, grid((height, width), window, stride), window)
    total, covers = None, np.zeros((count, height, width), np.float32)
    for place, found in _classified(classify, photos, windows):
        total = np.zeros((len(found), *covers.shape), np.float32) if total is None else total
        total[:, *place] += found
        covers[place] += 1
    assert total is not None
    return np.swapaxes(total / covers, 0, 1)


def unanimous_vote(
    classify: Classify, photos: Tensor, window: Size, stride: Size, exhaustive: bool = False
) -> np.ndarray:
    """1 where every window over a pixel says ulcer, else 0.

    A window with no ulcer pixel left cannot change the result. Unless `exhaustive`, it is skipped.
    """
    count, _, height, width = photos.shape
    ulcer = np.ones((count, height, width), bool)
    for corners in tilings((height, width), window, stride):
        open_windows = [place for place in _windows(count, corners, window) if exhaustive or ulcer[place].any()]
        for place, probability in _classified(classify, photos, open_windows):
            ulcer[place] &= probability[0] > 0.5
    return ulcer[:, None].astype(np.float32)


def _windows(count: int, corners: Sequence[tuple[int, int]], window: Size) -> list[Window]:
    return [(photo, slice(y, y + window[0]), slice(x, x + window[1])) for photo in range(count) for x, y in corners]


def _classified(classify: Classify, photos: Tensor, places: Sequence[Window]) -> Iterator[tuple[Window, np.ndarray]]:
    if not places:
        return
    pixels = photos.permute(0, 2, 3, 1)
    count = max(1, (CPU_PIXELS if photos.is_cpu else GPU_PIXELS) // pixels[places[0]][..., 0].numel())
    for start in range(0, len(places), count):
        chunk = places[start : start + count]
        windows = [pixels[place] for place in chunk]
        # Kernels, and so rounding, are chosen by shape. With every batch full, a window's result never
        # depends on which others are computed with it.
        windows += windows[-1:] * (count - len(windows))
        yield from zip(chunk, classify(torch.stack(windows).permute(0, 3, 1, 2)).cpu().numpy(), strict=False)
