"""SegNet (Badrinarayanan et al., 2017)."""

from torch import Tensor, nn

from dfu_lab.networks.baselines import unpooled
from dfu_lab.networks.encoders import STRIDE, PlainEncoder, convolutions, refuse_pretrained
from dfu_lab.networks.padding import padded

DEPTHS = (2, 2, 3, 3, 3)  # VGG16's convolutions at each level.


class SegNet(nn.Module):
    """VGG16's 13 convolutions with batch norm, and their mirror image, whose last layer is the head.

    `Baseline`'s SegNet decoder, which must fit any encoder, is shallower, and its VGG16 has no batch norm.

    Args:
        pretrained: Must be false.
        width: Scales all channels.
    """

    def __init__(self, classes: int, pretrained: bool, width: float = 1.0) -> None:
        super().__init__()
        refuse_pretrained(pretrained, "SegNet")
        self.encoder = PlainEncoder(width, DEPTHS)
        levels = self.encoder.channels
        self.decoder = nn.ModuleList(
            convolutions(*[levels[level]] * DEPTHS[level], levels[level - 1]) for level in (4, 3, 2, 1)
        )
        self.decoder.append(convolutions(levels[0], levels[0]))
        self.head = nn.Conv2d(levels[0], classes, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        """Normalised images `[B, 3, H, W]` of any size to logits `[B, classes, H, W]`."""
        features, *guides = reversed(self.encoder(padded(images, STRIDE)))
        for block, guide in zip(self.decoder, guides, strict=True):
            features = block(unpooled(features, guide))
        return self.head(features)[..., : images.shape[-2], : images.shape[-1]]
