"""Which pairs of photos might be copies or crops, found without comparing every pair."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from dfu_lab.audit.search import close_vectors, nearest_pairs
from dfu_lab.audit.sketch import THUMBNAIL, Sketch
from dfu_lab.registration.matching import unit

PARTNERS = 8  # Candidates a photo from each source. Larger families of copies join through their members.
LAYOUT_COSINE = 0.8
KEYPOINT_COSINE = 0.85
VOTES = 3
DIMENSIONS = 32
SEARCHED = 1000  # Keypoints a photo, the strongest.
SEARCHED_IN_ALL = 30_000_000  # Bounds memory: beyond 30,000 photos each brings fewer.


def orientations(square: np.ndarray) -> list[np.ndarray]:
    """The eight turns and mirror images of an array's first two axes, itself first."""
    return [np.rot90(side, turns) for side in (square, square[:, ::-1]) for turns in range(4)]


def similar_layouts(sketches: Iterable[Sketch]) -> set[tuple[int, int]]:
    """Pairs whose thumbnails agree in some orientation. Finds copies too smooth or small for keypoints."""
    orders = [view.ravel() for view in orientations(np.arange(THUMBNAIL**2).reshape(THUMBNAIL, THUMBNAIL))]
    thumbnails = np.stack([one.thumbnail.ravel() for one in sketches])
    return nearest_pairs(thumbnails, PARTNERS, LAYOUT_COSINE, orders[1:])


def _keypoint_table(sketches: Iterable[Sketch], count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keypoints' descriptors (int8 principal components), photos and poses (angle, log size, flipped)."""
    rest = iter(sketches)
    head = list(islice(rest, 100))
    sample = np.concatenate([np.zeros((1, 128), np.float32), *(one.keypoints.descriptors for one in head)])
    mean = sample.mean(0)
    axes = np.linalg.eigh((sample - mean).T @ (sample - mean))[1][:, -DIMENSIONS:]
    limit = min(SEARCHED, SEARCHED_IN_ALL // count)
    vectors, poses = [], []
    for one in chain(head, rest):
        found = one.keypoints
        vectors.append((unit((found.descriptors[:limit] - mean) @ axes) * 127).round().astype(np.int8))
        pose = np.stack([found.angles, np.log2(found.sizes), found.flipped], 1)
        poses.append(pose[:limit].astype(np.float16))
    owners = np.repeat(np.arange(count, dtype=np.int32), [len(pose) for pose in poses])
    return np.concatenate(vectors), owners, np.concatenate(poses)


def shared_keypoints(sketches: Iterable[Sketch], count: int) -> set[tuple[int, int]]:
    """Pairs with several alike keypoints that agree on one turn, zoom and mirroring (a Hough vote)."""
    vectors, owners, poses = _keypoint_table(sketches, count)
    ballots = [np.empty(0, np.int64)]
    for own, other in close_vectors(vectors, owners, 2, KEYPOINT_COSINE):
        mine, theirs = poses[own].astype(np.float32), poses[other].astype(np.float32)
        mirrored = mine[:, 2] != theirs[:, 2]
        turn = np.round((theirs[:, 0] - np.where(mirrored, -mine[:, 0], mine[:, 0])) / 30) % 12
        zoom = np.round((theirs[:, 1] - mine[:, 1]) * 1.5).clip(-7, 7) + 7
        pose = (mirrored * 256 + turn * 16 + zoom).astype(np.int64)
        ballots.append((owners[own].astype(np.int64) * count + owners[other]) * 512 + pose)
    choices, votes = np.unique(np.concatenate(ballots), return_counts=True)
    choices, votes = choices[votes >= VOTES], votes[votes >= VOTES]

    pairs: set[tuple[int, int]] = set()
    taken: Counter[int] = Counter()
    for pair in dict.fromkeys((choices[np.argsort(-votes, kind="stable")] // 512).tolist()):
        voter, chosen = divmod(pair, count)
        taken[voter] += 1
        if taken[voter] <= PARTNERS:
            pairs.add((min(voter, chosen), max(voter, chosen)))
    return pairs
