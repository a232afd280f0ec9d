"""Ulcer masks against their references: pixel counts first, then every score from the counts."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dfu_lab.scoring.intervals import Ratio

# The share of the photo that its ulcers cover, from just over the first figure up to the second.
ULCER_SIZES = {"small": (0, 0.005), "medium": (0.005, 0.02), "large": (0.02, 1)}

MEANINGS = {
    "image_dice": "Dice of each photo, averaged. Empty against empty scores 1.",
    "dataset_dice": "Dice over all pixels pooled.",
    "image_iou": "Ulcer IoU of each photo, averaged: the DFUC2022 paper's mIoU.",
    "dataset_iou": "Ulcer IoU over all pixels pooled.",
    "image_precision": "TP / (TP + FP), averaged over photos with a predicted ulcer.",
    "dataset_precision": "TP / (TP + FP), pooled.",
    "image_recall": "TP / (TP + FN), averaged over photos with an ulcer.",
    "dataset_recall": "TP / (TP + FN), pooled.",
    "image_fpe": "False positive error, FP / (TP + FP), averaged over photos with a predicted ulcer.",
    "dataset_fpe": "False positive error, pooled.",
    "image_fne": "False negative error, FN / (TP + FN), averaged over photos with an ulcer.",
    "dataset_fne": "False negative error, pooled.",
    "dataset_false_positive_rate": "FP / (FP + TN), pooled: FPE as the DFUC2022 paper prints it.",
    "pixel_accuracy": "Pixels right, pooled. Background dominates it.",
    "false_alarm_rate": "Ulcer-free photos with any predicted ulcer.",
    "image_dice_small": "Image Dice where ulcers cover up to 0.5% of the photo.",
    "image_dice_medium": "Image Dice where they cover 0.5% to 2%.",
    "image_dice_large": "Image Dice where they cover over 2%.",
}


class Counts(NamedTuple):
    """One photo's pixels: true and false positives, false and true negatives."""

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def dice(self) -> float:
        total = 2 * self.tp + self.fp + self.fn
        return 2 * self.tp / total if total else 1.0

    @property
    def iou(self) -> float:
        union = self.tp + self.fp + self.fn
        return self.tp / union if union else 1.0


def count_pixels(predicted: np.ndarray, reference: np.ndarray) -> Counts:
    """Compare two 0/1 masks of one size."""
    tp, positive, true = (int(np.count_nonzero(mask)) for mask in (predicted & reference, predicted, reference))
    return Counts(tp, positive - tp, true - tp, reference.size - positive - true + tp)


def count_ulcers(mask: np.ndarray) -> int:
    """The number of separate regions in a 0/1 mask. Pixels that touch at a corner are one region."""
    x, y, width, height = cv2.boundingRect(mask)
    return cv2.connectedComponents(mask[y : y + height, x : x + width])[0] - 1 if width else 0


def overlap_ratios(counts: Sequence[Counts]) -> dict[str, Ratio]:
    """Every score in `MEANINGS`, case by case."""
    tp, fp, fn, tn = np.array(counts, dtype=float).reshape(-1, 4).T
    dice, every = np.array([case.dice for case in counts]), np.ones(len(counts))
    ratios: dict[str, Ratio] = {
        "image_dice": (dice, every),
        "dataset_dice": (2 * tp, 2 * tp + fp + fn),
        "image_iou": (np.array([case.iou for case in counts]), every),
        "dataset_iou": (tp, tp + fp + fn),
    }
    rates = {"precision": (tp, tp + fp), "recall": (tp, tp + fn), "fpe": (fp, tp + fp), "fne": (fn, tp + fn)}
    for name, (top, bottom) in rates.items():
        ratios[f"image_{name}"] = (top / np.maximum(bottom, 1), bottom > 0)
        ratios[f"dataset_{name}"] = (top, bottom)
    pixels, ulcer_free = tp + fp + fn + tn, tp + fn == 0
    ratios["dataset_false_positive_rate"] = (fp, fp + tn)
    ratios["pixel_accuracy"] = (tp + tn, pixels)
    ratios["false_alarm_rate"] = (ulcer_free & (fp > 0), ulcer_free)
    for name, (low, high) in ULCER_SIZES.items():
        inside = (low < (tp + fn) / pixels) & ((tp + fn) / pixels <= high)
        ratios[f"image_dice_{name}"] = (dice * inside, inside)
    return ratios
