"""SIFT keypoints (Lowe 2004) whose descriptors are the same in a photo and in its mirror image."""

from dataclasses import dataclass

import cv2
import numpy as np

# Skin is smooth: at OpenCV's default of 0.04 a small wound has almost no keypoints.
CONTRAST = 0.008

# A descriptor is 4 x 4 cells of 8 directions. A mirror reverses its rows and negates its directions.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()
SIDEWAYS = np.tile(np.sin(np.arange(8) * np.pi / 4), 16)


@dataclass(frozen=True, slots=True)
class Keypoints:
    """Keypoints of one photo, strongest first.

    Attributes:
        points: float32 `[N, 2]`, as (x, y).
        sizes: float32 `[N]`, diameters in pixels.
        angles: float32 `[N]`, in degrees.
        descriptors: uint8 `[N, 128]`, RootSIFT of length about 512.
        flipped: bool `[N]`, whether the descriptor was mirrored into its standard form. Two matching
            keypoints differ in this when one photo is a mirror image.
    """

    points: np.ndarray
    sizes: np.ndarray
    angles: np.ndarray
    descriptors: np.ndarray
    flipped: np.ndarray


def find_keypoints(grey: np.ndarray, limit: int) -> Keypoints:
    """The `limit` strongest keypoints of a uint8 `[H, W]` picture. A blank one has none."""
    sift = cv2.SIFT.create(limit, contrastThreshold=CONTRAST, enable_precise_upscale=True)
    found, described = sift.detectAndCompute(grey, None)
    table = np.array([(*k.pt, k.size, k.angle, k.response) for k in found], np.float32).reshape(-1, 5)
    order = np.argsort(-table[:, 4], kind="stable")[:limit]
    table = table[order]
    counts = described[order] if found else np.empty((0, 128), np.float32)
    roots = np.sqrt(counts / np.maximum(counts.sum(1, keepdims=True), 1))
    flipped = roots @ SIDEWAYS < 0
    roots[flipped] = roots[flipped][:, MIRRORED]
    descriptors = np.minimum(roots * 512, 255).round().astype(np.uint8)
    return Keypoints(table[:, :2], table[:, 2], table[:, 3], descriptors, flipped)
