"""What training minimises."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class UlcerLoss:
    """Cross-entropy, plus soft Dice. Dice alone would not penalise false alarms in a batch with no ulcer.

    Attributes:
        ulcer_weight: An ulcer pixel's weight in the cross-entropy, against 1 for background.
        batch_dice: The weight of Dice over the batch's pooled pixels.
        image_dice: The weight of each sample's own Dice, which makes small ulcers count as much as large.
    """

    ulcer_weight: float = 1
    batch_dice: float = 0
    image_dice: float = 0

    def __call__(self, logits: Tensor, target: Tensor) -> Tensor:
        """`logits` are `[B, 2, H, W]`; `target` is `[B, H, W]` of 0 and 1."""
        evidence, truth = logits[:, 1].float() - logits[:, 0].float(), target.float()
        weights = None if self.ulcer_weight == 1 else 1 + (self.ulcer_weight - 1) * truth
        loss = F.binary_cross_entropy_with_logits(evidence, truth, weights)
        if self.batch_dice or self.image_dice:
            probability = evidence.sigmoid()
            shared, total = 2 * (probability * truth).sum((1, 2)), (probability + truth).sum((1, 2))
            loss = loss + self.batch_dice * (1 - (shared.sum() + 1) / (total.sum() + 1))
            loss = loss + self.image_dice * (1 - (shared + 10) / (total + 10)).mean()
        return loss
