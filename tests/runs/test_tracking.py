import json
import socket

import pytest

from tests.driving import TINY, fail, read_json, rows, started


def records(file):
    """W&B's log: a 7-byte header, then blocks of 32 KiB whose chunks each have a header of their own."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, at, pending = file.read_bytes(), 7, b""
    while at + 7 <= len(content):
        if 32768 - at % 32768 < 7:
            at += 32768 - at % 32768
            continue
        length, kind = int.from_bytes(content[at + 4 : at + 6], "little"), content[at + 6]
        pending, at = pending + content[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):  # Whole, or the last of several.
            yield Record.FromString(pending)
            pending = b""


@pytest.fixture(autouse=True)
def no_account(tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.delenv("WANDB_MODE", raising=False)
    for name in "NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR":
        monkeypatch.setenv(name, str(tmp_path / name))


def test_an_offline_run_holds_the_scores_and_no_names(samples, tmp_path):
    run = tmp_path / "ward seven"
    words = (f"data.root={samples}", "budget=demo", "data.grouping=none", "fold=1", "logger=wandb")
    with started(*TINY, *words, "logger.wandb.offline=true", f"output={run}") as process:
        assert process.wait() == 0
    (file,) = run.glob("wandb/offline-run-*/*.wandb")
    logged = list(records(file))
    summary = {item.key: json.loads(item.value_json) for record in logged for item in record.summary.update if item.key}
    assert summary["image_dice"] == read_json(run / "scores.json")["scores"]["image_dice"]["value"]
    assert summary["state"] == "complete"
    assert sum(record.HasField("history") for record in logged) == len(rows(run / "metrics.csv"))
    (start,) = (record.run for record in logged if record.HasField("run"))
    assert start.display_name == "dfuc2022_patch-fold_1" and start.run_group.endswith(
        read_json(run / "run.json")["family"]
    )
    assert "optimizer" in {item.key for item in start.config.update}
    sent = "".join(map(str, logged)) + "".join(path.name for path in file.parent.glob("files/**/*"))
    assert [text for text in ("ward seven", "visit", ".jpg", tmp_path.parts[2], samples.name) if text in sent] == []
    assert start.host != socket.gethostname()


def test_without_a_login_it_says_what_to_do(tmp_path):
    assert "wandb login" in fail(*TINY, "logger=wandb", f"output={tmp_path / 'run'}")
