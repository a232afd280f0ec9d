"""The U-Net of the tissue paper (Toledo et al., 2022)."""

import torch
from torch import Tensor, nn

from dfu_lab.networks.baselines import doubled
from dfu_lab.networks.encoders import PlainEncoder, convolutions, refuse_pretrained
from dfu_lab.networks.padding import padded

STRIDE = 16


class UNet(nn.Module):
    """Four poolings down to a junction of 512 channels, and four bilinear doublings back.

    `encoder` returns five maps, finest first. The last is the junction: 14x14 for a 224 px input.
    The paper gives only each decoder block's input depth. Here its two convolutions narrow
    1024-512-256, 512-256-128, 256-128-64 and 128-64-64.

    Args:
        pretrained: Must be false.
        width: Scales all channels.
    """

    def __init__(self, classes: int, pretrained: bool, width: float = 1.0) -> None:
        super().__init__()
        refuse_pretrained(pretrained, "this U-Net")
        self.encoder = PlainEncoder(width, bias=True, last_pool=False)
        below, *skips = reversed(self.encoder.channels)
        self.decoder = nn.ModuleList()
        for skip, after in zip(skips, [*skips[1:], skips[-1]], strict=True):
            self.decoder.append(convolutions(below + skip, skip, after, bias=True))
            below = after
        self.head = nn.Conv2d(below, classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        """Normalised images `[B, 3, H, W]` of any size to logits `[B, classes, H, W]`."""
        features, *skips = reversed(self.encoder(padded(images, STRIDE)))
        for block, skip in zip(self.decoder, skips, strict=True):
            features = block(torch.cat([doubled(features), skip], dim=1))
        return self.head(features)[..., : images.shape[-2], : images.shape[-1]]
