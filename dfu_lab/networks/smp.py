"""Any architecture of segmentation-models-pytorch, on any timm encoder."""

import segmentation_models_pytorch as smp
from torch import Tensor, nn

from dfu_lab.errors import UserError, suggestion
from dfu_lab.networks.padding import padded
from dfu_lab.networks.pretrained import fetching


class Smp(nn.Module):
    """Takes photos of any size, which smp's networks do not.

    Args:
        architecture: Such as `Unet`, `FPN`, `DeepLabV3Plus` or `Segformer`.
        encoder: A timm model's name.
        options: Further arguments of the architecture, such as `decoder_channels`.
    """

    def __init__(
        self,
        classes: int,
        pretrained: bool,
        architecture: str,
        encoder: str,
        options: dict[str, bool | int | float | list[int]],
    ) -> None:
        super().__init__()
        if architecture.lower() not in smp.MODEL_ARCHITECTURES_MAPPING:
            known = smp.MODEL_ARCHITECTURES_MAPPING
            raise UserError(f"network.architecture: no '{architecture}'. {suggestion(architecture.lower(), known)}")
        try:
            with fetching(encoder) as sizing:
                # Only None stops a download: smp takes False to mean ImageNet too.
                weights = pretrained or None
                self.model = smp.create_model(architecture, f"tu-{encoder}", weights, 3, classes, **sizing, **options)
        except (ValueError, TypeError) as error:
            raise UserError(f"network: smp cannot build {architecture} on '{encoder}': {error}") from error
        stride = self.encoder.output_stride
        self.multiple = 2 * stride if architecture.lower() == "dpt" else 32
        # PAN pools its coarsest level three times more.
        self.smallest = 8 * stride if architecture.lower() == "pan" else 64

    @property
    def encoder(self) -> smp.encoders.TimmUniversalEncoder:
        return self.model.encoder

    @property
    def head(self) -> nn.Module:
        return self.model.segmentation_head

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        images = nn.functional.pad(images, (0, max(0, self.smallest - width), 0, max(0, self.smallest - height)))
        return self.model(padded(images, self.multiple))[..., :height, :width]
