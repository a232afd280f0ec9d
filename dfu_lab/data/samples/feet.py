"""The sole of one patient's foot, unlit, in its own frame: toes at the top."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from dfu_lab.data.samples import paint

SIZE = (320, 160)
HEEL = (82, 268)
# Control points (x, y) of the sole, from under the big toe, past the little toe and round the heel.
SOLE = np.array(
    [
        *[(24, 62), (52, 54), (88, 58), (120, 72), (143, 92), (146, 128), (135, 175), (125, 225), (126, 275)],
        *[(108, 312), (62, 314), (40, 282), (44, 236), (47, 190), (32, 146), (12, 112)],
    ]
)
# The tip's x and y, the radius, and how far right of the tip the toe joins the sole.
TOES = np.array([(42, 36, 21, 4), (76, 29, 13, -2), (99, 38, 12, -4), (119, 52, 11.5, -6), (134, 70, 11, -6)])
# Soles are paler than the rest of the skin, most of all in the darker tones.
TONES = np.array([(240, 200, 180), (226, 178, 148), (204, 152, 116), (172, 120, 88), (132, 88, 64)])


@dataclass(frozen=True)
class Foot:
    """What stays the same from visit to visit. Every map has the shape `SIZE`.

    Attributes:
        tone: The skin's plain colour.
        skin: The picture of the skin, with its creases, freckles and flushed patches.
        relief: Height towards the camera, in pixels.
        cover: 1 on the foot and 0 off it.
        depth: Pixels from the edge of the sole; 0 outside it.
        mirrored: Whether it is the other foot, which the camera shows by flipping this one.
    """

    tone: np.ndarray
    skin: np.ndarray
    relief: np.ndarray
    cover: np.ndarray
    depth: np.ndarray
    mirrored: bool


def draw_foot(random: Generator) -> Foot:
    sole = paint.polygon(SIZE, _rounded(SOLE + random.uniform(-4, 4, SOLE.shape)))
    depth = cv2.distanceTransform((sole > 0.5).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    toes = TOES + random.uniform(-1, 1, TOES.shape) * (1, 3, 0.7, 1)
    toe_relief = np.max([_toe(*toe) for toe in toes], axis=0)
    pads = paint.bump(SIZE, HEEL, 36, 42) + paint.bump(SIZE, (48, 100), 30, 30)
    pads += 0.8 * paint.bump(SIZE, (112, 116), 34, 34)
    arch = paint.bump(SIZE, (50, 190), 34, 46)
    sole_relief = np.sqrt(1 - paint.ramp(depth, 30, 0) ** 2) * (19 + 7 * pads - 12 * arch)
    relief = paint.blur(np.maximum(sole_relief, toe_relief), 1.3)
    cover = paint.blur(np.maximum(sole, paint.ramp(toe_relief, 0, 3)), 0.6)

    position = random.uniform(0, len(TONES) - 1)
    tone = paint.rgb(*(np.interp(position, range(len(TONES)), channel) for channel in TONES.T))
    pressed = pads + sum(paint.bump(SIZE, (x, y), radius, radius) for x, y, radius, _ in toes)
    skin = _skin(random, tone, pressed, arch)
    return Foot(tone, skin, relief, cover, depth, mirrored=bool(random.integers(2)))


def _rounded(points: np.ndarray) -> np.ndarray:
    """A smooth closed curve, by cutting the polygon's corners again and again."""
    for _ in range(4):
        following = np.roll(points, -1, axis=0)
        points = np.stack([3 * points + following, points + 3 * following], axis=1).reshape(-1, 2) / 4
    return points


def _toe(tip_x: float, tip_y: float, radius: float, lean: float) -> np.ndarray:
    """The relief of a toe: a round pad on a narrower neck."""
    x, y = paint.offsets(SIZE, (tip_x, tip_y))
    x = x - np.float32(lean / 40) * y
    pad = np.float32(radius**2) - x**2 - (y / 1.25) ** 2
    neck = np.float32((0.85 * radius) ** 2) - x**2 - (y - np.clip(y, 0, 46)) ** 2
    return np.sqrt(np.maximum(np.maximum(pad, 0.6 * neck), 0))


def _skin(random: Generator, tone: np.ndarray, pressed: np.ndarray, arch: np.ndarray) -> np.ndarray:
    rosy = paint.ramp(pressed + 0.18 * paint.noise(random, SIZE, 12), 0, 1.5)
    skin = paint.blend(paint.filled(SIZE, tone), tone * (1.02, 0.8, 0.8), rosy)
    for _ in range(random.integers(1, 3)):
        centre = random.uniform((40, 60), (120, 290))
        flush = paint.bump(SIZE, centre, *random.uniform(12, 30, 2)) * random.uniform(0.3, 0.8)
        skin = paint.blend(skin, paint.flesh_colour(random), flush)

    marks = np.zeros(SIZE, np.uint8)
    for _ in range(22):
        steps = random.normal((9, random.uniform(-2, 3)), 1.2, (random.integers(3, 8), 2))
        crease = random.uniform((15, 120), (90, 250)) + steps.cumsum(axis=0)
        cv2.polylines(marks, [crease.astype(np.int32)], False, (random.uniform(10, 32),), 1, cv2.LINE_AA)
    for x, y in random.integers((0, 0), SIZE[::-1], (24, 2)).tolist():
        cv2.circle(marks, (x, y), 1, (random.uniform(20, 80),), -1, cv2.LINE_AA)
    texture = 0.014 * paint.noise(random, SIZE, 1.5, stretch=2.5) + 0.014 * paint.noise(random, SIZE, 7)
    return paint.shaded(skin, 1 + 0.05 * arch + texture - paint.blur(marks.astype(np.float32) / 255, 0.6))
