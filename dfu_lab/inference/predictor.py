"""The one predictor. Validation, scoring and `predict` all go through it, so they cannot disagree."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from dfu_lab.config.training import Inference
from dfu_lab.data.windows import Size
from dfu_lab.hardware import autocast
from dfu_lab.inference.merging import mean_of_windows, unanimous_vote

MEAN, DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's, on a scale of 255.
FLIPS = ((), (2,), (3,), (2, 3))


def normalised(images: Tensor) -> Tensor:
    """Photos `[B, 3, H, W]` of 0 to 255, as every network takes them."""
    # Plain numbers, not a tensor of them, which would be copied to the device at every step.
    channels = [
        (images[:, c] - mean) / deviation for c, (mean, deviation) in enumerate(zip(MEAN, DEVIATION, strict=True))
    ]
    return torch.stack(channels, dim=-1).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class Predictor:
    """A network in evaluation mode and the way it is applied.

    Attributes:
        longest: The working size that photos are read at: their longer side. None for their own size.
    """

    network: nn.Module
    settings: Inference
    longest: int | None = None
    precision: str | int = "auto"

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def ulcer_maps(self, photos: Tensor) -> np.ndarray:
        """From uint8 `[B, 3, H, W]` at working size to float32 `[B, H, W]`: probabilities, or votes of 0 and 1."""
        merge = unanimous_vote if self.settings.merge == "vote" else mean_of_windows
        return merge(self.probabilities, photos.to(self.device), self.settings.window, self.settings.stride)

    @torch.no_grad()
    def probabilities(self, windows: Tensor) -> Tensor:
        """Each pixel's chance of being ulcer, `[B, H, W]`, from one pass or the mean of four flips."""
        images, flips = normalised(windows), FLIPS if self.settings.flips else FLIPS[:1]
        with autocast(self.device, self.precision):
            logits = [self.network(images.flip(axes)).flip(axes).float() for axes in flips]
        return torch.stack([(each[:, 1] - each[:, 0]).sigmoid() for each in logits]).mean(0)


def to_mask(ulcer_map: np.ndarray, size: Size, min_peak: float) -> np.ndarray:
    """A 0/1 mask of `size`: where the map is over one half, in regions that somewhere reach `min_peak`."""
    if min_peak > 0.5:
        _, regions = cv2.connectedComponents((ulcer_map > 0.5).view(np.uint8))
        ulcer_map = ulcer_map * np.isin(regions, [0, *np.unique(regions[ulcer_map >= min_peak])])
    return (resized(ulcer_map, size) > 0.5).view(np.uint8)


def resized(values: np.ndarray, size: Size) -> np.ndarray:
    return values if values.shape == size else cv2.resize(values, size[::-1], interpolation=cv2.INTER_LINEAR)
