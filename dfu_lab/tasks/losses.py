"""What training minimises."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from dfu_lab.data.labels import IGNORED


@dataclass(frozen=True)
class SegmentationLoss:
    """Cross-entropy, plus soft Dice. Dice alone would not penalise false alarms in a batch with no ulcer.

    Attributes:
        ulcer_weight: The weight in the cross-entropy of every class but background, whose weight is 1.
        batch_dice: The weight of each class's Dice over the batch's pooled pixels.
        image_dice: The weight of each sample's own Dice, which makes small ulcers count as much as large.
    """

    ulcer_weight: NonNegativeFloat = 1
    batch_dice: NonNegativeFloat = 0
    image_dice: NonNegativeFloat = 0

    def __call__(self, logits: Tensor, target: Tensor) -> Tensor:
        """`logits` are `[B, C, H, W]`. `target` is `[B, H, W]` of classes; `IGNORED` pixels add nothing."""
        logs = logits.float().contiguous().log_softmax(1)
        truth = (target[:, None] == torch.arange(logits.shape[1], device=target.device)[:, None, None]).float()
        surprise = -(logs * truth).sum((0, 2, 3)) / target.numel()
        loss = surprise[0] + self.ulcer_weight * surprise[1:].sum()
        if self.batch_dice or self.image_dice:
            found, truth = logs[:, 1:].exp() * (target != IGNORED)[:, None], truth[:, 1:]
            shared, total = 2 * (found * truth).sum((2, 3)), (found + truth).sum((2, 3))
            loss = loss + self.batch_dice * (1 - (shared.sum(0) + 1) / (total.sum(0) + 1)).mean()
            loss = loss + self.image_dice * (1 - (shared + 10) / (total + 10)).mean()
        return loss
