import os
from pathlib import Path

# Before PyTorch is imported. Tests run side by side, and exact resumption needs one thread count throughout.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)  # Workers import `tests.faults`.

import pytest

from tests.driving import TINY, succeed


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep tests, and the processes that they start, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DFU_LAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def samples(private_cache):
    """The sample photos that `TINY` trains on."""
    from dfu_lab.data.samples import sample_folder

    return sample_folder(0, 12)


@pytest.fixture(scope="session")
def trained(private_cache, tmp_path_factory):
    """A small patch run that has learnt enough to predict some ulcers. Tests must not change it."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    succeed(*TINY, "data.size=128", "data.batch_size=8", "trainer.steps_per_epoch=100", f"output={folder}")
    return folder
