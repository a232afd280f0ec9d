"""Masks and heatmaps drawn on photos. Pictures are RGB uint8 `[H, W, 3]`; what is drawn is scaled to fit."""

import cv2
import numpy as np

PREDICTED, REFERENCE = (0, 229, 255), (255, 214, 0)  # Cyan and yellow differ from wounds, and for everyone.


def outlined(picture: np.ndarray, predicted: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Outlines only, so that the wound itself stays visible."""
    drawn, thickness = picture.copy(), max(1, round(max(picture.shape) / 400))
    for mask, colour in (reference, REFERENCE), (predicted, PREDICTED):
        if mask is not None:
            scale = np.divide(picture.shape[1::-1], mask.shape[::-1])
            contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            scaled = [((contour + 0.5) * scale).astype(np.int32) for contour in contours]
            cv2.polylines(drawn, scaled, True, colour, thickness)
    return drawn


def heat_overlay(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """`heat` is `[h, w]`, from 0 to 1."""
    levels = cv2.resize((heat * 255).astype(np.uint8), picture.shape[1::-1])
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    return cv2.addWeighted(picture, 0.5, colours, 0.5, 0)
