"""The patch network of Kendrick et al., "Translating Clinical Delineation of Diabetic Foot Ulcers into
Machine Interpretable Segmentation" (2022)."""

from torch import Tensor, nn

from dfu_lab.errors import UserError
from dfu_lab.networks.padding import padded
from dfu_lab.networks.pretrained import timm_encoder

VGG16 = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # Channels and convolutions of each block.
SLOPE = 0.3
EXCITATION_RATIO = 16


class GatedFCN(nn.Module):
    """FCN32-VGG16 without its last three pools, with squeeze-excite and a gate after the second.

    Args:
        width: Scales every layer's channels. Under 1 there are no ImageNet weights, so each convolution
            gains the batch normalisation that it needs to learn quickly from random ones.
        pretrained: At width 1, start VGG16's thirteen convolutions from ImageNet.
    """

    def __init__(self, classes: int, pretrained: bool, width: float) -> None:
        super().__init__()
        if not 0 < width <= 1:
            raise UserError(f"network.width must be over 0 and at most 1, not {width}.")
        norm = width < 1
        channels = [max(2, round(count * width)) for count, _ in VGG16]
        blocks = [
            nn.Sequential(_conv(before, after, norm), *(_conv(after, after, norm) for _ in range(depth - 1)))
            for before, after, (_, depth) in zip([3, *channels], channels, VGG16, strict=False)
        ]
        self.encoder = nn.Sequential(
            blocks[0], nn.MaxPool2d(2), blocks[1], nn.MaxPool2d(2), _Gate(channels[1], norm), *blocks[2:]
        )
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(channels[4], channels[1], 2, stride=2),
            _conv(channels[1], channels[1], norm),
            nn.ConvTranspose2d(channels[1], channels[0], 2, stride=2),
            _conv(channels[0], channels[0], norm),
        )
        self.head = nn.Conv2d(channels[0], classes, 3, padding=2, dilation=2)
        if pretrained and width == 1:
            vgg = timm_encoder("vgg16.tv_in1k", pretrained=True)
            for ours, theirs in zip(_convolutions(nn.Sequential(*blocks)), _convolutions(vgg), strict=True):
                ours.load_state_dict(theirs.state_dict())

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        return self.head(self.decoder(self.encoder(padded(images, 4))))[..., :height, :width]


class _Gate(nn.Module):
    """Weighs the channels by squeeze-excite, then each position by a dilated 5x5 convolution."""

    def __init__(self, channels: int, norm: bool) -> None:
        super().__init__()
        squeezed = max(channels // EXCITATION_RATIO, 4)
        self.by_channel = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, squeezed, 1),
            nn.LeakyReLU(SLOPE),
            nn.Conv2d(squeezed, channels, 1),
            nn.Sigmoid(),
        )
        self.by_position = nn.Sequential(
            _conv(channels, channels, norm, kernel=5, dilation=2),
            nn.Conv2d(channels, channels, 1),
            nn.Sigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        features = features * self.by_channel(features)
        return features * self.by_position(features)


def _conv(before: int, after: int, norm: bool, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(before, after, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=not norm),
        nn.BatchNorm2d(after) if norm else nn.Identity(),
        nn.LeakyReLU(SLOPE, inplace=True),
    )


def _convolutions(module: nn.Module) -> list[nn.Conv2d]:
    return [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]
