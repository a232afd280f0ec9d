from pathlib import Path

import numpy as np
import pytest

from dfu_lab.__main__ import main
from dfu_lab.audit.inputs import gather_cases
from dfu_lab.data.tables import read_table


def mask(left, right):
    pixels = np.zeros((160, 200), np.uint8)
    pixels[40:80, left:right] = 255
    return pixels


@pytest.fixture
def data(tmp_path, skin, save):
    """FUSeg's layout. validation/c mirrors train/a with half its mask; test/d is train/b."""
    for name, pixels, outline in [
        ("train/{}/a.png", skin(0), mask(20, 60)),
        ("train/{}/b <i>.png", skin(1), mask(20, 60)),
        ("validation/{}/c.png", skin(0)[:, ::-1], mask(20, 40)[:, ::-1]),
    ]:
        save("data/" + name.format("images"), pixels)
        save("data/" + name.format("labels"), outline)
    save("data/test/images/d.png", skin(1))
    (tmp_path / "data/test/images/e.jpg").write_text("not a photo")
    return tmp_path / "data"


def test_the_audit_writes_pairs_groups_and_a_report(data, tmp_path):
    output = tmp_path / "out"
    assert main(["audit", f"input={data}", "audit.method=copies", f"output={output}"]) == 0
    mirrored, identical = read_table(output / "pairs.csv", ["first", "second", "kind", "score"])
    assert (Path(mirrored["second"]).name, mirrored["kind"]) == ("c.png", "near_copy")
    assert mirrored.number("mask_dice") == pytest.approx(2 / 3, abs=0.01)
    assert (identical["kind"], identical["across_splits"], identical["mask_dice"]) == (
        "identical",
        "True",
        "",
    )
    assert [row["group"] for row in read_table(output / "groups.csv", ["image", "group"])] == list("01012")
    page = (output / "report.html").read_text()
    assert page.index("Leaks across splits (2)") < page.index("Copies whose labels disagree (1)")
    assert "e.jpg" in page
    assert "<i>" not in page


def test_blocks_adds_dupegurus_table_and_the_study(data, tmp_path):
    output = tmp_path / "out"
    assert main(["audit", f"input={data}", "audit.method=blocks", "audit.threshold=95", f"output={output}"]) == 0
    assert [(row["kind"], row["score"]) for row in read_table(output / "pairs.csv", ["kind"])] == [("blocks", "100")]
    assert (output / "dupeguru.csv").read_text().startswith("Group ID,Filename,Folder,Size (KB),Dimensions,Match %")
    rows = read_table(output / "study.csv", ["threshold", "scope"])
    assert [row["pairs"] for row in rows if row["scope"] == "across test and train"][-1] == "1"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["audit.threshold=80"], "takes no threshold"),
        (["audit.method=ssim", "audit.threshold=80"], "from 0 to 1"),
        (["audit.method=blocks", "audit.threshold=0.8"], "whole number"),
        (["audit.match_scaled=true"], "is for audit.method=blocks"),
    ],
)
def test_a_setting_that_does_not_fit_the_method_is_refused(tmp_path, capsys, words, message):
    assert main(["audit", f"input={tmp_path}", *words]) == 1
    assert message in capsys.readouterr().err


def test_splits_are_read_from_the_folders_given(data):
    cases = gather_cases([data / "train/images", data / "test", data / "test/images/d.png"], [])
    assert [case.split for case in cases] == ["train", "train", "test", "test"]


def test_classes_come_from_folders_or_the_challenge_table(tmp_path, skin, save):
    for name in ("types/D/1.jpg", "types/V/1.jpg", "c/DFUC2021_test/4.jpg"):
        save(name, skin(0))
    for name in ("2.jpg", "3.jpg"):
        save(f"c/DFUC2021_train/images/{name}", skin(0))
    table = "image,none,infection,ischaemia,both\n2.jpg,0.0,1.0,0.0,0.0\n3.jpg,,,,\n"
    (tmp_path / "c/DFUC2021_train/train.csv").write_text(table)
    found = [(case.split, case.label) for case in gather_cases([tmp_path / "types", tmp_path / "c"], [])]
    assert found == [("", "D"), ("", "V"), ("train", "infection"), ("unlabelled", ""), ("test", "")]


def test_masks_that_do_not_pair_up_are_noted_and_not_audited(data):
    (data / "train/labels/a.png").unlink()
    notes = []
    assert len(gather_cases([data], notes)) == 5
    assert "a photo without a mask" in notes[0]
