import cv2
import numpy as np
import pytest
from PIL import Image

from dfu_lab.audit import store
from dfu_lab.registration.features import PATCH, DenseFeatures, find_foot


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DFU_LAB_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def skin():
    """Make skin-coloured pixels with marks that depend on the seed."""

    def draw(seed, size=(160, 200)):
        random = np.random.default_rng(seed)
        layers = (cv2.GaussianBlur(random.normal(size=size), (0, 0), blur) * blur for blur in (1.5, 3, 9))
        return np.clip((1 + 0.25 * sum(layers))[..., None] * (180, 125, 105), 0, 255).astype(np.uint8)

    return draw


@pytest.fixture
def save(tmp_path):
    def write(name, pixels, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, **options)
        return path

    return write


@pytest.fixture
def colour_features(monkeypatch):
    """Stand in for the pretrained network. All skin looks alike to it, so geometry alone must decide."""

    def describe(photo):
        patches = photo[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH].astype(np.float32)
        return DenseFeatures(patches.mean((0, 1)), patches, find_foot(photo, patches))

    monkeypatch.setattr(store, "_extractor", lambda: lambda photos: [describe(photo) for photo in photos])
