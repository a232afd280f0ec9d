"""A patient's course: one foot, photographed at a few visits as its ulcers heal or grow."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dfu_lab.data.samples.camera import photograph
from dfu_lab.data.samples.feet import draw_foot
from dfu_lab.data.samples.scenes import SMALLEST, draw_scene, place_wounds
from dfu_lab.data.samples.tissues import RADII, draw_tissue_scene

FIRST_DAY = datetime.date(2024, 1, 1)
TENDON_EVERY = 5  # Patients. Counting them, unlike chance, gives a small set its tendon too.


@dataclass(frozen=True)
class Visit:
    """An RGB uint8 `photo` `[H, W, 3]`, and its uint8 `mask` `[H, W]` of class indices."""

    date: datetime.date
    photo: np.ndarray
    mask: np.ndarray


def visits(seed: int, patient: int, tissues: bool = False) -> Iterator[Visit]:
    """Two to four visits, in order, that depend on the arguments alone.

    Masks are 1 on ulcers. With `tissues`, photos are close-ups of one large wound, and masks have seven classes.
    """
    random = np.random.default_rng([seed, patient])
    foot = draw_foot(random)
    if tissues:
        wounds = place_wounds(random, foot, count=1, radii=RADII)
    else:
        wounds = place_wounds(random, foot, count=2 if random.random() < 0.25 else 1)
    scales = (random.uniform(0.72, 0.9) ** np.arange(random.integers(2, 5))).tolist()
    if random.random() < 0.45:
        scales[-1] = 0  # Healed by the last visit or, in the reverse course, not yet open at the first.
    if random.random() < 0.3:
        scales.reverse()

    date = FIRST_DAY + datetime.timedelta(days=int(random.integers(365)))
    for scale in scales:
        if tissues:
            wound = replace(wounds[0], radius=wounds[0].radius * (1 + scale) / 2)
            scene = draw_tissue_scene(foot, wound, scale, tendon=patient % TENDON_EVERY == 1)
        else:
            # The smallest radius is approached and never reached, so that every visit shows a change.
            today = [replace(wound, radius=SMALLEST + scale**2 * (wound.radius - SMALLEST)) for wound in wounds]
            scene = draw_scene(random, foot, today if scale else [])
        yield Visit(date, *photograph(random, scene))
        date += datetime.timedelta(weeks=int(random.integers(1, 5)))
