"""`train` on users' folders: layouts, bad input and leaks."""

import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image

from dfu_lab.data.layouts import find_cases
from dfu_lab.data.masks import read_mask
from tests.driving import TINY, fail, read_json, rows, succeed

OWN = (*TINY, "budget=demo", "data.grouping=copies")


def lay_out(cases, images, masks):
    for folder in images, masks:
        folder.mkdir(parents=True)
    for case in cases:
        shutil.copy(case.image, images)
        Image.fromarray(read_mask(case.mask) * 255).convert("RGB").save(masks / f"{case.id}.png")


@pytest.fixture
def clinic(samples, tmp_path):
    """FUSeg's layout: no patient column, and a held-out folder of its own."""
    root, cases = tmp_path / "Fuß (copy), 1", find_cases(samples)
    lay_out(cases[:12], root / "train/images", root / "train/labels")
    lay_out(cases[-4:], root / "validation/images", root / "validation/labels")
    return root


def ids(run, split):
    return {row["id"] for row in rows(run / "split.csv") if row["split"] == split}


def test_copies_of_held_out_photos_are_left_out_of_training(clinic, tmp_path):
    photo = sorted((clinic / "validation/images").iterdir())[0]
    Image.open(photo).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(clinic / "train/images/leak.jpg", quality=70)
    Image.open(clinic / f"validation/labels/{photo.stem}.png").save(clinic / "train/labels/leak.png")
    run = tmp_path / "run"
    succeed(*OWN, f"data.root={clinic}", f"output={run}")
    assert ids(run, "test") == {path.stem for path in (clinic / "validation/images").iterdir()}
    assert len(ids(run, "train") | ids(run, "val")) == 12 and ids(run, "val")
    assert [row["id"] for row in rows(run / "left_out.csv")] == ["leak"]
    assert "left out of training: 1." in (run / "report.html").read_text()
    assert not read_json(run / "scores.json")["sample_data"]
    for fold in 0, 1:
        succeed(*OWN, f"data.root={clinic}", f"fold={fold}", "data.folds=2", f"output={tmp_path / str(fold)}")
        used = ids(tmp_path / str(fold), "train") | ids(tmp_path / str(fold), "val")
        assert "leak" not in used and ids(run, "test").isdisjoint(used | ids(tmp_path / str(fold), "test"))


def test_saved_groups_decide_the_split_and_reveal_shared_feet(clinic, tmp_path):
    photos = sorted(clinic.glob("*/images/*"))
    lines = [f'"{photo.relative_to(tmp_path)}",foot{number % 4}' for number, photo in enumerate(photos)]
    (tmp_path / "groups.csv").write_text("\n".join(["image,group", *lines]), encoding="utf-8")
    words = (*OWN, f"data.root={clinic}", f"data.groups={tmp_path / 'groups.csv'}")
    succeed(*words, f"output={tmp_path / 'kept'}")
    assert "3 of the 4 test photos show a foot seen in training" in (tmp_path / "kept/report.html").read_text()
    succeed(*words, "data.keep_split=false", f"output={tmp_path / 'pooled'}")
    assert len({(row["group"], row["split"]) for row in rows(tmp_path / "pooled/split.csv")}) == 4
    (tmp_path / "groups.csv").write_text("\n".join(["image,group", *lines[1:]]), encoding="utf-8")
    assert photos[0].name in fail(*words, f"output={tmp_path / 'short'}")


def test_thinning_touches_training_photos_only(clinic, tmp_path):
    succeed(*OWN, f"data.root={clinic}", f"output={tmp_path / 'all'}")
    succeed(*OWN, f"data.root={clinic}", "data.thin=1", f"output={tmp_path / 'thin'}")
    assert ids(tmp_path / "thin", "train") < ids(tmp_path / "all", "train")
    assert all(ids(tmp_path / "thin", split) == ids(tmp_path / "all", split) for split in ("val", "test"))


def test_init_from_moves_weights_and_never_scores_what_was_learnt(trained, samples, tmp_path):
    succeed(*TINY, f"init_from={trained}", "data.test=0.5", "optimizer.lr=0", f"output={tmp_path / 'next'}")
    before, after = (safetensors.torch.load_file(run / "model.safetensors") for run in (trained, tmp_path / "next"))
    assert torch.equal(before["head.weight"], after["head.weight"])
    clean = ids(tmp_path / "next", "test") & ids(trained, "test")
    assert clean == {row["id"] for row in rows(tmp_path / "next/cases.csv")} != ids(tmp_path / "next", "test")

    learnt = [case for case in find_cases(samples) if case.id in ids(trained, "train")]
    lay_out(learnt, tmp_path / "again/images", tmp_path / "again/masks")
    for photo in (tmp_path / "again/images").iterdir():
        Image.open(photo).save(photo, quality=90)
    words = (f"data.root={tmp_path / 'again'}", f"init_from={tmp_path / 'next'}", f"output={tmp_path / 'last'}")
    assert "every test photo" in fail(*OWN, *words)
    assert "another network" in fail(*OWN, *words, "network.width=0.25")


def test_every_bad_file_is_named_at_once_and_nothing_is_left(clinic, tmp_path):
    photos, masks = sorted((clinic / "train/images").iterdir()), sorted((clinic / "train/labels").iterdir())
    photos[0].write_bytes(photos[0].read_bytes()[:900])
    Image.open(masks[1]).resize((50, 40)).save(masks[1])
    noise = np.random.default_rng(0).integers(256, size=(*read_mask(masks[2]).shape, 3), dtype=np.uint8)
    Image.fromarray(noise).save(masks[2])
    masks[3].unlink()
    message = fail(*OWN, f"data.root={clinic}", f"output={tmp_path / 'run'}")
    assert all(path.name in message for path in (photos[0], masks[1], masks[2], photos[3]))
    assert not (tmp_path / "run").exists()


def test_earlier_results_are_never_overwritten(trained, tmp_path, monkeypatch):
    assert "earlier results" in fail(*TINY, f"output={trained}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dfu_lab.runs.output.time.strftime", lambda _: "now")
    succeed(*TINY)
    succeed(*TINY, "seed=1")
    first, second = sorted((tmp_path / "outputs/dfuc2022_patch").iterdir())
    assert (first / "split.csv").read_bytes() == (second / "split.csv").read_bytes()
    assert (first / "model.safetensors").read_bytes() != (second / "model.safetensors").read_bytes()


def test_divergence_is_an_error(tmp_path):
    assert "optimizer.lr" in fail(*TINY, "optimizer.lr=1e30", f"output={tmp_path}")
    assert not (tmp_path / "model.safetensors").exists()


def test_a_final_model_can_learn_from_everything(tmp_path):
    succeed(*TINY, "data.val=0", "data.test=0", f"output={tmp_path}")
    assert read_json(tmp_path / "scores.json")["scores"] == {} and not ids(tmp_path, "val")
