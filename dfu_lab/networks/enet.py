"""ENet (Paszke et al., 2016): residual bottlenecks, a large encoder and a small decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dfu_lab.networks.baselines import unpooled
from dfu_lab.networks.encoders import narrowed, refuse_pretrained
from dfu_lab.networks.padding import padded

STRIDE = 8
LEVELS = (16, 64, 128)  # Channels at strides 2, 4 and 8.
EARLY_DROPOUT, DROPOUT = 0.01, 0.1  # In the first stage, and after it.


def _inner(channels: int) -> int:
    """The depth inside a bottleneck that puts out `channels`."""
    return narrowed(channels, 1 / 4)


def _branch(before: int, after: int, middle: nn.Module, dropout: float, stride: int = 1) -> nn.Sequential:
    """A projection to `_inner(after)` channels, `middle`, an expansion and spatial dropout."""
    inner = _inner(after)
    return nn.Sequential(
        nn.Conv2d(before, inner, kernel_size=stride, stride=stride, bias=False),
        nn.BatchNorm2d(inner),
        nn.PReLU(inner),
        middle,
        nn.BatchNorm2d(inner),
        nn.PReLU(inner),
        nn.Conv2d(inner, after, 1, bias=False),
        nn.BatchNorm2d(after),
        nn.Dropout2d(dropout),
    )


class Bottleneck(nn.Module):
    """Keeps size and depth. Its middle is a 3x3 convolution or, if `asymmetric`, a 5x1 and a 1x5."""

    def __init__(self, channels: int, dropout: float = DROPOUT, dilation: int = 1, asymmetric: bool = False) -> None:
        super().__init__()
        inner = _inner(channels)
        kernels = [(5, 1), (1, 5)] if asymmetric else [(3, 3)]
        middle = (nn.Conv2d(inner, inner, kernel, padding="same", dilation=dilation, bias=False) for kernel in kernels)
        self.branch = _branch(channels, channels, nn.Sequential(*middle), dropout)
        self.activation = nn.PReLU(channels)

    def forward(self, features: Tensor) -> Tensor:
        return self.activation(features + self.branch(features))


class Downsampling(nn.Module):
    """A bottleneck that halves the size. Its shortcut is max-pooled, and padded with channels of zeros."""

    def __init__(self, before: int, after: int, dropout: float) -> None:
        super().__init__()
        middle = nn.Conv2d(_inner(after), _inner(after), 3, padding=1, bias=False)
        self.branch = _branch(before, after, middle, dropout, stride=2)
        self.activation = nn.PReLU(after)
        self.added = after - before

    def forward(self, features: Tensor) -> Tensor:
        shortcut = functional.pad(functional.max_pool2d(features, 2), (0, 0, 0, 0, 0, self.added))
        return self.activation(self.branch(features) + shortcut)


class Upsampling(nn.Module):
    """A bottleneck that doubles the size. Its shortcut is unpooled to where the encoder's `guide` peaked."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        middle = nn.ConvTranspose2d(_inner(after), _inner(after), 3, stride=2, padding=1, output_padding=1, bias=False)
        self.branch = _branch(before, after, middle, DROPOUT)
        self.shortcut = nn.Sequential(nn.Conv2d(before, after, 1, bias=False), nn.BatchNorm2d(after))
        self.activation = nn.PReLU(after)

    def forward(self, features: Tensor, guide: Tensor) -> Tensor:
        return self.activation(self.branch(features) + unpooled(self.shortcut(features), guide))


def _context(channels: int) -> nn.Sequential:
    """The eight bottlenecks that stages 2 and 3 each have."""
    blocks = []
    for near, far in ((2, 4), (8, 16)):
        blocks += [Bottleneck(channels), Bottleneck(channels, dilation=near)]
        blocks += [Bottleneck(channels, asymmetric=True), Bottleneck(channels, dilation=far)]
    return nn.Sequential(*blocks)


class ENetEncoder(nn.Module):
    """The initial block and stages 1 to 3. Returns maps at strides 2, 4 and 8."""

    def __init__(self, fine: int, middle: int, coarse: int) -> None:
        super().__init__()
        self.initial = nn.Conv2d(3, fine - 3, 3, stride=2, padding=1, bias=False)
        self.activation = nn.Sequential(nn.BatchNorm2d(fine), nn.PReLU(fine))
        self.early = nn.Sequential(
            Downsampling(fine, middle, EARLY_DROPOUT), *(Bottleneck(middle, EARLY_DROPOUT) for _ in range(4))
        )
        self.late = nn.Sequential(Downsampling(middle, coarse, DROPOUT), _context(coarse), _context(coarse))

    def forward(self, images: Tensor) -> list[Tensor]:
        fine = self.activation(torch.cat([self.initial(images), functional.max_pool2d(images, 2)], dim=1))
        middle = self.early(fine)
        return [fine, middle, self.late(middle)]


class ENet(nn.Module):
    """The encoder, stages 4 and 5, and a transposed convolution as the head.

    The paper leaves two sizes open. Here a bottleneck is a quarter as deep inside as its output, and the
    head's kernel is 2x2.

    Args:
        pretrained: Must be false.
        width: Scales all channels.
    """

    def __init__(self, classes: int, pretrained: bool, width: float = 1.0) -> None:
        super().__init__()
        refuse_pretrained(pretrained, "ENet")
        fine, middle, coarse = (narrowed(channels, width) for channels in LEVELS)
        self.encoder = ENetEncoder(fine, middle, coarse)
        self.upsamplings = nn.ModuleList([Upsampling(coarse, middle), Upsampling(middle, fine)])
        self.refinements = nn.ModuleList([nn.Sequential(Bottleneck(middle), Bottleneck(middle)), Bottleneck(fine)])
        self.head = nn.ConvTranspose2d(fine, classes, 2, stride=2)

    def forward(self, images: Tensor) -> Tensor:
        """Normalised images `[B, 3, H, W]` of any size to logits `[B, classes, H, W]`."""
        features, *guides = reversed(self.encoder(padded(images, STRIDE)))
        for upsample, refine, guide in zip(self.upsamplings, self.refinements, guides, strict=True):
            features = refine(upsample(features, guide))
        return self.head(features)[..., : images.shape[-2], : images.shape[-1]]
