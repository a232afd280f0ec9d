"""Nearest neighbours among many vectors, without a matrix of all pairs."""

from collections.abc import Iterator, Sequence

import numpy as np

from dfu_lab.registration.matching import unit

ENTRIES = 1 << 22  # Similarities held at once.
CELL = 1500  # Vectors that are compared with each other exhaustively.
BRANCHES = 32


def best_columns(similarity: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` best columns and their values, both `[N, count]`. Overwrites `similarity`."""
    rows = np.arange(len(similarity))
    columns = np.empty((len(rows), count), np.int64)
    values = np.empty((len(rows), count), np.float32)
    for rank in range(count):
        columns[:, rank] = best = similarity.argmax(1)
        values[:, rank] = similarity[rows, best]
        similarity[rows, best] = -np.inf
    return columns, values


def nearest_pairs(
    vectors: np.ndarray, count: int, least: float, orders: Sequence[np.ndarray] = ()
) -> set[tuple[int, int]]:
    """Pairs `(i, j)`, `i < j`, in which one vector is among the other's `count` most similar. Exact.

    Args:
        vectors: Unit vectors `[N, D]`.
        least: The cosine below which a neighbour is dropped.
        orders: Other orders of the D entries to try as well; the best counts.
    """
    pairs: set[tuple[int, int]] = set()
    step = max(ENTRIES // len(vectors), 1)
    for start in range(0, len(vectors), step):
        queries = vectors[start : start + step]
        similarity = queries @ vectors.T
        for order in orders:
            np.maximum(similarity, queries[:, order] @ vectors.T, out=similarity)
        own = np.arange(len(queries))
        similarity[own, own + start] = -np.inf
        columns, values = best_columns(similarity, count)
        rows, ranks = np.nonzero(values >= least)
        found = zip((rows + start).tolist(), columns[rows, ranks].tolist(), strict=True)
        pairs.update((min(pair), max(pair)) for pair in found)
    return pairs


def cells(vectors: np.ndarray, members: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Split `members`, indices into `vectors`, into cells of similar vectors by a k-means tree."""
    if len(members) <= CELL:
        yield members
        return
    branches = min(BRANCHES, 2 * len(members) // CELL)
    sample = unit(vectors[random.choice(members, 100 * branches)])
    centres = sample[:branches]
    for _ in range(4):
        centres = unit(np.eye(branches, dtype=np.float32)[(sample @ centres.T).argmax(1)].T @ sample)
    chunks = np.array_split(members, len(members) * BRANCHES // ENTRIES + 1)
    branch = np.concatenate([(vectors[chunk] @ centres.T).argmax(1).astype(np.uint8) for chunk in chunks])
    if (branch == branch[0]).all():  # Equal vectors: any split is as good as another.
        branch = np.arange(len(members)) % branches
    for index in range(branches):
        yield from cells(vectors, members[branch == index], random)


def close_vectors(
    vectors: np.ndarray, owners: np.ndarray, count: int, least: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of indices `(vector, one of its nearest with another owner)`, in N log N time.

    A neighbour that falls into another cell is missed.

    Args:
        vectors: `[N, D]`, of any number type and about equal lengths.
        owners: `[N]`, the photo that each vector describes.
        count: Neighbours a vector.
        least: The cosine below which a neighbour is dropped.
    """
    for cell in cells(vectors, np.arange(len(vectors), dtype=np.int32), np.random.default_rng(0)):
        if len(cell) < 2:
            continue
        members = unit(vectors[cell])
        similarity = members @ members.T.copy()
        similarity[owners[cell, None] == owners[cell]] = -np.inf
        columns, values = best_columns(similarity, count)
        rows, ranks = np.nonzero(values >= least)
        yield cell[rows], cell[columns[rows, ranks]]
