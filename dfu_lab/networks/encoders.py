"""Classic encoders. Each returns feature maps, finest first, that halve in size down to 1/32."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, get_args

from torch import Tensor, nn
from torch.nn import functional

from dfu_lab.errors import UserError, suggestion
from dfu_lab.networks.pretrained import timm_encoder

EncoderName = Literal["plain", "vgg16", "resnet50"]

STRIDE = 32
LEVELS = (64, 128, 256, 512, 512)  # VGG16's channels at strides 1 to 16.


def narrowed(channels: int, width: float) -> int:
    """`channels` times `width`, but at least 4."""
    return max(4, round(channels * width))


def convolutions(*channels: int, bias: bool = False) -> nn.Sequential:
    """A 3x3 convolution, batch norm and ReLU from each number of channels to the next."""
    layers: list[nn.Module] = []
    for before, after in pairwise(channels):
        layers += [nn.Conv2d(before, after, 3, padding=1, bias=bias), nn.BatchNorm2d(after), nn.ReLU(True)]
    return nn.Sequential(*layers)


def refuse_pretrained(pretrained: bool, network: str) -> None:
    if pretrained:
        raise UserError(f"network.pretrained: {network} has no pretrained weights. Set network.pretrained=false.")


class PlainEncoder(nn.Module):
    """Five blocks of convolutions and a max-pool. Like VGG16's, its maps are taken before each pool.

    Args:
        depths: The number of convolutions in each block.
        last_pool: Whether the last block is pooled too, for a sixth map. Without it, the maps end at 1/16.
    """

    def __init__(
        self, width: float, depths: Sequence[int] = (2, 2, 2, 2, 2), bias: bool = False, last_pool: bool = True
    ) -> None:
        super().__init__()
        levels = [narrowed(channels, width) for channels in LEVELS]
        self.blocks = nn.ModuleList(
            convolutions(before, *[after] * depth, bias=bias)
            for (before, after), depth in zip(pairwise([3, *levels]), depths, strict=True)
        )
        self.last_pool = last_pool
        self.channels = [*levels, levels[-1]] if last_pool else levels

    def forward(self, images: Tensor) -> list[Tensor]:
        maps: list[Tensor] = []
        for block in self.blocks:
            maps.append(block(functional.max_pool2d(maps[-1], 2) if maps else images))
        return [*maps, functional.max_pool2d(maps[-1], 2)] if self.last_pool else maps


def build_encoder(name: EncoderName, pretrained: bool, width: float) -> tuple[nn.Module, list[int]]:
    """The encoder and the channels of its maps. ResNet50's start at stride 2, and the others' at 1."""
    if name == "plain":
        plain = PlainEncoder(width)
        return plain, plain.channels
    if name == "vgg16":
        # timm builds VGG's huge classifier only to drop it. Shrink it, unless saved weights must fit it.
        encoder = timm_encoder("vgg16.tv_in1k", pretrained, mlp_ratio=1 if pretrained else 1 / 4096)
    elif name == "resnet50":
        encoder = timm_encoder("resnet50.a1_in1k", pretrained)
    else:
        raise UserError(f"network.encoder: no encoder '{name}'. {suggestion(name, get_args(EncoderName))}")
    return encoder, encoder.feature_info.channels()
