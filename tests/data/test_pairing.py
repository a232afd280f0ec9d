import json

import numpy as np
import pytest

from dfu_lab.data.images import write_picture
from dfu_lab.data.masks import write_mask
from dfu_lab.data.pairing import pair_masks
from dfu_lab.errors import UserError

MASK = np.zeros((8, 12), np.uint8)
MASK[2:5, 3:7] = 1


def masks(root, *names):
    for name in names:
        write_mask(root / f"{name}.png", MASK)
    return root


def paired(predictions, reference):
    pairs = pair_masks(predictions, reference)
    for pair in pairs:
        assert all(np.array_equal(mask, MASK) for mask in pair.read())
    return {pair.id: pair.prediction.relative_to(predictions).as_posix() for pair in pairs}


def test_folders_of_masks_in_different_encodings(tmp_path, caplog):
    write_picture(tmp_path / "truth/A_mask.bmp", MASK * 255)
    predictions = masks(tmp_path / "out", "masks/a", "masks/extra", "overlays/a")
    assert paired(predictions, tmp_path / "truth") == {"A_mask": "masks/a.png"}
    assert "1 predictions have no reference" in caplog.text


def test_a_missing_prediction_is_an_error(tmp_path):
    with pytest.raises(UserError, match=r"(?s)no prediction for 'b'.*no prediction for 'c'"):
        pair_masks(masks(tmp_path / "out", "a"), masks(tmp_path / "truth", "a", "b", "c"))
    with pytest.raises(UserError, match="no mask here is named after a case"):
        pair_masks(masks(tmp_path / "other", "x"), tmp_path / "truth")


def test_sizes_must_agree(tmp_path):
    write_mask(tmp_path / "out/a.png", MASK.T)
    (pair,) = pair_masks(tmp_path / "out", masks(tmp_path / "truth", "a"))
    with pytest.raises(UserError, match=r"8x12.*12x8"):
        pair.read()


def test_one_stem_in_two_folders(tmp_path):
    truth = masks(tmp_path / "truth", "P/masks/1", "Q/masks/1")
    predictions = masks(tmp_path / "out", "P/images/1", "Q/images/1")
    assert paired(predictions, truth) == {"P/masks/1": "P/images/1.png", "Q/masks/1": "Q/images/1.png"}
    with pytest.raises(UserError, match="could be the prediction for"):
        pair_masks(masks(tmp_path / "flat", "1"), truth)


def test_a_manifest_is_scored_on_whole_splits(tmp_path):
    masks(tmp_path, "a", "b", "c", "m")
    manifest = tmp_path / "split.csv"
    manifest.write_text("image,mask,patient,split\na,m,1,train\nb,m,2,test\nc,m,3,test\n")
    with pytest.raises(UserError, match="no prediction for 'c'"):
        pair_masks(masks(tmp_path / "out", "b"), manifest)
    pairs = pair_masks(masks(tmp_path / "out", "c"), manifest)
    assert [(pair.id, pair.group, pair.photo.name) for pair in pairs] == [
        ("b", "2", "b.png"),
        ("c", "3", "c.png"),
    ]


def test_the_record_of_predict_tells_photos_of_one_name_apart(tmp_path):
    data = masks(tmp_path / "data", "train/images/1", "train/labels/1", "test/images/1", "test/labels/1")
    predictions = masks(tmp_path / "out", "masks/1")
    (predictions / "predictions.csv").write_text(f"id,image\n1,{data}/test/images/1.png\n")
    assert paired(predictions, data) == {"test/images/1": "masks/1.png"}


def test_an_annotation_file_needs_no_photos(tmp_path):
    region = {"shape_attributes": {"name": "rect", "x": 3, "y": 2, "width": 4, "height": 3}}
    (tmp_path / "truth").mkdir()
    (tmp_path / "truth/via.json").write_text(json.dumps({"a": {"filename": "a.jpg", "regions": [region]}}))
    for reference in ("truth/via.json", "truth"):
        assert paired(masks(tmp_path / "out", "a"), tmp_path / reference) == {"a": "a.png"}
