"""Scores with 95% intervals, by resampling whole groups: one patient's photos are not independent."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

RESAMPLES = 2000

Ratio = tuple[np.ndarray, np.ndarray]
"""Each case's numerator and denominator, `[N]`. The score is the ratio of their sums; a mean has denominators of 1.

With `[N, classes]` it is the mean of the classes' ratios, over those that have anything to count.
"""


class Score(TypedDict):
    """`low` and `high` are None where fewer than two groups bear on the score."""

    value: float
    low: float | None
    high: float | None


def values(ratios: Mapping[str, Ratio]) -> dict[str, float]:
    """Every score that the cases define. One with nothing to count is left out."""
    return {
        name: float(_scores(np.ones((1, len(top))), top, bottom)[0])
        for name, (top, bottom) in ratios.items()
        if bottom.any()
    }


def with_intervals(ratios: Mapping[str, Ratio], groups: Sequence[str]) -> dict[str, Score]:
    """`values`, each with its percentile bootstrap interval. The same cases always give the same interval."""
    names, member = np.unique(groups, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    weights = draws.astype(float)
    result: dict[str, Score] = {}
    for name, value in values(ratios).items():
        top, bottom = (_by_group(side, member, len(names)) for side in ratios[name])
        result[name] = {"value": value, "low": None, "high": None}
        if np.count_nonzero(bottom.any(axis=1)) > 1:
            low, high = np.percentile(_scores(weights, top, bottom), [2.5, 97.5])
            result[name] = {"value": value, "low": min(float(low), value), "high": max(float(high), value)}
    return result


def _by_group(side: np.ndarray, member: np.ndarray, groups: int) -> np.ndarray:
    return np.column_stack([np.bincount(member, column, groups) for column in side.reshape(len(side), -1).T])


def _scores(weights: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The score under each row of weights that defines one."""
    top, bottom = (weights @ side.reshape(len(side), -1) for side in (top, bottom))
    counted = np.count_nonzero(bottom, axis=1)
    return (top / np.where(bottom > 0, bottom, 1)).sum(axis=1)[counted > 0] / counted[counted > 0]
