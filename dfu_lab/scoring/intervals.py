"""Scores with 95% intervals, by resampling whole groups: one patient's photos are not independent."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

RESAMPLES = 2000

Ratio = tuple[np.ndarray, np.ndarray]
"""Each case's numerator and denominator. The score is the ratio of their sums; a mean has denominators of 1."""


class Score(TypedDict):
    """`low` and `high` are None where fewer than two groups bear on the score."""

    value: float
    low: float | None
    high: float | None


def values(ratios: Mapping[str, Ratio]) -> dict[str, float]:
    """Every score that the cases define. One with nothing to count is left out."""
    return {name: float(top.sum() / bottom.sum()) for name, (top, bottom) in ratios.items() if bottom.any()}


def with_intervals(ratios: Mapping[str, Ratio], groups: Sequence[str]) -> dict[str, Score]:
    """`values`, each with its percentile bootstrap interval. The same cases always give the same interval."""
    names, member = np.unique(groups, return_inverse=True)
    scores = values(ratios)
    sums = np.array([[np.bincount(member, side, len(names)) for side in ratios[name]] for name in scores])
    rng = np.random.default_rng(0)
    draws = (np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names)) for _ in range(RESAMPLES))
    resampled = np.stack([sums @ draw.astype(float) for draw in draws], axis=-1)
    result: dict[str, Score] = {}
    for (name, value), (_, weights), (top, bottom) in zip(scores.items(), sums, resampled, strict=True):
        result[name] = {"value": value, "low": None, "high": None}
        if np.count_nonzero(weights) > 1:
            low, high = np.percentile(top[bottom > 0] / bottom[bottom > 0], [2.5, 97.5])
            result[name] = {"value": value, "low": min(float(low), value), "high": max(float(high), value)}
    return result
