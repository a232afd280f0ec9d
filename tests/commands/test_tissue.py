"""Tissue segmentation: the two stages, unlabelled photos, classes and whole-foot prediction."""

import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image

from dfu_lab.config.compose import Request
from dfu_lab.config.schema import checked
from dfu_lab.config.training import Training
from dfu_lab.data.labels import find_label_map
from dfu_lab.data.layouts import find_cases
from dfu_lab.data.masks import read_prediction
from dfu_lab.data.samples import sample_folder
from dfu_lab.inference.wounds import close_ups
from tests.driving import SHORT, STAGE, fail, read_json, rows, succeed

TISSUE = ("experiment=tissue", *SHORT, "sampling.size=[64,64]")
OWN = ("budget=demo", "data.grouping=copies")


@pytest.fixture(scope="module")
def tissues(private_cache):
    return sample_folder(0, 12, tissues=True)


@pytest.fixture(scope="module")
def run(private_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tissue")
    words = ("data.size=96", "data.batch_size=4", "trainer.steps_per_epoch=60", "optimizer.lr=0.01")
    succeed(*TISSUE, *words, f"output={folder}")
    return folder


def weights(run):
    return safetensors.torch.load_file(run / "model.safetensors")


@pytest.mark.parametrize("network", ["unet", "enet", "segnet", "deeplabv3"])
def test_the_papers_networks_run_both_stages(network, tmp_path):
    # With next to no learning rate, whatever differs between the stages was not carried over.
    words = ("experiment=tissue_transfer_paper", f"network={network}", *SHORT, *STAGE, "trainer.max_epochs=1")
    succeed(*words, f"output={tmp_path}", "optimizer=sgd", "optimizer.lr=1e-9")
    first, second = weights(tmp_path / "stage_1"), weights(tmp_path)
    resized = {name for name in second if first[name].shape != second[name].shape}
    assert resized and all("head" in name and 7 in second[name].shape and 2 in first[name].shape for name in resized)
    carried = [name for name in second if name.endswith("weight") and "head" not in name]
    torch.testing.assert_close([first[name] for name in carried], [second[name] for name in carried])
    assert "class_mean_dice" in read_json(tmp_path / "scores.json")["scores"]


def test_the_papers_grid_has_its_best_settings():
    grid = ("network=unet,enet,segnet,deeplabv3", "augment=none,tissue_paper", "transfer=none,wound_paper")
    jobs = Request(
        "train", ("experiment=tissue_transfer_paper", "budget=full", "transfer.root=[a,b]", *grid)
    ).expanded()
    cells = [checked(Training, job.compose()) for job in jobs]

    def row(cell):
        optimizer = cell.optimizer["_target_"].removeprefix("torch.optim.")
        return cell.data.batch_size, cell.optimizer["lr"], optimizer, cell.trainer.max_epochs, cell.trainer.repeats

    assert len(set(map(row, cells))) == 16
    assert row(cells[4]) == (4, 0.0041, "RMSprop", 56, 1) and cells[4].transfer is None
    assert (row(cells[3]), row(cells[3].first_stage())) == ((9, 0.089, "SGD", 40, 10), (6, 0.0853, "SGD", 66, 5))


def test_the_first_stage_leaves_out_the_photos_behind_held_out_cases(tissues, samples, tmp_path):
    """Its data sets are the second stage's photos, enlarged and with no patient column; and others of its patients."""
    for case in find_cases(tissues, labels=find_label_map(tissues)):
        for folder in "images", "masks":
            (tmp_path / "wounds" / folder).mkdir(parents=True, exist_ok=True)
        photo = Image.open(case.image)
        size = (photo.width * 3 // 2, photo.height * 3 // 2)
        photo.resize(size).save(tmp_path / "wounds/images" / f"{case.id}.png")
        wound = Image.fromarray((np.asarray(Image.open(case.mask)) > 2).astype(np.uint8))
        wound.resize(size, Image.Resampling.NEAREST).save(tmp_path / "wounds/masks" / f"{case.id}.png")
    words = ("experiment=tissue_transfer", *SHORT, *STAGE, *OWN, f"data.root={tissues}", f"output={tmp_path / 'run'}")
    assert "transfer.root is needed" in fail(*words)
    succeed(*words, f"transfer.root=[{tmp_path / 'wounds'},{samples}]")
    held_out = {row["id"] for row in rows(tmp_path / "run/split.csv") if row["split"] != "train"}
    first = rows(tmp_path / "run/stage_1/split.csv")
    left_out = {row["id"] for row in rows(tmp_path / "run/stage_1/left_out.csv")}
    patients = {name.split("_")[0] for name in held_out}
    visits = {f"{samples.name}/{case.id}" for case in find_cases(samples) if case.group in patients}
    assert visits and left_out == visits | {f"wounds/{name}" for name in held_out}
    assert len({row["id"].split("/")[0] for row in first}) == 2
    learnt = {row["image"] for row in rows(tmp_path / "run/seen.csv")}
    assert learnt > {row["image"] for row in first if row["split"] == "train"}


def test_init_from_is_the_second_stage_alone(trained, tmp_path):
    words = ("experiment=tissue_transfer", *SHORT, f"init_from={trained}", f"output={tmp_path}")
    assert "another network" in fail(*words)
    succeed(*words, "network=gated_fcn")
    assert len(weights(tmp_path)["head.bias"]) == 7 and not (tmp_path / "stage_1").exists()


def test_unlabelled_photos_teach_and_never_include_held_out_ones(tissues, tmp_path):
    root = shutil.copytree(tissues, tmp_path / "data")
    words = (
        *TISSUE,
        *OWN,
        f"data.root={root}",
        f"data.unlabelled={root}/unlabelled",
        "trainer.unlabelled_confidence=0",
    )
    succeed(*words, "trainer.unlabelled_weight=0", f"output={tmp_path / 'without'}")
    test = next(row for row in rows(tmp_path / "without/split.csv") if row["split"] == "test")
    Image.open(test["image"]).save(root / "unlabelled/leak.png")
    succeed(*words, f"output={tmp_path / 'with'}")
    assert [row["id"] for row in rows(tmp_path / "with/left_out.csv")] == ["unlabelled/leak"]
    assert rows(tmp_path / "with/split.csv") == rows(tmp_path / "without/split.csv")
    run = tmp_path / "with"
    succeed("evaluate", f"predictions={run}/predictions", f"reference={run}/split.csv", f"output={tmp_path}/scored")
    assert read_json(tmp_path / "scored/scores.json")["scores"] == read_json(run / "scores.json")["scores"]
    assert not torch.equal(weights(tmp_path / "with")["head.weight"], weights(tmp_path / "without")["head.weight"])


def test_scores_and_report_carry_the_classes(run, tissues):
    labels, summary, report = find_label_map(tissues), read_json(run / "scores.json"), (run / "report.html").read_text()
    assert next(iter(summary["scores"])) == "class_mean_dice"
    assert summary["scores"]["dataset_dice_healthy_skin"]["value"] > 0.7
    assert list(summary["counts"]["support"]) == list(labels.names) and np.shape(summary["counts"]["confusion"]) == (
        7,
        7,
    )
    assert all(
        name in report and f"#{bytes(colour).hex()}" in report
        for name, colour in zip(labels.names, labels.colours, strict=True)
    )
    mask = Image.open(next((run / "predictions/masks").iterdir()))
    assert mask.getpalette()[:21] == [value for colour in labels.colours for value in colour]


def test_shares_are_of_the_wound_and_an_ulcer_run_finds_it_first(run, trained, samples, tmp_path):
    photos = f"input={samples / 'images'}"
    succeed("predict", f"run={trained}", photos, f"output={tmp_path / 'ulcers'}")
    succeed("predict", f"run={run}", f"ulcer_run={trained}", photos, f"output={tmp_path / 'tissues'}")
    labels, wounds = find_label_map(tmp_path / "tissues"), 0
    for row in rows(tmp_path / "tissues/predictions.csv"):
        mask = read_prediction(tmp_path / "tissues/masks" / f"{row['id']}.png", labels)
        outside = np.ones(mask.shape, bool)
        for box in close_ups(read_prediction(tmp_path / "ulcers/masks" / f"{row['id']}.png")):
            outside[box] = False
        assert not mask[outside].any() and "share_healthy_skin" not in row
        if area := np.isin(mask, [0, 2], invert=True).sum():
            wounds += 1
            assert float(row["share_granulation"]) == pytest.approx((mask == 3).sum() / area)
    assert wounds
    assert "wrong way round" in fail("predict", f"run={trained}", f"ulcer_run={run}", photos)
    assert "ulcer_run=" in fail("predict", f"run=[{trained},{run}]", photos)


def test_a_value_in_no_class_is_an_error_unless_it_is_ignored(tissues, tmp_path):
    root = shutil.copytree(tissues, tmp_path / "data")
    path = sorted((root / "masks").iterdir())[0]
    indices = np.array(Image.open(path))
    indices[:40, :40] = 77
    Image.fromarray(indices).save(path)
    words = (*TISSUE, *OWN, f"data.root={root}", f"output={tmp_path / 'run'}")
    message = fail(*words)
    assert path.name in message and "77" in message and "granulation" in message
    succeed(*words, "data.ignore=[77]")
