import numpy as np
import pytest
import torch

from dfu_lab.config.training import Inference
from dfu_lab.data.images import find_photos, read_photo
from dfu_lab.data.windows import grid, tilings
from dfu_lab.inference.heatmaps import heatmap
from dfu_lab.inference.merging import mean_of_windows, unanimous_vote
from dfu_lab.inference.predictor import Predictor, to_mask
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.models import load_predictor

PATCH, STRIDE = (48, 64), (24, 32)


def by_context(windows):
    """Overlapping windows disagree about a pixel, as a network's do."""
    red = windows[:, 0].float()
    return ((red - red.mean((1, 2), keepdim=True)) / 20 - 1).sigmoid()[:, None]


def plain_maps(photo, window, stride):
    """Each window's probabilities in place, and NaN elsewhere."""
    corners = grid(photo.shape[1:], window, stride)
    maps = np.full((len(corners), *photo.shape[1:]), np.nan)
    for each, (x, y) in zip(maps, corners, strict=True):
        each[y : y + window[0], x : x + window[1]] = by_context(photo[None, :, y : y + window[0], x : x + window[1]])[0]
    return maps


def test_the_papers_grid():
    assert len(grid((480, 640), PATCH, STRIDE)) == 361
    assert len(tilings((480, 640), PATCH, STRIDE)[0]) == 100


@pytest.mark.parametrize("seed", range(20))
def test_merges_match_their_definitions_at_any_size(seed):
    rng = np.random.default_rng(seed)
    size, window = rng.integers(5, 90, 2).tolist(), rng.integers(12, 40, 2).tolist()
    stride = [int(rng.integers(side // 3, side + 1)) for side in window]
    coarse = torch.from_numpy(rng.random((2, 3, 5, 5)) ** 3 * 255)
    photos = torch.nn.functional.interpolate(coarse, size, mode="bilinear").byte()
    maps = np.stack([plain_maps(photo, window, stride) for photo in photos])
    np.testing.assert_allclose(
        mean_of_windows(by_context, photos, window, stride)[:, 0], np.nanmean(maps, 1), atol=1e-5
    )
    np.testing.assert_array_equal(unanimous_vote(by_context, photos, window, stride)[:, 0], np.nanmin(maps, 1) > 0.5)


def test_a_real_network_votes_the_same_with_far_fewer_windows(trained, samples):
    predictor = load_predictor(RunFolder(trained), torch.device("cpu"))
    photos = [read_photo(path) for path in find_photos(samples / "images")]
    photos = torch.from_numpy(np.stack([each for each in photos if each.shape == photos[0].shape])).permute(0, 3, 1, 2)
    asked = []

    def classify(windows):
        asked.append(len(windows))
        return predictor.probabilities(windows)

    exhaustive = unanimous_vote(classify, photos, PATCH, STRIDE, exhaustive=True)
    every = sum(asked)
    skipping = unanimous_vote(classify, photos, PATCH, STRIDE)
    assert exhaustive.any() and np.array_equal(skipping, exhaustive)
    assert sum(asked) - every < 0.75 * every


def test_regions_that_are_never_sure_are_dropped():
    found = np.zeros((8, 8), np.float32)
    found[:2, :2] = found[5:, 5:] = 0.7
    found[7, 7] = 0.99
    assert to_mask(found[None], (8, 8), min_peak=0).sum() == 13
    assert to_mask(found[None], (8, 8), min_peak=0.95).sum() == 9


def test_the_heatmap_is_hotter_on_predicted_ulcers(trained, samples):
    predictor = load_predictor(RunFolder(trained), torch.device("cpu"))
    inside, outside = [], []
    for path in find_photos(samples / "images")[:8]:
        photo = torch.from_numpy(read_photo(path, predictor.longest)).permute(2, 0, 1)
        heat, ulcer = heatmap(predictor, photo), predictor.maps(photo[None])[0, 0] > 0.5
        inside += heat[ulcer].tolist()
        outside += heat[~ulcer].tolist()
    assert np.mean(inside) > 2 * np.mean(outside)


def test_flipped_and_zoomed_views_land_in_the_same_place():
    """A network that looks at one pixel at a time must give nearly the same map from every view."""
    torch.manual_seed(0)
    photos = torch.nn.functional.interpolate(torch.rand(1, 3, 4, 5) * 255, (61, 90), mode="bilinear").byte()
    network, settings = (
        torch.nn.Conv2d(3, 3, 1),
        {"window": (96, 96), "stride": (96, 96), "merge": "mean", "min_peak": 0},
    )
    plain, averaged = (
        Predictor(network, Inference(flips=flips, zooms=[0.7, 1.3], **settings), precision=32).maps(photos)
        for flips in (False, True)
    )
    assert plain.shape == (1, 2, 61, 90) and 0 < np.abs(plain - averaged).mean() < 0.02 * plain.std()
