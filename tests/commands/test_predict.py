import shutil

import numpy as np
import pytest
import yaml
from PIL import Image

from dfu_lab.data.images import find_photos
from dfu_lab.scoring.overlap import count_ulcers
from tests.driving import fail, read_json, rows, succeed


@pytest.fixture
def photos(samples):
    return find_photos(samples / "images")


@pytest.fixture
def moved(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "moved [1], ${x}")


def mask(folder, name):
    return np.asarray(Image.open(folder / "masks" / f"{name}.png"))


def test_counts_and_areas_describe_the_masks(moved, samples, photos, tmp_path):
    out = tmp_path / "out"
    succeed("predict", f"run={moved}", f"input={samples}", f"output={out}")
    table = rows(out / "predictions.csv")
    assert [row["id"] for row in table] == [photo.stem for photo in photos]
    for row in table:
        found = mask(out, row["id"])
        assert (int(row["ulcer_count"]), int(row["ulcer_area_pixels"])) == (count_ulcers(found), found.sum())
    assert any(int(row["ulcer_count"]) for row in table) and len(list((out / "overlays").iterdir())) == len(photos)


def test_bad_photos_are_listed_and_namesakes_kept_apart(trained, photos, tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    for name, photo in {"a/foot.jpg": photos[0], "b/foot.jpg": photos[5], "b/foot.png": photos[9]}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.open(photo).save(folder / name)
    (folder / "broken.jpg").write_text("not a photo")
    assert "broken.jpg" in fail("predict", f"run={trained}", f"input={folder}", f"output={out}")
    assert sorted(row["status"] for row in rows(out / "predictions.csv")) == ["ok", "ok", "ok", "unreadable"]
    assert len(list((out / "masks").rglob("*.png"))) == 3


def test_a_turned_photo_gives_the_upright_mask(trained, photos, tmp_path):
    folder, exif = tmp_path / "in", Image.Exif()
    folder.mkdir()
    exif[0x0112] = 6
    photo = Image.open(photos[0])
    photo.save(folder / "upright.png")
    photo.transpose(Image.Transpose.ROTATE_90).save(folder / "turned.png", exif=exif)
    photo.resize((3, 2)).save(folder / "tiny.png")
    succeed("predict", f"run={trained}", f"input={folder}", f"output={tmp_path / 'out'}")
    upright, turned = mask(tmp_path / "out", "upright"), mask(tmp_path / "out", "turned")
    assert upright.any() and (upright != turned).sum() < 0.1 * upright.sum()
    assert mask(tmp_path / "out", "tiny").shape == (2, 3)


def test_a_run_may_not_name_foreign_code_unless_trusted(moved, photos, tmp_path):
    config = yaml.safe_load((moved / "config.yaml").read_text())
    config["network"]["_target_"] = "tests.commands.test_predict.GatedFCN"
    (moved / "config.yaml").write_text(yaml.safe_dump(config))
    words = ("predict", f"run={moved}", f"input={photos[0]}", f"output={tmp_path / 'out'}")
    assert "trust=true" in fail(*words) and "trust=true" in fail("resume", f"run={moved}")
    assert "cannot import" in fail(*words, "trust=true")


def test_folders_that_are_no_finished_run(moved, photos, tmp_path):
    words = ("predict", f"input={photos[0]}", f"output={tmp_path / 'out'}")
    assert "not a run folder" in fail(*words, f"run={tmp_path}")
    (moved / "model.safetensors").write_bytes(b"half")
    assert "damaged" in fail(*words, f"run={moved}")
    (moved / "run.json").write_text('{"format": 99}')
    assert "newer dfu_lab" in fail(*words, f"run={moved}")


def test_evaluate_reads_any_folder_of_masks_and_escapes_names(tmp_path):
    reference = np.zeros((20, 20), np.uint8)
    reference[5:15, 5:15] = 1
    for folder, pixels in ("predicted", np.roll(reference, 5, 0) * 255), ("reference", reference):
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "<b>.png")
        Image.fromarray(pixels * 0).save(tmp_path / folder / "empty.png")
    succeed(
        "evaluate", f"predictions={tmp_path}/predicted", f"reference={tmp_path}/reference", f"output={tmp_path}/out"
    )
    summary = read_json(tmp_path / "out/scores.json")
    assert summary["scores"]["image_dice"]["value"] == 0.75 and summary["scores"]["dataset_dice"]["value"] == 0.5
    assert summary["counts"]["empty_against_empty"] == 1
    assert "&lt;b&gt;" in (tmp_path / "out/report.html").read_text()
