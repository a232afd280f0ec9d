import pytest

from dfu_lab.data.layouts import find_cases
from dfu_lab.data.named_layout import named_cases
from dfu_lab.errors import UserError

LISTS = {split: f"{split}.txt" for split in ("train", "val", "test")}


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def release(tmp_path):
    names = ("TrainVal/01", "TrainVal/02", "Test/03")
    make(tmp_path, {f"{folder}/{name}.png": "" for folder in ("Images", "Drawn", "Palette") for name in names})
    make(tmp_path, {"train.txt": "\ufeff01\r\n\r\n", "val.txt": "02.PNG\r\n", "test.txt": "Test\\03"})
    return tmp_path


def test_named_folders_and_lists(release):
    (release / "Drawn/Test").rename(release / "Drawn/Other")
    cases = named_cases(release, "Images", "Drawn", LISTS, [])
    assert {case.id: case.split for case in cases} == {"01": "train", "02": "val", "03": "test"}
    assert all(case.mask.name == case.image.name and "Drawn" in case.mask.parts for case in cases)


def test_unpaired_files_are_reported(release):
    (release / "Drawn/Test/03.png").rename(release / "Drawn/Test/04.png")
    unpaired = []
    assert [case.id for case in named_cases(release, "Images", "Drawn", LISTS, unpaired)] == ["01", "02"]
    assert "04.png: a mask without a photo" in unpaired[0]
    assert "03.png: a photo without a mask" in unpaired[1]


@pytest.mark.parametrize(
    ("files", "masks", "lists", "message"),
    [
        ({}, "Gone", LISTS, "Gone: no such folder"),
        ({}, "Drawn", {"train": "gone.txt"}, "gone.txt: no such list"),
        ({}, "Drawn", {"tarin": "train.txt"}, "Did you mean 'train'"),
        ({"val.txt": "02\n09"}, "Drawn", LISTS, "val.txt: lists '09'"),
        ({"val.txt": "02\n01"}, "Drawn", LISTS, "'01' is also in .*train.txt"),
        ({"val.txt": ""}, "Drawn", LISTS, "02.png: in none of the lists"),
        ({"Images/Test/01.png": ""}, "Drawn", LISTS, "'01' could be"),
    ],
)
def test_faults_of_a_release(release, files, masks, lists, message):
    make(release, files)
    with pytest.raises(UserError, match=message):
        named_cases(release, "Images", masks, lists, [])


@pytest.mark.parametrize(
    ("lists", "splits"),
    [
        ({"default": "a\nb\nc"}, ["", "", ""]),
        ({"Train": "a", "Validation": "b", "Test": "c"}, ["train", "val", "test"]),
        ({"train": "a\nb", "val": "c", "trainval": "a\nb\nc"}, ["train", "train", "test"]),
    ],
)
def test_cvat_mask_export(tmp_path, lists, splits):
    folders = ("JPEGImages", "SegmentationClass", "SegmentationObject", "SegmentationClassVisualization")
    make(tmp_path, {f"{folder}/{name}.png": "" for folder in folders for name in "abc"})
    make(tmp_path, {f"ImageSets/Segmentation/{name}.txt": text for name, text in lists.items()})
    cases = find_cases(tmp_path)
    assert [(case.id, case.split) for case in cases] == list(zip("abc", splits, strict=True))
    assert {case.mask.parent.name for case in cases} == {"SegmentationClass"}
