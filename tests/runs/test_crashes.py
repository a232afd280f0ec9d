"""Real processes, killed and resumed."""

import json
import signal

import psutil
import pytest
import torch

from tests.driving import TINY, fail, rows, started, succeed, survivors, wait_until
from tests.faults import FAULTY

# With weight averaging and a schedule, so that all that a resumed fit must restore is in play.
FIT = (*TINY, FAULTY, "trainer.max_epochs=3", "trainer.averaging=0.9")


@pytest.fixture(scope="module")
def unbroken(private_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    succeed(*FIT, f"output={folder}")
    return (folder / "model.safetensors").read_bytes()


def epochs_in_checkpoint(run):
    return len(torch.load(run / "last.ckpt", weights_only=True)["callbacks"]["Epochs"]["history"])


@pytest.mark.parametrize(("fault", "status"), [("killed in a write", -signal.SIGKILL), ("full disk", 1)])
def test_a_failed_write_leaves_the_last_checkpoint_and_resumes_exactly(
    fault, status, unbroken, tmp_path, monkeypatch, capfd
):
    run = tmp_path / "run"
    with monkeypatch.context() as patch:
        patch.setenv("FAULTS", json.dumps({"run": fault}))
        with started(*FIT, f"output={run}") as process:
            assert process.wait() == status
    assert ("last.ckpt: cannot write it" in capfd.readouterr().err) == (fault == "full disk")
    assert epochs_in_checkpoint(run) == 1
    (run / "steps_0.txt").unlink()
    succeed("resume", f"run={run}", "trust=true")
    assert (run / "model.safetensors").read_bytes() == unbroken
    assert [line[0] for line in (run / "steps_0.txt").read_text().splitlines()] == list("111222")
    assert [row["epoch"] for row in rows(run / "metrics.csv")] == ["1", "2", "3"]
    assert not list(run.glob(".*.partial"))


@pytest.mark.parametrize(
    ("number", "trainer"), [(signal.SIGTERM, "single"), (signal.SIGTERM, "ddp"), (signal.SIGINT, "ddp")]
)
def test_signals_leave_no_process_and_exit_non_zero(number, trainer, tmp_path, monkeypatch):
    run = tmp_path / "run"
    monkeypatch.setenv("FAULTS", json.dumps({"run": "hang"}))
    with started(*FIT, f"trainer={trainer}", f"output={run}") as process:
        wait_until((run / "hanging").exists, process)
        assert "another process" in fail("resume", f"run={run}", "trust=true")
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert len(children) == (2 if trainer == "ddp" else 0) and not survivors(children)
    assert epochs_in_checkpoint(run) == 1


def test_a_run_cut_off_at_any_stage_finishes_the_same(unbroken, tmp_path):
    succeed(*FIT, f"output={tmp_path}")
    record = (tmp_path / "run.json").read_text().replace('"complete"', '"unfinished"')
    for lost in ["model.safetensors", "scores.json"], ["model.safetensors", "last.ckpt", "split.csv"]:
        (tmp_path / "run.json").write_text(record)
        for name in lost:
            (tmp_path / name).unlink()
        succeed("resume", f"run={tmp_path}", "trust=true")
        assert (tmp_path / "model.safetensors").read_bytes() == unbroken and (tmp_path / "scores.json").exists()


def test_resume_refuses_changed_data_and_pickled_code(tmp_path):
    succeed(*TINY, f"output={tmp_path}")
    (tmp_path / "run.json").write_text((tmp_path / "run.json").read_text().replace('"complete"', '"unfinished"'))
    torch.save({"callbacks": range(3), "code": print}, tmp_path / "last.ckpt")
    assert "more than weights" in fail("resume", f"run={tmp_path}")
    (tmp_path / "last.ckpt").unlink()
    (tmp_path / "split.csv").write_text("".join((tmp_path / "split.csv").read_text().splitlines(True)[:-1]))
    assert "have changed" in fail("resume", f"run={tmp_path}")
