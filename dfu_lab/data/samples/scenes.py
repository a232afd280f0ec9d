"""A foot as it is on the day of a visit: its wounds and stains, before any camera or light."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from dfu_lab.data.samples import paint
from dfu_lab.data.samples.feet import SIZE, Foot

SMALLEST, LARGEST = 8.5, 34.0  # Radii in the foot's pixels: about 0.3% and 6% of a photo.
RIM = 5.0
LOBES = np.arange(2, 6)


@dataclass(frozen=True)
class Wound:
    """An ulcer, in the foot's frame.

    Attributes:
        radius: In pixels, before the lobes distort the circle.
        lobes: Strength and phase `[2, len(LOBES)]` of the outline's waves.
        seed: Fixes its colours and texture, so that it is recognisable at the next visit.
    """

    centre: tuple[int, int]
    radius: float
    lobes: np.ndarray
    seed: int


@dataclass(frozen=True)
class Scene:
    """What the camera is shown, in the foot's frame.

    Attributes:
        surface: The foot's unlit picture.
        covers: The cover of each class of wound, by class index. Later ones lie on earlier ones.
        skin: The class of all other skin.
        centre: The point (x, y) that the camera aims at.
        zoom: 1 fits the whole foot in the photo.
    """

    foot: Foot
    surface: np.ndarray
    covers: dict[int, np.ndarray]
    skin: int = 0
    centre: tuple[int, int] = (SIZE[1] // 2, SIZE[0] // 2)
    zoom: float = 1


def place_wounds(
    random: Generator, foot: Foot, count: int, radii: tuple[float, float] = (1.4 * SMALLEST, LARGEST)
) -> list[Wound]:
    """Up to `count` wounds at their largest, on the sole and clear of each other. `radii` bounds their size."""
    room = foot.depth.copy()
    wounds: list[Wound] = []
    for _ in range(count):
        largest = radii[1] / 2 if wounds else radii[1]
        radius = float(np.exp(random.uniform(np.log(radii[0]), np.log(largest))))
        places = np.flatnonzero(room > 1.2 * radius + RIM)
        if not len(places):
            break
        y, x = divmod(int(random.choice(places)), SIZE[1])
        lobes = random.uniform(0, [[0.36], [2 * np.pi]], (2, len(LOBES)))
        lobes[0] /= LOBES**1.25
        wounds.append(Wound((x, y), radius, lobes, seed=int(random.integers(2**32))))
        room = np.minimum(room, np.hypot(*paint.offsets(SIZE, (x, y))) - 1.4 * radius - RIM)
    return wounds


def draw_scene(random: Generator, foot: Foot, wounds: list[Wound]) -> Scene:
    surface = foot.skin.copy()
    for _ in range(random.choice(3, p=(0.25, 0.5, 0.25))):
        surface = _stained(random, surface)
    ulcer = np.zeros(SIZE, np.float32)
    for wound in wounds:
        _draw_wound(wound, foot.tone, surface, ulcer)
    return Scene(foot, surface, {1: ulcer})


def beyond_edge(wound: Wound, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Pixels outside the wound's outline, negative within it, at offsets `x` and `y` from its centre."""
    angle = np.arctan2(y, x)
    waves = sum(
        strength * np.cos(lobe * angle + phase)
        for lobe, strength, phase in zip(LOBES.tolist(), *wound.lobes.tolist(), strict=True)
    )
    return np.hypot(x, y) - wound.radius * (1 + waves)


def _stained(random: Generator, surface: np.ndarray) -> np.ndarray:
    """Add a smear of blood or antiseptic: an ulcer's colour, but smooth and without a rim."""
    smear = paint.bump(SIZE, random.uniform((45, 70), (115, 290)), *random.uniform(8, 24, 2))
    smear *= 1 + 0.25 * paint.noise(random, SIZE, 11)
    colour = paint.flesh_colour(random) if random.random() < 0.75 else paint.slough_colour(random) * 0.9
    return paint.blend(surface, colour, random.uniform(0.75, 0.95) * paint.ramp(smear, 0.1, 0.7))


def _draw_wound(wound: Wound, tone: np.ndarray, surface: np.ndarray, ulcer: np.ndarray) -> None:
    """Paint a grainy bed, a dark edge and a pale rim of callus, in place."""
    random = np.random.default_rng(wound.seed)
    # The box does not follow the radius, so that the texture stays put as the wound changes.
    reach = int(1.4 * LARGEST + RIM)
    left, top = (max(0, value - reach) for value in wound.centre)
    box = np.s_[top : wound.centre[1] + reach, left : wound.centre[0] + reach]
    size = ulcer[box].shape
    x, y = paint.offsets(size, (wound.centre[0] - left, wound.centre[1] - top))
    outside = beyond_edge(wound, x, y) + 0.4 * paint.noise(random, size, 4)

    inflamed = 0.3 * paint.ramp(outside, 2.5 * RIM, 0) * paint.ramp(np.hypot(x, y), reach, reach - RIM)
    skin = paint.blend(surface[box], paint.flesh_colour(random), inflamed)
    callus = paint.ramp(outside + 0.8 * paint.noise(random, size, 6), RIM + 1, 1.5)
    skin = paint.blend(skin, 0.45 * tone + 0.55 * paint.rgb(244, 226, 190), random.uniform(0.7, 0.95) * callus)

    bed = paint.filled(size, paint.flesh_colour(random))
    slough = paint.ramp(paint.noise(random, size, 8) + random.uniform(-1.2, 0.3), 0, 1)
    bed = paint.blend(bed, paint.slough_colour(random), 0.85 * slough)
    grain = paint.noise(random, size, 2.4)
    bed = paint.shaded(bed, (1 + 0.15 * grain) * (1 - 0.45 * paint.ramp(outside, -3.5, 0)))
    bed = paint.blend(bed, paint.rgb(255, 236, 228), 0.7 * paint.ramp(grain, 1.4, 2.2))

    cover = paint.ramp(outside, 0.6, -0.6)
    surface[box] = paint.blend(skin, bed, cover)
    ulcer[box] = np.maximum(ulcer[box], cover)
