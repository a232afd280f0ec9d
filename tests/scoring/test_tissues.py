import numpy as np
import pytest
from sklearn import metrics

from dfu_lab.data.labels import IGNORED, label_map
from dfu_lab.scoring.intervals import values, with_intervals
from dfu_lab.scoring.schemes import TissueScheme

SCHEME = TissueScheme(label_map(["background", "a", "b", "c", "never"], [], None))


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scikit_learn_on_labelled_pixels(seed):
    rng = np.random.default_rng(seed)
    predicted = rng.choice(4, (6, 9, 11), p=[0.7, 0.2, 0.07, 0.03]).astype(np.uint8)
    reference = np.where(
        rng.random(predicted.shape) < 0.4, rng.choice([0, 1, 2, 3, IGNORED], predicted.shape), predicted
    )
    results = [SCHEME.count(*pair) for pair in zip(predicted, reference.astype(np.uint8), strict=True)]
    scores, pixels = values(SCHEME.ratios(results)), (reference[reference != IGNORED], predicted[reference != IGNORED])
    for name, score in {"dice": metrics.f1_score, "iou": metrics.jaccard_score, "recall": metrics.recall_score}.items():
        assert scores[f"class_mean_{name}"] == pytest.approx(score(*pixels, labels=[1, 2, 3], average="macro"))
        assert scores[f"dataset_{name}_b"] == pytest.approx(score(*pixels, average=None)[2])
    assert scores["class_mean_dice_with_background"] == pytest.approx(metrics.f1_score(*pixels, average="macro"))
    assert scores["pixel_accuracy"] == pytest.approx(metrics.accuracy_score(*pixels))
    assert "dataset_dice_never" not in scores
    assert SCHEME.tallies(results)["confusion"] == metrics.confusion_matrix(*pixels, labels=range(5)).tolist()
    mean = with_intervals(SCHEME.ratios(results), list("aabbcd"))["class_mean_dice"]
    assert mean["low"] < mean["value"] == scores["class_mean_dice"] < mean["high"]
