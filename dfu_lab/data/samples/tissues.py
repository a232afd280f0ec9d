"""A foot whose wounds are made of distinct tissues, in the classes of Toledo et al. (2022)."""

import numpy as np
from numpy.random import Generator

from dfu_lab.data.samples import paint
from dfu_lab.data.samples.feet import SIZE, Foot
from dfu_lab.data.samples.scenes import Scene, Wound, beyond_edge

# Each class in order, with its colour in masks.
COLOURS = {
    "background": (0, 0, 0),
    "epithelialisation": (240, 130, 220),
    "healthy_skin": (60, 180, 110),
    "granulation": (230, 40, 40),
    "slough": (255, 215, 40),
    "necrosis": (80, 70, 200),
    "tendon": (120, 225, 245),
}
EPITHELIUM, SKIN, GRANULATION, SLOUGH, NECROSIS, TENDON = range(1, len(COLOURS))
RADII = (28.0, 36.0)  # Of a wound at its largest, in the foot's pixels.
RIM = 10.0
ZOOM = 1.7


def draw_tissue_scene(foot: Foot, wound: Wound, scale: float, tendon: bool) -> Scene:
    """A close-up of `wound`. As `scale` falls from 1, dead tissue recedes; at 0 only new skin is left."""
    random = np.random.default_rng(wound.seed)
    x, y = paint.offsets(SIZE, wound.centre)
    outside = beyond_edge(wound, x, y) + 0.4 * paint.noise(random, SIZE, 4)
    bed = paint.ramp(outside, 0.6, -0.6) * float(scale > 0)
    heading = random.uniform(0, 2 * np.pi)

    def side(turn: float) -> np.ndarray:
        return float(np.cos(heading + turn)) * x + float(np.sin(heading + turn)) * y

    def patch(turn: float, start: float) -> np.ndarray:
        """The bed from `start` radii past its centre, in the direction `turn`."""
        beyond = side(turn) + 4 * paint.noise(random, SIZE, 16) - (start + 0.6 * (1 - scale)) * wound.radius
        return bed * paint.ramp(beyond, -0.6, 0.6)

    covers = {
        EPITHELIUM: foot.cover * paint.ramp(outside + paint.noise(random, SIZE, 12), RIM + 1, RIM - 1),
        GRANULATION: bed,
        SLOUGH: patch(0, random.uniform(-0.25, 0.3)),
        NECROSIS: patch(random.uniform(1.6, 3.1), random.uniform(0, 0.45)) * float(random.random() < 0.75),
    }
    if tendon:
        covers[TENDON] = bed * paint.ramp(np.abs(side(1)) - 0.27 * wound.radius, 0.6, -0.6)

    looks = _looks(random, foot.tone, fibres=np.sin(1.8 * side(1)))
    surface = foot.skin
    for tissue, cover in covers.items():
        surface = paint.blend(surface, looks[tissue], cover)
    surface = paint.shaded(surface, 1 - 0.3 * bed * paint.ramp(outside, -3, 0))
    return Scene(foot, surface, covers, skin=SKIN, centre=wound.centre, zoom=ZOOM)


def _looks(random: Generator, tone: np.ndarray, fibres: np.ndarray) -> dict[int, np.ndarray]:
    """A picture of each tissue that fills the foot's frame."""
    looks = {
        EPITHELIUM: (0.2 * tone + 0.8 * paint.rgb(238, 165, 190), 0.02 * paint.noise(random, SIZE, 5)),
        GRANULATION: (paint.flesh_colour(random), 0.15 * paint.noise(random, SIZE, 2.4)),
        SLOUGH: (paint.slough_colour(random) * (1, 1.1, 0.85), 0.07 * paint.noise(random, SIZE, 2, stretch=3)),
        NECROSIS: (paint.rgb(50, 36, 30) * random.uniform(0.7, 1.2), 0.2 * paint.noise(random, SIZE, 5)),
        TENDON: (paint.rgb(236, 234, 222), 0.06 * fibres),
    }
    return {tissue: paint.shaded(paint.filled(SIZE, colour), 1 + grain) for tissue, (colour, grain) in looks.items()}
