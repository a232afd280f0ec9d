"""Whether two different photos show one foot.

Pretrained features alone cannot say: they lay any sole neatly on any other. What strangers lack is many
small marks (creases, freckles, the rim of a callus) in the same arrangement, so those are counted.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from dfu_lab.audit.sketch import Sketch
from dfu_lab.registration.features import DenseFeatures
from dfu_lab.registration.keypoints import MIRRORED
from dfu_lab.registration.matching import fit_affine, mutual_matches, stretch, unit

EVIDENCE = 12  # What joins a photo to another photo or to a group.
EVIDENCE_PER_DOUBLING = 3
LIKENESS = 0.65
SPREAD = 0.6  # In patches: matches must cover an area, not a strip.
PRINT_COSINE = 0.97
PRINT_CONTRAST = 0.08


@dataclass(frozen=True, slots=True)
class Foot:
    """The part of a photo that shows a foot. Positions are (x, y) in patches of the dense grid.

    Attributes:
        marks: `[N, 2]`, keypoints.
        frames: complex `[N]`, each keypoint's size and direction.
        descriptors: Unit vectors `[N, 128]`, not mirrored: a left foot must not match a right one.
        centres, patches: `[M, 2]` and unit vectors `[M, D]`, the dense features.
        grey, patch_size: The sketch's picture, and the (width, height) of a patch in its pixels.
    """

    marks: np.ndarray
    frames: np.ndarray
    descriptors: np.ndarray
    centres: np.ndarray
    patches: np.ndarray
    grey: np.ndarray
    patch_size: np.ndarray

    @classmethod
    def of(cls, sketch: Sketch, dense: DenseFeatures) -> "Foot":
        found = sketch.keypoints
        patch_size = np.divide(sketch.grey.shape, dense.foot.shape, dtype=np.float32)[::-1]
        marks = found.points / patch_size
        on_foot = dense.foot[marks[:, 1].astype(int), marks[:, 0].astype(int)]
        frames = found.sizes / patch_size.mean() * np.exp(1j * np.radians(found.angles))
        descriptors = found.descriptors[on_foot]
        descriptors = unit(np.where(found.flipped[on_foot, None], descriptors[:, MIRRORED], descriptors))
        centres, patches = dense.foot_points(), unit(dense.patches[dense.foot])
        return cls(marks[on_foot], frames[on_foot], descriptors, centres, patches, sketch.grey, patch_size)


def _complex(points: np.ndarray) -> np.ndarray:
    return (points[:, 0] + 1j * points[:, 1]).astype(np.complex64)


def _differences(values: np.ndarray) -> np.ndarray:
    return values - values[:, None]


def _consensus(source: np.ndarray, target: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """The most matches that one match's own turn and zoom explain (Philbin et al. 2007), as a mask."""
    expected, actual = _differences(_complex(source)) * turns[:, None], _differences(_complex(target))
    agree = (abs(expected - actual) < 0.3 + 0.25 * abs(actual)) & (abs(turns / turns[:, None] - 1) < 0.5)
    return agree[agree.sum(1).argmax()]


def _contrast(foot: Foot, marks: np.ndarray) -> np.ndarray:
    """The strength of fine detail around each mark, as a share of the brightness there."""
    grey, patch = foot.grey.astype(np.float32), foot.patch_size.mean()
    near, far = ((round(width * patch) + 1,) * 2 for width in (1.4, 3.4))
    energy = cv2.blur((grey - cv2.GaussianBlur(grey, (0, 0), patch / 10)) ** 2, near)
    x, y = (marks * foot.patch_size).astype(int).T
    return np.sqrt(abs(energy[y, x])) / (cv2.blur(grey, far)[y, x] + 20)


def _skin_matches(first: Foot, second: Foot) -> tuple[np.ndarray, np.ndarray]:
    """Matching marks, as indices into each foot, less those near print that both photos carry.

    A camera's stamp keeps its place in the frame, which a foot never does. The print on a ruler or a label
    is bolder than skin and matches better than skin does.
    """
    similarity = first.descriptors @ second.descriptors.T
    rows, columns = mutual_matches(similarity)
    source, target = first.marks[rows], second.marks[columns]
    printed = similarity[rows, columns] > PRINT_COSINE
    for foot, marks in (first, source), (second, target):
        if printed.any():
            printed &= _contrast(foot, marks) > PRINT_CONTRAST
    printed |= abs(_complex(source - target)) < 0.1
    clear = (abs(_complex(source)[:, None] - _complex(source[printed])) > 1.5).all(1)
    return rows[clear], columns[clear]


def _likeness(first: Foot, second: Foot, matrix: np.ndarray) -> float:
    """The mean cosine between patches that `matrix` lays on each other."""
    moved = _complex(first.centres @ matrix[:, :2].T + matrix[:, 2])
    near = abs(moved[:, None] - _complex(second.centres)) < 1.2
    if not near.any():
        return 0
    return float(np.where(near, first.patches @ second.patches.T, -1).max(1)[near.any(1)].mean())


def evidence(first: Foot, second: Foot) -> int:
    """How many places have matching marks in one arrangement, at any turn and distance of the camera.

    A patch counts once if its marks fit one affine map closely, and once if they stray from that map just
    as their neighbours do, as on a curved foot. It is 0 unless the two feet also look alike under that map.
    """
    rows, columns = _skin_matches(first, second)
    if len(rows) < 5:
        return 0
    source, target = first.marks[rows], second.marks[columns]
    turns = second.frames[columns] / first.frames[rows]
    agreeing = _consensus(source, target, turns)
    fit = fit_affine(source[agreeing], target[agreeing], tolerance=0.6)
    if fit is None or stretch(matrix := fit[0]) > 1.5:
        return 0
    turn = complex(matrix[0, 0] + matrix[1, 1], matrix[1, 0] - matrix[0, 1]) / 2
    errors = _complex(source @ matrix[:, :2].T + matrix[:, 2] - target)
    fits = (abs(errors) < 1.5) & (abs(turns - turn) < 0.5 * abs(turn))
    source, target, errors = source[fits], target[fits], errors[fits]
    if len(source) < 5 or np.linalg.eigvalsh(np.cov(source.T))[0] < SPREAD**2:
        return 0
    if _likeness(first, second, matrix) < LIKENESS:
        return 0

    apart = abs(_differences(_complex(source)))
    together = (apart > 0.3) & (apart < 4) & (abs(_differences(errors)) < 0.1 + 0.06 * apart)
    return sum(
        min(len(np.unique(_complex(np.floor(side[counted])))) for side in (source, target))
        for counted in (abs(errors) < 0.5, together.sum(1) >= 2)
    )


def trusted(
    count: int, copies: Iterable[tuple[int, int]], links: Iterable[tuple[int, int, int]]
) -> Iterator[tuple[int, int, int]]:
    """The `links` (first, second, evidence) to believe, strongest first.

    Two large groups have many chances of one lucky match, and joining them wrongly costs most. So the
    evidence needed grows with the number of different exposures in the smaller group.
    """
    groups = DisjointSet(range(count))
    for first, second in copies:
        groups.merge(first, second)
    exposures = dict.fromkeys((groups[index] for index in range(count)), 1)
    for first, second, amount in sorted(links, key=lambda link: (-link[2], link)):
        sizes = exposures[groups[first]], exposures[groups[second]]
        joined = groups.connected(first, second)
        if amount >= EVIDENCE + (0 if joined else EVIDENCE_PER_DOUBLING * np.log2(min(sizes))):
            if groups.merge(first, second):
                exposures[groups[first]] = sum(sizes)
            yield first, second, amount
