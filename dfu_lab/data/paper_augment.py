"""The nine transforms of the tissue paper (Toledo et al., 2022), by albumentations, on the CPU."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dfu_lab.data.augment import Augment
from dfu_lab.data.labels import IGNORED
from dfu_lab.errors import UserError


@dataclass(frozen=True, kw_only=True)
class PaperAugment(Augment):
    """The paper names the transforms, but gives no strengths or chances.

    Scale, shift and rotation share one resampling. What a warp brings in from beyond the edge is black and
    unlabelled.

    Attributes:
        chance: Of each flip, of the shared warp, of the distortion, and of brightness with contrast.
        blur_chance: Of each of the two blurs.
        gaussian_blur: The largest standard deviation, in pixels.
        motion_blur: The longest streak, in pixels. Odd, and at least 3.
        distortion: The largest radial coefficient of the lens, either way.
        brightness: The largest change, as a share of white.
        contrast: The largest relative change.
        scale: The largest relative change of size.
        shift: The largest, as a share of the side.
        rotation: Degrees either way.
    """

    chance: float
    blur_chance: float
    gaussian_blur: float
    motion_blur: int
    distortion: float
    brightness: float
    contrast: float
    scale: float
    shift: float
    rotation: float

    def __post_init__(self) -> None:
        try:
            self._pipeline()
        except ValueError as error:
            raise UserError(f"augment: albumentations refuses these settings. {error}") from error

    def on_host(self, regions: Tensor, rng: np.random.Generator) -> Tensor:
        """uint8 `[B, 4, H, W]` of red, green, blue and class to a new one. It depends on `rng` alone."""
        # A pipeline holds its random state, so batches made in different threads must not share one.
        pipeline = self._pipeline()
        regions = regions.cpu()
        results = torch.empty_like(regions)
        for region, result in zip(regions.numpy(), results.numpy(), strict=True):
            seed = int(rng.integers(2**63))
            # `set_random_seed` gives every transform the same stream, so both flips would always come together.
            pipeline.set_random_state(np.random.default_rng(seed), random.Random(seed))
            sample = pipeline(image=np.dstack(region[:3]), mask=region[3].copy())
            result[:3], result[3] = sample["image"].transpose(2, 0, 1), sample["mask"]
        return results

    def _pipeline(self) -> Any:
        import albumentations as A  # Slow to import, and nothing else needs it.

        transforms = [
            A.GaussianBlur(sigma_limit=(self.gaussian_blur / 4, self.gaussian_blur), p=self.blur_chance),
            # A streak that is off centre, or heavier at one end, would move the photo and leave its mask behind.
            A.MotionBlur((3, self.motion_blur), allow_shifted=False, direction_range=(0, 0), p=self.blur_chance),
            A.RandomBrightnessContrast(self.brightness, self.contrast, p=self.chance),
            A.OpticalDistortion(self.distortion, fill_mask=IGNORED, p=self.chance),
            A.Affine(
                scale=(1 - self.scale, 1 + self.scale),
                keep_ratio=True,
                translate_percent={"x": (-self.shift, self.shift), "y": (-self.shift, self.shift)},
                rotate=(-self.rotation, self.rotation),
                fill_mask=IGNORED,
                p=self.chance,
            ),
            A.HorizontalFlip(p=self.chance),
            A.VerticalFlip(p=self.chance),
        ]
        return A.Compose(transforms, strict=True)
