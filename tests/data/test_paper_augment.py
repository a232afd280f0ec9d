from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hydra.utils import instantiate
from omegaconf import OmegaConf

from dfu_lab.errors import UserError

CLASSES = torch.tensor([[0, 3, 6], [255, 6, 3]], dtype=torch.uint8)
COLOURS = {0: (255, 0, 0), 3: (0, 255, 0), 6: (0, 0, 255)}


@pytest.fixture(scope="module")
def augment():
    return instantiate(OmegaConf.load(Path(__file__).parents[2] / "conf/augment/tissue_paper.yaml"))


@pytest.fixture
def regions():
    """48 copies of six squares, in which each class has its own colour and the unlabelled one is white."""
    mask = CLASSES.repeat_interleave(32, 0).repeat_interleave(32, 1)
    photo = torch.tensor([COLOURS.get(index, (255,) * 3) for index in range(256)], dtype=torch.uint8)[mask.long()]
    return torch.cat([photo.permute(2, 0, 1), mask[None]]).repeat(48, 1, 1, 1)


def test_masks_stay_discrete_and_aligned(augment, regions):
    results = augment.on_host(regions, np.random.default_rng(0))
    assert results.shape == regions.shape and results.dtype == torch.uint8
    for result in results:
        mask = result[3]
        assert mask.unique().tolist() == [0, 3, 6, 255]
        # Each of the two warps rounds the mask's edges by up to half a pixel.
        assert (3 * result[:3].argmax(0) == mask)[mask != 255].float().mean() > 0.97


def test_blurs_do_not_move_the_photo(augment):
    squares = torch.zeros(16, 4, 32, 32, dtype=torch.uint8)
    squares[..., 12:20, 12:20] = 255
    photos = replace(augment, chance=0, blur_chance=1).on_host(squares, np.random.default_rng(0))[:, 0].float()
    assert photos[:, 16, 11].all()
    assert torch.allclose(photos, photos.flip(1, 2), atol=1)


def test_what_comes_from_beyond_the_edge_is_unlabelled(augment):
    white = torch.full((16, 4, 48, 64), 255, dtype=torch.uint8)
    white[:, 3] = 1
    results = replace(augment, chance=1).on_host(white, np.random.default_rng(0))
    black = results[:, 0] == 0
    assert black.any() and (results[:, 3][black] == 255).all()


def test_samples_differ_and_a_seed_repeats(augment, regions):
    before = regions.clone()
    first, other, again = (augment.on_host(regions, np.random.default_rng(seed)) for seed in (0, 1, 0))
    assert torch.equal(first, again) and torch.equal(regions, before)
    assert len({sample.numpy().tobytes() for sample in (*first, *other)}) > 1.7 * len(regions)


def test_the_two_flips_are_independent(augment, regions):
    results = replace(augment, distortion=0, scale=0, shift=0, rotation=0).on_host(regions, np.random.default_rng(0))
    assert len({tuple(result[3, 16::32, 16::32].flatten().tolist()) for result in results}) == 4


def test_nothing_is_left_for_the_device(augment, regions):
    images, classes = augment.warped(regions, (64, 96))
    assert augment.margin((64, 96)) == (0, 0)
    assert torch.equal(images, regions[:, :3].float()) and torch.equal(classes, regions[:, 3].long())


def test_an_impossible_setting_fails_when_built(augment):
    with pytest.raises(UserError, match="augment"):
        replace(augment, chance=2)
