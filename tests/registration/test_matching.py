import cv2
import numpy as np
import timm
import torch

from dfu_lab.registration.extractor import Extractor
from dfu_lab.registration.features import find_foot, on_grid
from dfu_lab.registration.keypoints import find_keypoints
from dfu_lab.registration.matching import fit_affine, mutual_matches, unit
from dfu_lab.registration.padding import unpadded


def test_keypoints_recover_a_mirrored_turn_within_a_fraction_of_a_pixel():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(160, 160)), (0, 0), 2)
    grey = (128 + 300 * noise).clip(0, 255).astype(np.uint8)
    truth = cv2.getRotationMatrix2D((80, 80), 40, 1.2) @ [[-1, 0, 159], [0, 1, 0], [0, 0, 1]]
    one, other = find_keypoints(grey, 300), find_keypoints(cv2.warpAffine(grey, truth, (160, 160)), 300)
    rows, columns = mutual_matches(unit(one.descriptors) @ unit(other.descriptors).T)
    matrix, fits = fit_affine(one.points[rows], other.points[columns], tolerance=1)
    assert abs((matrix - truth) @ [[20, 140], [20, 140], [1, 1]]).max() < 0.3
    assert (one.flipped[rows] != other.flipped[columns])[fits].mean() > 0.9


def test_matches_are_mutual_and_one_to_one():
    rows, columns = mutual_matches(np.array([[0.9, 0.1], [0.9, 0.2], [0.8, 0.3], [0.1, 0.5]]))
    assert (rows.tolist(), columns.tolist()) == ([0, 3], [0, 1])


def test_too_few_or_coincident_points_give_no_map():
    assert fit_affine(np.eye(2), np.eye(2), 1) is None
    assert fit_affine(np.random.default_rng(0).random((9, 2)), np.zeros((9, 2)), 1) is None


def test_padding_goes_but_a_black_picture_stays():
    photo = np.full((20, 30, 3), 90, np.uint8)
    assert np.array_equal(unpadded(np.pad(photo, ((0, 10), (3, 3), (0, 0)), constant_values=4)), photo)
    assert unpadded(photo * 0).shape == photo.shape


def test_the_foot_includes_its_pale_wound_and_excludes_a_wooden_floor():
    pixels, patches = np.full((16, 16, 3), 230, np.uint8), np.tile([1.0, 0, 0], (16, 16, 1))
    pixels[:, :1], patches[:, :1] = (120, 80, 50), (0.8, 0, 0.6)
    pixels[3:13, 5:11], patches[3:13, 5:11] = (90, 60, 45), (0, 1, 0)
    pixels[7:9, 7:9] = (220, 220, 190)
    assert np.array_equal(find_foot(pixels, patches), patches[..., 1] == 1)


def test_the_extractor_keeps_order_and_shapes_and_draws_no_random_numbers(monkeypatch):
    create = timm.create_model
    narrow = {"pretrained": False, "depth": 1, "embed_dim": 24}
    monkeypatch.setattr(timm, "create_model", lambda name, **options: create(name, **options | narrow))
    state = torch.get_rng_state()
    photos = [on_grid(np.zeros((*size, 3), np.uint8), 48) for size in [(30, 40), (400, 300), (60, 80)]]
    assert [found.patches.shape for found in Extractor()(photos)] == [(6, 8, 24), (8, 6, 24), (6, 8, 24)]
    assert torch.equal(torch.get_rng_state(), state)
