"""A U-Net that spends nearly all of its work in the pretrained encoder."""

import torch.nn.functional as F
from torch import Tensor, nn

from dfu_lab.errors import UserError
from dfu_lab.networks.padding import padded
from dfu_lab.networks.pretrained import timm_encoder

BACKGROUND_PRIOR = 3.0  # As a logit. Most pixels are background, and learning that would waste early steps.


class LightUNet(nn.Module):
    """Skips are added, not concatenated, and decoding stops early: the logits are enlarged bilinearly.

    Args:
        encoder: A timm model. A vision transformer gives three levels, all at the stride of its patches.
        channels: The decoder's width at each level, from the coarsest. Four levels stop at stride 4.
    """

    def __init__(self, classes: int, pretrained: bool, encoder: str, channels: list[int]) -> None:
        super().__init__()
        self.encoder = timm_encoder(encoder, pretrained)
        self.multiple = max(self.encoder.feature_info.reduction())
        widths = self.encoder.feature_info.channels()[::-1]
        if not 0 < len(channels) <= len(widths):
            raise UserError(f"network.channels: '{encoder}' has {len(widths)} levels. Give at most that many.")
        self.skips = nn.ModuleList(_conv(a, b, 1) for a, b in zip(widths, channels, strict=False))
        self.mixers = nn.ModuleList(
            _conv(a, b, 3) for a, b in zip(channels, [*channels[1:], channels[-1]], strict=True)
        )
        self.head = nn.Conv2d(channels[-1], classes, 1)
        assert self.head.bias is not None
        self.head.bias.data[0] = BACKGROUND_PRIOR

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        images = padded(images, self.multiple)
        channels_last = getattr(self.encoder, "output_fmt", None) == "NHWC"
        decoded = None
        for level, skip, mixer in zip(self.encoder(images)[::-1], self.skips, self.mixers, strict=False):
            features = skip(level.permute(0, 3, 1, 2) if channels_last else level)
            decoded = mixer(features if decoded is None else features + _enlarged(decoded, features))
        return _enlarged(self.head(decoded).float().contiguous(), images)[..., :height, :width]


def _enlarged(features: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(features, size=like.shape[2:], mode="bilinear")


def _conv(before: int, after: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(before, after, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True),
    )
