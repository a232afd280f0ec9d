"""The twelve baselines of the DFUC2022 paper (Kendrick et al., 2022): four decoders on three encoders.

A decoder takes the encoder's maps and returns the maps to be scored. `channels` lists their depths.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, zip_longest
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from dfu_lab.errors import UserError, suggestion
from dfu_lab.networks.encoders import LEVELS, STRIDE, EncoderName, build_encoder, convolutions, narrowed
from dfu_lab.networks.padding import padded


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2, mode="bilinear")


class Decoder(nn.Module):
    channels: list[int]


class FCNDecoder(Decoder):
    """A wide convolution on the coarsest map, scored beside the `skips` next finer maps."""

    def __init__(self, encoded: list[int], width: float, skips: int) -> None:
        super().__init__()
        hidden = narrowed(1024, width)
        self.context = nn.Sequential(
            nn.Conv2d(encoded[-1], hidden, 7, padding=3),
            nn.ReLU(True),
            nn.Dropout(0.5),
            nn.Conv2d(hidden, hidden, 1),
            nn.ReLU(True),
            nn.Dropout(0.5),
        )
        self.channels = [hidden, *encoded[-2::-1][:skips]]

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [self.context(maps[-1]), *maps[-2::-1]][: len(self.channels)]


class SegNetDecoder(Decoder):
    """Unpools each value to where the encoder's map had its maximum. No features cross over."""

    def __init__(self, encoded: list[int], width: float) -> None:
        super().__init__()
        levels = [narrowed(channels, width) for channels in reversed(LEVELS)]
        # Every unpooled channel needs one in the encoder's map to take its positions from.
        for index, available in enumerate(encoded[-2::-1]):
            levels[index] = min(levels[index], available)
        self.entry = convolutions(encoded[-1], levels[0])
        self.blocks = nn.ModuleList(
            convolutions(before, before, after) for before, after in pairwise([*levels, levels[-1]])
        )
        self.channels = levels[-1:]

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        features = self.entry(maps[-1])
        for block, guide in zip_longest(self.blocks, maps[-2::-1]):
            features = block(doubled(features) if guide is None else unpooled(features, guide))
        return [features]


def unpooled(features: Tensor, guide: Tensor) -> Tensor:
    """`features` `[B, C, H, W]` at twice the size: zero but at the 2x2 maxima of `guide`'s first C maps."""
    _, positions = functional.max_pool2d(guide[:, : features.shape[1]].detach(), 2, return_indices=True)
    return functional.max_unpool2d(features, positions, (2, 2))


class UNetDecoder(Decoder):
    """Doubles the size five times, each time joined by the encoder's map of that size."""

    def __init__(self, encoded: list[int], width: float) -> None:
        super().__init__()
        levels = [narrowed(channels, width / 2) for channels in reversed(LEVELS)]
        steps = zip_longest([encoded[-1], *levels[:-1]], encoded[-2::-1], levels, fillvalue=0)
        self.blocks = nn.ModuleList(convolutions(before + skip, after, after) for before, skip, after in steps)
        self.channels = levels[-1:]

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        features = maps[-1]
        for block, skip in zip_longest(self.blocks, maps[-2::-1]):
            features = doubled(features)
            features = block(features if skip is None else torch.cat([features, skip], dim=1))
        return [features]


DECODERS: dict[str, Callable[[list[int], float], Decoder]] = {
    "fcn8": partial(FCNDecoder, skips=2),
    "fcn32": partial(FCNDecoder, skips=0),
    "segnet": SegNetDecoder,
    "unet": UNetDecoder,
}


class Baseline(nn.Module):
    """FCN8, FCN32, SegNet or U-Net on a plain, VGG16 or ResNet50 encoder.

    The paper only names these networks. The rest is chosen here:

    - The plain encoder has five blocks of two convolutions with batch norm, as wide as VGG16's.
    - FCN's 7x7 and 1x1 layers have 1,024 channels, as the original 4,096 would add 428 million weights to
      ResNet50. Upsampling is fixed and bilinear. FCN8 adds scores from the last maps at strides 16 and 8.
    - SegNet has two convolutions a level. ResNet50 strides where the others pool, so the positions for
      unpooling come from max-pooling its maps.
    - U-Net upsamples bilinearly, and its decoder runs from 256 channels to 32.
    - ResNet50 has no full-size map, so SegNet's and U-Net's last doubling is bilinear and unguided.

    Args:
        pretrained: Start VGG16 or ResNet50 from ImageNet. The plain encoder ignores it.
        width: Scales the channels of the decoder and of the plain encoder.
    """

    def __init__(
        self,
        classes: int,
        pretrained: bool,
        decoder: Literal["fcn8", "fcn32", "segnet", "unet"],
        encoder: EncoderName,
        width: float = 1.0,
    ) -> None:
        super().__init__()
        if decoder not in DECODERS:
            raise UserError(f"network.decoder: no decoder '{decoder}'. {suggestion(decoder, DECODERS)}")
        self.encoder, encoded = build_encoder(encoder, pretrained, width)
        self.decoder = DECODERS[decoder](encoded, width)
        self.head = nn.ModuleList(nn.Conv2d(channels, classes, 1) for channels in self.decoder.channels)

    def forward(self, images: Tensor) -> Tensor:
        """Normalised images `[B, 3, H, W]` of any size to logits `[B, classes, H, W]`."""
        inputs = padded(images, STRIDE)
        maps = self.decoder(self.encoder(inputs))
        logits, *finer = (score(features) for score, features in zip(self.head, maps, strict=True))
        for scores in finer:
            logits = doubled(logits) + scores
        if logits.shape[-2:] != inputs.shape[-2:]:
            logits = functional.interpolate(logits, inputs.shape[-2:], mode="bilinear")
        return logits[..., : images.shape[-2], : images.shape[-1]]
