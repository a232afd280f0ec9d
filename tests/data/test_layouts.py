import json

import pytest

from dfu_lab.data.layouts import find_cases
from dfu_lab.errors import UserError


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root, annotations=None):
    return [
        (*(path.relative_to(root).as_posix() for path in (case.image, case.mask)), case.split, case.group)
        for case in find_cases(root, annotations)
    ]


def via(path, *names):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({name: {"filename": name, "regions": []} for name in names}))


# Each layout: its cases as (photo, mask, split, group), then the files to pass over.
LAYOUTS = {
    "challenge release": (
        [
            (
                "D22_train_release/D22_train_images/1.jpg",
                "D22_train_release/D22_train_masks/1.png",
                "train",
                "",
            )
        ],
        ["D22_val_release/2.jpg", "D22_test_release/3.jpg"],
    ),
    "validation is held out": (
        [
            ("wound-segmentation/train/images/1.png", "wound-segmentation/train/labels/1.png", "train", ""),
            (
                "wound-segmentation/validation/images/1.png",
                "wound-segmentation/validation/labels/1.png",
                "test",
                "",
            ),
        ],
        ["wound-segmentation/test/images/1.png", "unlabelled/4.jpg"],
    ),
    "three splits inside the roles": (
        [(f"images/{split}/1.jpg", f"masks/{split}/1.png", split, "") for split in ("test", "train", "val")],
        [],
    ),
    "splits as prefixes": ([(f"{s}_images/1.jpg", f"{s}_masks/1.png", s, "") for s in ("test", "train")], []),
    "plain": (
        [
            ("Images/A é.1.JPG", "Ground Truth/a e\u0301.1.png", "", ""),
            ("Images/b.jpg", "masks/b.jpg.png", "", ""),
        ],
        ["Images/._b.jpg", "Images/Thumbs.db", "notes.json"],
    ),
    "masks beside photos": ([("x.jpg", "x_mask.png", "", ""), ("y_img.png", "y-GT.png", "", "")], []),
    "masks below photos": ([("x.jpg", "masks/x_mask.png", "", "")], []),
    "flat masks of nested photos": ([(f"feet/{p}/{p}.jpg", f"masks/{p}.png", "", p) for p in "AB"], []),
    "a folder a patient": ([(f"{p}/images/1.jpg", f"{p}/masks/1.png", "", p) for p in ("007", "Zoë")], []),
    "patients inside visits": (
        [(f"visit {v}/{p}/1.jpg", f"visit {v}/{p}/1_mask.png", "", p) for v in "12" for p in "AB"],
        [],
    ),
    "dates are not patients": (
        [(f"{d}/1.jpg", f"{d}/1_mask.png", "", "") for d in ("2024-01-05", "20240301")],
        [],
    ),
    "data sets are not patients": (
        [(f"{d}/train/1.jpg", f"{d}/train/1_mask.png", "train", "") for d in "xy"],
        [],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    cases, others = LAYOUTS[layout]
    make(tmp_path, *others, *(name for case in cases for name in case[:2]))
    assert found(tmp_path) == cases
    assert len({case.id.lower() for case in find_cases(tmp_path)}) == len(cases)


def test_every_unpaired_file_is_reported_at_once(tmp_path):
    make(tmp_path, *(f"images/{name}" for name in ("alone.jpg", "two.jpg", "twin.jpg", "twin.png")))
    make(tmp_path, *(f"masks/{name}" for name in ("orphan.png", "two.png", "two_mask.png", "twin.png")))
    with pytest.raises(UserError, match="4 problems") as caught:
        find_cases(tmp_path)
    for problem in ("alone.jpg: a photo without", "orphan.png: a mask without", "several masks", "could be"):
        assert problem in str(caught.value)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.jpg"], "no masks and no outlines"),
        (["masks/a.png"], "no photos"),
        (["A/1.jpg", "B/1_mask.png"], "2 problems"),
        (["val/1.jpg", "val/1_mask.png", "val/2.jpg"], "2.jpg: a photo without"),
        (["train/1.jpg", "train/1_mask.png", "more/2.jpg", "more/2_mask.png"], "more: not in a train"),
    ],
)
def test_bad_folders_name_their_cause(tmp_path, names, cause):
    make(tmp_path, *names)
    with pytest.raises(UserError, match=cause):
        find_cases(tmp_path)


def test_a_missing_root(tmp_path):
    with pytest.raises(UserError, match=r"data\.root"):
        find_cases(tmp_path / "missing")


def test_a_manifest_decides_and_needs_every_mask(tmp_path):
    make(tmp_path, "a.jpg", "b.jpg", "c.png")
    (tmp_path / "manifest.csv").write_text("image,mask,patient\na.jpg,c.png,7\n")
    assert found(tmp_path) == [("a.jpg", "c.png", "", "7")]
    assert find_cases(tmp_path / "manifest.csv") == find_cases(tmp_path)
    (tmp_path / "manifest.csv").write_text("image,mask\na.jpg,c.png\nb.jpg,\n")
    with pytest.raises(UserError, match="'b' has no mask"):
        find_cases(tmp_path)
    via(tmp_path / "via.json", "a.jpg", "b.jpg", "not listed.jpg")
    assert [case[1] for case in found(tmp_path, tmp_path / "via.json")] == ["via.json"] * 2


def test_annotated_as_empty_is_a_case_but_never_annotated_is_not(tmp_path):
    make(tmp_path, "photos/a.jpg")
    via(tmp_path / "via.json", "a.jpg")
    assert found(tmp_path) == [("photos/a.jpg", "via.json", "", "")]
    assert find_cases(tmp_path / "via.json") == find_cases(tmp_path)
    make(tmp_path, "photos/b.jpg")
    with pytest.raises(UserError, match=r"b\.jpg: a photo without"):
        find_cases(tmp_path)


def test_two_exports_need_a_choice(tmp_path):
    make(tmp_path, "a.jpg")
    via(tmp_path / "old.json", "a.jpg")
    via(tmp_path / "new.json", "a.jpg")
    with pytest.raises(UserError, match=r"data\.annotations"):
        find_cases(tmp_path)
    assert found(tmp_path, tmp_path / "new.json") == [("a.jpg", "new.json", "", "")]


def test_photos_of_one_name_find_their_own_annotation_file(tmp_path):
    for split in ("train", "val"):
        make(tmp_path, f"images/{split}/1.jpg")
        via(tmp_path / f"annotations/instances_{split}.json", "1.jpg")
    assert found(tmp_path) == [
        ("images/train/1.jpg", "annotations/instances_train.json", "train", ""),
        ("images/val/1.jpg", "annotations/instances_val.json", "test", ""),
    ]


def test_an_entry_that_fits_two_photos_or_none(tmp_path):
    make(tmp_path, "A/1.jpg", "B/1.jpg")
    via(tmp_path / "via.json", "1.jpg", "gone.jpg")
    with pytest.raises(UserError, match=r"(?s)1\.jpg could be.*gone\.jpg, but there is no such photo"):
        find_cases(tmp_path)


def test_a_file_a_photo_even_after_renaming_and_with_one_class_in_all(tmp_path):
    def labelme(name, label):
        make(tmp_path, f"{name}.jpg")
        shapes = [{"label": label, "points": [[0, 0], [5, 0], [0, 5]]}]
        (tmp_path / f"{name}.json").write_text(json.dumps({"imagePath": "IMG_1.jpg", "shapes": shapes}))

    labelme("A/1", "ulcer")
    labelme("B/1", "ulcer")
    assert found(tmp_path) == [("A/1.jpg", "A/1.json", "", "A"), ("B/1.jpg", "B/1.json", "", "B")]
    labelme("B/2", "foot")
    with pytest.raises(UserError, match="several classes"):
        find_cases(tmp_path)
