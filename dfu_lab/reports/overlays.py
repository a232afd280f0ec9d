"""Masks and heatmaps drawn on photos. Pictures are RGB uint8 `[H, W, 3]`; what is drawn is scaled to fit."""

import cv2
import numpy as np

from dfu_lab.data.labels import ULCER, LabelMap

PREDICTED, REFERENCE = (0, 229, 255), (255, 214, 0)  # Cyan and yellow differ from wounds, and for everyone.
UNLABELLED = (128, 128, 128)
THICK_FROM = 400  # Pixels of the longer side. On a smaller picture a thick line would hide a small ulcer.


def outlined(picture: np.ndarray, predicted: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Outlines only, so that the wound itself stays visible."""
    drawn, thickness = picture.copy(), 1 + (max(picture.shape) >= THICK_FROM)
    for mask, colour in (reference, REFERENCE), (predicted, PREDICTED):
        if mask is not None:
            scale = np.divide(picture.shape[1::-1], mask.shape[::-1])
            contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            scaled = [((contour + 0.5) * scale).astype(np.int32) for contour in contours]
            cv2.polylines(drawn, scaled, True, colour, thickness)
    return drawn


def overlay(picture: np.ndarray, mask: np.ndarray, labels: LabelMap) -> np.ndarray:
    """An ulcer's outline, or each tissue tinted in its own colour."""
    if labels == ULCER:
        return outlined(picture, mask)
    classes = cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    colours = np.array([*labels.colours, *[UNLABELLED] * (256 - len(labels.colours))], np.uint8)
    return np.where(
        classes[..., None] > 0, cv2.addWeighted(picture, 0.55, colours[classes.astype(np.uint8)], 0.45, 0), picture
    )


def compared(picture: np.ndarray, predicted: np.ndarray, reference: np.ndarray, labels: LabelMap) -> np.ndarray:
    """Both outlines of an ulcer on one photo; or the photo, its reference tissues and its predicted ones."""
    if labels == ULCER:
        return outlined(picture, predicted, reference)
    return np.hstack([picture, overlay(picture, reference, labels), overlay(picture, predicted, labels)])


def heat_overlay(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """`heat` is `[h, w]`, from 0 to 1."""
    levels = cv2.resize((heat * 255).astype(np.uint8), picture.shape[1::-1])
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    return cv2.addWeighted(picture, 0.5, colours, 0.5, 0)
