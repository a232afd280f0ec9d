"""From descriptors to matches, and from matches to a transform."""

import cv2
import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """float32 vectors of length 1 along the last axis. Zero vectors stay zero."""
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def mutual_matches(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of an `[N, M]` similarity matrix that are each other's best."""
    if not similarity.size:
        return np.empty(0, int), np.empty(0, int)
    columns = similarity.argmax(1)
    rows = np.flatnonzero(similarity[np.arange(len(columns)), columns] >= similarity.max(0)[columns])
    columns, first = np.unique(columns[rows], return_index=True)
    return rows[first], columns


def fit_affine(source: np.ndarray, target: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The affine map that most matches agree on, by RANSAC. The same matches give the same map.

    Args:
        source, target: Matched points `[N, 2]`, as (x, y).
        tolerance: How far from its target a point may land, in the target's units.

    Returns:
        The `[2, 3]` matrix and which matches fit it, or None if there is no invertible map.
    """
    if len(source) < 4:
        return None
    matrix, fits = cv2.estimateAffine2D(
        source.astype(np.float32), target.astype(np.float32), ransacReprojThreshold=tolerance, maxIters=1000
    )
    if matrix is None or not np.isfinite(matrix).all() or abs(np.linalg.det(matrix[:, :2])) < 1e-4:
        return None
    return matrix, fits.ravel().astype(bool)


def stretch(matrix: np.ndarray) -> float:
    """How much more an affine map scales one direction than another: 1 if it keeps shapes."""
    return float(np.linalg.cond(matrix[:, :2]))
