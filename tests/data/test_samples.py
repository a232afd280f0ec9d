import csv
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from dfu_lab.data.images import read_photo
from dfu_lab.data.manifest import read_manifest
from dfu_lab.data.masks import read_mask
from dfu_lab.data.samples import folder as sample_files
from dfu_lab.data.samples import sample_folder
from dfu_lab.errors import UserError

PATIENTS = 40


@pytest.fixture(scope="module")
def cases():
    return read_manifest(sample_folder(0, PATIENTS) / "manifest.csv")


@pytest.fixture(scope="module")
def pictures(cases):
    return [(read_photo(case.image), read_mask(case.mask, case.image) > 0) for case in cases]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DFU_LAB_CACHE", str(tmp_path))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_patients_have_two_to_four_dated_visits(cases):
    visits = Counter(case.group for case in cases)
    assert len(visits) == PATIENTS
    assert set(visits.values()) == {2, 3, 4}
    dated = [(case.group, case.metadata["date"]) for case in cases]
    assert dated == sorted(set(dated))


def test_the_manifest_has_relative_paths_and_no_split():
    with (sample_folder(0, PATIENTS) / "manifest.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert {name for name, value in row.items() if value} == {"id", "image", "mask", "group", "date"}
    assert (row["image"], row["mask"]) == (f"images/{row['id']}.jpg", f"masks/{row['id']}.png")


def test_photos_vary_in_shape_and_in_their_ulcers(pictures):
    assert {photo.shape for photo, _ in pictures} == {(256, 192, 3), (192, 256, 3)}
    shares = np.array([mask.mean() for _, mask in pictures])
    assert 0.08 < (shares == 0).mean() < 0.22
    assert 0.002 < shares[shares > 0].min() < 0.005
    assert 0.04 < shares.max() < 0.07
    assert {cv2.connectedComponents(mask.astype(np.uint8))[0] - 1 for _, mask in pictures} == {0, 1, 2}


def test_no_rule_on_colour_alone_finds_the_ulcers(pictures):
    """The rule is a table over 32,768 colours, fitted and thresholded on the very photos that score it."""
    colours = [(photo // 8).astype(int).reshape(-1, 3) @ (1024, 32, 1) for photo, _ in pictures]
    seen = np.array([np.bincount(colour, minlength=32**3) for colour in colours], np.float32)
    ulcer = np.array(
        [np.bincount(c, mask.ravel(), 32**3) for c, (_, mask) in zip(colours, pictures, strict=True)],
        np.float32,
    )
    chance = ulcer.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    rules = (chance[:, None] > np.linspace(0.02, 0.9, 45)).astype(np.float32)
    total = seen @ rules + ulcer.sum(axis=1, keepdims=True)
    image_dice = np.where(total > 0, 2 * (ulcer @ rules) / np.maximum(total, 1), 1).mean(axis=0)
    assert image_dice.max() < 0.5


def test_the_seed_alone_decides_the_files(empty_cache):
    first = contents(sample_folder(1, 2))
    shutil.rmtree(sample_folder(1, 2))
    assert contents(sample_folder(1, 2)) == first
    assert not set(contents(sample_folder(2, 2)).values()) & set(first.values())


def test_a_finished_folder_is_reused(empty_cache, monkeypatch):
    folder = sample_folder(0, 1)
    monkeypatch.delattr(sample_files, "visits")
    assert sample_folder(0, 1) == folder


def test_an_interrupted_folder_is_finished_next_time(empty_cache, monkeypatch):
    whole = contents(sample_folder(0, 2))
    shutil.rmtree(sample_folder(0, 2))
    visits = sample_files.visits

    def interrupted(*arguments):
        yield from visits(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sample_files, "visits", interrupted)
        sample_folder(0, 2)
    assert contents(sample_folder(0, 2)) == whole


def test_racing_callers_leave_one_sound_folder(empty_cache):
    with ThreadPoolExecutor(3) as pool:
        [folder] = set(pool.map(sample_folder, [0] * 3, [2] * 3))
    raced = contents(folder)
    shutil.rmtree(folder)
    assert contents(sample_folder(0, 2)) == raced


def test_a_damaged_folder_is_named(empty_cache):
    (sample_folder(0, 1) / "manifest.csv").unlink()
    with pytest.raises(UserError, match=r"seed0-patients1.*Delete"):
        sample_folder(0, 1)
