import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cosine as cosine_distance
from skimage.metrics import mean_squared_error

from dfu_lab.audit import measures


def plain_ssim(first, second):
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(float) for picture in (first, second)]
    scores = []
    for y, x in np.ndindex(8, 8):
        a, b = (grey[8 * y : 8 * y + 8, 8 * x : 8 * x + 8].ravel() for grey in greys)
        top = (2 * a.mean() * b.mean() + 6.5025) * (2 * np.cov(a, b, bias=True)[0, 1] + 58.5225)
        scores.append(top / ((a.mean() ** 2 + b.mean() ** 2 + 6.5025) * (a.var() + b.var() + 58.5225)))
    return np.mean(scores)


REFERENCES = {
    "ssim": plain_ssim,
    "mse": mean_squared_error,
    "cosine": lambda a, b: 1 - cosine_distance(a.ravel().astype(float), b.ravel().astype(float)),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_measure_equals_its_reference(skin, name):
    pictures = np.stack([skin(seed, (64, 64)) for seed in range(3)])
    expected = [[REFERENCES[name](a, b) for b in pictures] for a in pictures[:2]]
    np.testing.assert_allclose(measures.MEASURES[name].compare(pictures[:2], pictures), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "threshold"), [("ssim", 1), ("cosine", 1), ("mse", 0)])
def test_the_strictest_threshold_finds_equal_photos_across_tiles(skin, save, monkeypatch, name, threshold):
    monkeypatch.setattr(measures, "TILE", 2)
    photos = [save(f"{index}.png", skin(seed)) for index, seed in enumerate([0, 1, 2, 3, 1])]
    found = measures.measure_pairs(photos, name, threshold).pairs
    assert [(pair.first, pair.second, pair.kind) for pair in found] == [(1, 4, name)]
