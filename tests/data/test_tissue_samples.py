import numpy as np
import pytest

from dfu_lab.data.images import read_photo
from dfu_lab.data.labels import find_label_map
from dfu_lab.data.manifest import read_manifest
from dfu_lab.data.masks import read_mask
from dfu_lab.data.samples import sample_folder

NAMES = ("background", "epithelialisation", "healthy_skin", "granulation", "slough", "necrosis", "tendon")


@pytest.fixture(scope="module")
def folder():
    return sample_folder(0, 12, tissues=True)


@pytest.fixture(scope="module")
def cases(folder):
    return read_manifest(folder / "manifest.csv")


@pytest.fixture(scope="module")
def masks(folder, cases):
    return [read_mask(case.mask, case.image, find_label_map(folder)) for case in cases]


def test_the_label_map_has_the_papers_classes(folder):
    assert find_label_map(folder).names == NAMES


def test_tendon_is_rare_and_the_rest_common_and_large(cases, masks):
    areas = np.array([np.bincount(mask.ravel(), minlength=7) for mask in masks])
    patients = [len({case.group for case, area in zip(cases, row, strict=True) if area}) for row in areas.T]
    assert min(patients[:6]) > 6 and patients[6] == 3
    assert all(np.median(row[row > 0]) > 30**2 for row in areas.T)


def test_the_masks_name_what_the_photos_show(cases, masks):
    """Within wounds, a pixel is nearly always closest to its own tissue's mean colour."""
    colours = np.concatenate([read_photo(case.image).reshape(-1, 3) for case in cases])[::7]
    classes = np.concatenate([mask.ravel() for mask in masks])[::7]
    tissues = [colours[classes == index] for index in (1, 3, 4, 5, 6)]
    means = np.array([pixels.mean(0) for pixels in tissues])
    for index, pixels in enumerate(tissues):
        assert (np.linalg.norm(pixels[:, None] - means, axis=2).argmin(1) == index).mean() > 0.8


def test_unlabelled_photos_are_of_further_patients(folder, cases):
    photos = list((folder / "unlabelled").iterdir())
    assert 14 <= len(photos) <= 28
    assert {photo.name.split("_")[0] for photo in photos}.isdisjoint(case.group for case in cases)
