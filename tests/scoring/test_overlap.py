import numpy as np
import pytest
from sklearn import metrics

from dfu_lab.scoring.intervals import values, with_intervals
from dfu_lab.scoring.overlap import MEANINGS, Counts, count_pixels, count_ulcers, overlap_ratios


def test_worked_cases():
    hit, missed, empty, alarm = (
        Counts(30, 10, 20, 940),
        Counts(0, 0, 4, 996),
        Counts(0, 0, 0, 1000),
        Counts(0, 5, 0, 995),
    )
    scores = values(overlap_ratios([hit, missed, empty, alarm]))
    assert scores == pytest.approx({
        "image_dice": (2 / 3 + 1) / 4, "dataset_dice": 60 / 99,
        "image_iou": (1 / 2 + 1) / 4, "dataset_iou": 30 / 69,
        "image_precision": 0.75 / 2, "dataset_precision": 30 / 45,
        "image_recall": 0.6 / 2, "dataset_recall": 30 / 54,
        "image_fpe": 1.25 / 2, "dataset_fpe": 15 / 45,
        "image_fne": 1.4 / 2, "dataset_fne": 24 / 54,
        "dataset_false_positive_rate": 15 / 3946, "pixel_accuracy": 3961 / 4000,
        "false_alarm_rate": 0.5, "image_dice_small": 0, "image_dice_large": 2 / 3,
    })  # fmt: skip
    assert set(MEANINGS) - set(scores) == {"image_dice_medium"}


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    predicted, reference = (rng.random((2, 6, 50)) < rng.choice([0, 0.1, 0.6], (2, 6, 1))).astype(np.uint8)
    predicted[0] = reference[0] = np.arange(50) < 9
    scores = values(overlap_ratios([count_pixels(*pair) for pair in zip(predicted, reference, strict=True)]))
    for name, score in {"dice": metrics.f1_score, "iou": metrics.jaccard_score}.items():
        assert scores[f"image_{name}"] == pytest.approx(score(reference, predicted, average="samples", zero_division=1))
        assert scores[f"dataset_{name}"] == pytest.approx(score(reference, predicted, average="micro"))


def test_ulcers_are_counted_as_regions():
    mask = np.zeros((9, 9), np.uint8)
    assert count_ulcers(mask) == 0
    mask[1, 1] = mask[2, 2] = mask[6:, 6:] = 1
    assert count_ulcers(mask) == 2


def test_intervals_resample_groups_not_photos():
    dice = np.random.default_rng(0).normal(0.8, 0.1, 100)
    once = with_intervals({"mean": (dice, np.ones(100))}, list(map(str, range(100))))["mean"]
    assert once["high"] - once["low"] == pytest.approx(2 * 1.96 * dice.std() / 10, rel=0.1)
    repeated = with_intervals({"mean": (np.tile(dice, 5), np.ones(500))}, list(map(str, range(100))) * 5)["mean"]
    assert repeated == pytest.approx(once)


def test_one_group_has_no_interval():
    score = with_intervals({"mean": (np.array([0.2, 0.4]), np.ones(2))}, ["a", "a"])["mean"]
    assert score == {"value": pytest.approx(0.3), "low": None, "high": None}
