import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from dfu_lab.__main__ import main
from dfu_lab.data.images import write_picture
from dfu_lab.data.layouts import find_cases
from dfu_lab.data.manifest import write_manifest
from dfu_lab.data.masks import read_mask, write_mask
from dfu_lab.data.samples import sample_folder

WOUND = cv2.circle(np.zeros((120, 160), np.uint8), (80, 60), 30, 1, -1)
HEXAGON = {"all_points_x": [110, 95, 65, 50, 65, 95], "all_points_y": [60, 86, 86, 60, 34, 34]}


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def rows_of(output):
    with (output / "cases.csv").open() as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def write_photo(path, wound):
    write_picture(path, np.where(wound[..., None], (160, 45, 50), (215, 170, 140)).astype(np.uint8))


@pytest.fixture
def data(tmp_path):
    root = tmp_path / "my data"
    for name, mask in {"ulcer": WOUND, "healed": 0 * WOUND}.items():
        write_photo(root / "images" / f"{name}.png", mask)
        write_mask(root / "masks" / f"{name}.png", np.roll(mask, 3, axis=1))
    return root


@pytest.fixture
def output(tmp_path):
    return tmp_path / "refined"


def test_the_scores_describe_the_written_masks(data, output):
    assert main(["refine", f"data.root={data}", f"output={output}"]) == 0
    before, after = (read_mask(root / "masks" / "ulcer.png") for root in (data, output))
    assert dice(after, WOUND) > 0.98 > dice(before, WOUND)
    assert not read_mask(output / "masks" / "healed.png").any()

    rows, agreement = rows_of(output), dice(before, after)
    assert float(rows["ulcer"]["dice"]) == pytest.approx(agreement)
    assert float(rows["ulcer"]["iou"]) == pytest.approx(agreement / (2 - agreement))
    assert int(rows["ulcer"]["pixels_after"]) == after.sum()
    summary = json.loads((output / "scores.json").read_text())
    assert summary["scores"]["image_dice"]["value"] == pytest.approx((agreement + 1) / 2)
    assert summary["standard_deviations"]["image_dice"] == pytest.approx((1 - agreement) / 2)
    assert [summary[key] for key in ("photos", "empty_photos", "ulcers_before", "ulcers_after")] == [
        2,
        1,
        1,
        1,
    ]


def test_the_output_is_the_same_data_set_with_new_masks(tmp_path, output):
    cases = [
        replace(case, id=f"ward/{case.id}", split="train" if case.group == "patient001" else "test")
        for case in find_cases(sample_folder(0, 2))
    ]
    write_manifest(tmp_path / "cases.csv", cases)
    assert main(["refine", f"data.root={tmp_path / 'cases.csv'}", f"output={output}"]) == 0
    assert find_cases(output) == [replace(case, mask=output / "masks" / f"{case.id}.png") for case in cases]


def test_via_polygons_become_masks_of_the_wound(tmp_path, output):
    write_photo(tmp_path / "photos" / "ulcer.png", WOUND)
    region = {"shape_attributes": {"name": "polygon", **HEXAGON}, "region_attributes": {}}
    via = tmp_path / "via.json"
    via.write_text(json.dumps({"ulcer.png1": {"filename": "ulcer.png", "size": 1, "regions": [region]}}))
    keys = [f"data.root={tmp_path / 'photos'}", f"data.annotations={via}", f"output={output}"]
    assert main(["refine", *keys]) == 0
    assert float(rows_of(output)["ulcer"]["dice"]) < 0.95
    assert dice(read_mask(output / "masks" / "ulcer.png"), WOUND) > 0.98


def test_a_shorter_reach_changes_less(data, output):
    assert main(["refine", f"data.root={data}", f"output={output}", "contour.reach=0.01"]) == 0
    assert float(rows_of(output)["ulcer"]["dice"]) > 0.98


def test_every_bad_file_is_named_before_anything_is_written(data, output, capsys):
    (data / "images" / "healed.png").write_text("not a photo")
    write_mask(data / "masks" / "ulcer.png", WOUND[:50])
    assert main(["refine", f"data.root={data}", f"output={output}"]) == 1
    message = capsys.readouterr().err
    assert str(data / "images" / "healed.png") in message
    assert str(data / "masks" / "ulcer.png") in message
    assert not output.exists()


def test_the_original_masks_cannot_be_overwritten(data, capsys):
    assert main(["refine", f"data.root={data}", f"output={data}"]) == 1
    assert "Choose a new folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keys", "named"), [([], "data.root"), (["data.root=photos", "contour.reach=5"], "contour.reach")]
)
def test_a_bad_setting_is_named(keys, named, capsys):
    assert main(["refine", *keys]) == 1
    assert named in capsys.readouterr().err
