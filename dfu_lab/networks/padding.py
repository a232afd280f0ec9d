"""Padding, which lets a network with a coarse stride take images of any size."""

from torch import Tensor
from torch.nn import functional


def padded(images: Tensor, multiple: int) -> Tensor:
    """`images` `[..., H, W]` with zeros below and to the right, so that `multiple` divides both sides.

    The caller crops its output with `[..., :H, :W]`. In normalised images, zero is the mean colour.
    """
    height, width = images.shape[-2:]
    return functional.pad(images, (0, -width % multiple, 0, -height % multiple))
