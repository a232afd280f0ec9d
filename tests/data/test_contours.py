import cv2
import numpy as np
import pytest

from dfu_lab.data.contours import refine_mask
from dfu_lab.data.samples.patients import visits

SKIN, RED = (215, 170, 140), (160, 45, 50)


def refined(photo, mask, reach=0.2):
    return refine_mask(photo, mask, reach=reach, smoothing=0.08, steps=10)


def disc(radius, x=80, y=60, size=(120, 160)):
    rows, columns = np.ogrid[: size[0], : size[1]]
    return np.hypot(columns - x, rows - y) <= radius


def photo_of(wound):
    return np.where(wound[..., None], RED, SKIN).astype(np.uint8)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def count(mask):
    return cv2.connectedComponents(mask.astype(np.uint8), connectivity=8)[0] - 1


def polygons_of(mask):
    """`mask` as someone in a hurry would outline it, with a handful of clicks an ulcer."""
    drawn = np.zeros_like(mask)
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        cv2.fillPoly(drawn, [cv2.approxPolyDP(outline, 0.035 * cv2.arcLength(outline, True), True)], 1)
    return drawn > 0


def test_polygons_move_closer_to_the_true_outline():
    cases = [visit for patient in range(6) for visit in visits(0, patient) if visit.mask.any()]
    before = np.array([dice(polygons_of(case.mask), case.mask > 0) for case in cases])
    after = np.array([dice(refined(case.photo, polygons_of(case.mask)), case.mask > 0) for case in cases])
    assert after.mean() > before.mean() + 0.015
    assert (after > before).mean() > 0.8


@pytest.mark.parametrize("drawn", [disc(27), disc(33), disc(30, x=83)], ids=["tight", "loose", "shifted"])
def test_the_outline_follows_the_edge_in_the_photo(drawn):
    assert dice(drawn, disc(30)) < 0.94
    assert dice(refined(photo_of(disc(30)), drawn), disc(30)) > 0.985


def test_the_outline_stays_within_reach():
    result = refined(photo_of(disc(35)), disc(30), reach=0.07)
    assert result[disc(31)].all()
    assert not result[~disc(33)].any()


def test_without_an_edge_corners_are_rounded_and_the_area_is_kept():
    square = np.zeros((120, 160), bool)
    square[20:100, 40:120] = True
    result = refined(photo_of(np.zeros_like(square)), square)
    assert not result[[21, 21, 98, 98], [41, 118, 41, 118]].any()
    assert result.sum() == pytest.approx(square.sum(), rel=0.02)


def test_ulcers_do_not_merge():
    drawn = disc(25, x=53) | disc(25, x=106)
    result = refined(photo_of(disc(28, x=53) | disc(28, x=106)), drawn)
    assert result.sum() > drawn.sum()
    assert count(result) == 2


def test_an_ulcer_that_would_split_keeps_its_outline():
    wounds = disc(20, x=45) | disc(20, x=115)
    drawn = wounds.copy()
    drawn[59:61, 45:115] = True
    assert np.array_equal(refined(photo_of(wounds), drawn), drawn)


@pytest.mark.parametrize("seed", range(4))
def test_the_count_survives_ragged_masks_on_noise(seed):
    random = np.random.default_rng(seed)
    drawn = cv2.GaussianBlur(random.standard_normal((60, 80)), (0, 0), 1.5) > 0.05
    assert count(refined(random.integers(256, size=(60, 80, 3), dtype=np.uint8), drawn)) == count(drawn)


@pytest.mark.parametrize("drawn", [disc(-1), disc(1), disc(500)], ids=["empty", "speck", "everything"])
def test_masks_without_an_outline_are_unchanged(drawn):
    assert np.array_equal(refined(photo_of(disc(30)), drawn), drawn)


def test_holes_and_the_photo_border_are_kept():
    ring = disc(45, x=20) & ~disc(12, x=30)
    result = refined(photo_of(ring), ring)
    assert dice(result, ring) > 0.99
    assert result[30:90, 0].all()
    assert not result[60, 30]


def test_resolution_hardly_matters():
    def outcome(zoom):
        size = (120 * zoom, 160 * zoom)
        wound, drawn = (disc(30 * zoom, x * zoom, 60 * zoom, size) for x in (80, 88))
        return refined(photo_of(wound), drawn)[::zoom, ::zoom]

    assert dice(outcome(1), outcome(8)) > 0.98
