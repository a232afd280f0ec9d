"""Pairs of photos, and the groups that they form."""

from collections.abc import Iterable
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

COPY_KINDS = ("identical", "near_copy", "crop")
KINDS = (*COPY_KINDS, "same_foot")


@dataclass(frozen=True, slots=True)
class Pair:
    """Two photos by their place in a list, `first < second`.

    Attributes:
        kind: One of `KINDS`, or the name of the measure that matched them.
        score: From 0 to 1 for `KINDS`, higher when surer; otherwise the measure's value.
    """

    first: int
    second: int
    kind: str
    score: float


@dataclass(frozen=True, slots=True)
class Audit:
    """The pairs found, in order of their indices, and a message for each photo that could not be read."""

    pairs: list[Pair]
    unreadable: list[str]


def connected_groups(count: int, pairs: Iterable[Pair]) -> list[int]:
    """A group number for each of `count` photos, from 0 in order of appearance. No pair spans two groups."""
    groups = DisjointSet(range(count))
    for pair in pairs:
        groups.merge(pair.first, pair.second)
    numbers: dict[int, int] = {}
    return [numbers.setdefault(groups[index], len(numbers)) for index in range(count)]
