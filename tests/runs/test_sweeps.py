"""Sweeps, with a real process for every rank of every trial."""

import json
import logging

import optuna
import psutil
import pytest

from dfu_lab.config.compose import Request
from dfu_lab.config.schema import checked
from dfu_lab.config.training import Training
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.sweeps.space import Space
from tests.driving import SHORT, TINY, fail, read_json, rows, started, succeed, survivors, wait_until
from tests.faults import FAULTY

SWEEP = ("sweep", *TINY, FAULTY, "trainer.max_epochs=3")


def states(sweep):
    return [row["state"] for row in rows(sweep / "trials.csv")]


def test_a_two_rank_trial_is_pruned_on_both_and_one_out_of_memory_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTS", json.dumps({"trial_0": "memory", "trial_1": 0.9, "trial_2": 0.1}))
    succeed(*SWEEP, "trainer=ddp", "sweep.trials=3", f"output={tmp_path}")
    assert states(tmp_path) == ["FAIL", "COMPLETE", "PRUNED"]
    assert list(rows(tmp_path / "trials.csv")[0])[:4] == ["number", "state", "value", "optimizer.lr"]
    for rank in 0, 1:
        assert len((tmp_path / f"trial_2/steps_{rank}.txt").read_text().splitlines()) == 3
        assert (tmp_path / f"trial_2/parameters_{rank}.pt").exists()
    assert "Out of memory" in (tmp_path / "report.html").read_text()
    validation = {row["id"] for row in rows(tmp_path / "split.csv") if row["split"] == "val"}
    assert {path.stem for path in (tmp_path / "trial_1/predictions/masks").iterdir()} == validation


def test_trials_that_diverge_or_hang_fail_alone_and_the_best_reruns(tmp_path, monkeypatch, caplog):
    sweep = tmp_path / "sweep"
    monkeypatch.setenv("FAULTS", json.dumps({"trial_0": "hang", "trial_1": "diverge"}))
    words = ("sweep=tissue_paper", "sweep.trials=3", "sweep.workers=2", "launcher.stall_seconds=20")
    with caplog.at_level(logging.WARNING):
        succeed(*SWEEP, *words, f"sweep.storage=sqlite:///{tmp_path}/study.db", f"output={sweep}")
    assert "No trial can be pruned" in caplog.text
    assert states(sweep) == ["FAIL", "FAIL", "COMPLETE"]
    assert "hung" in (sweep / "trial_0/error.txt").read_text()
    assert "diverged" in (sweep / "trial_1/error.txt").read_text()

    succeed(f"experiment={sweep / 'best.yaml'}", f"output={tmp_path / 'best'}")
    assert (tmp_path / "best/model.safetensors").read_bytes() == (sweep / "trial_2/model.safetensors").read_bytes()
    assert read_json(tmp_path / "best/scores.json")["split"] == "test"


def test_after_kill_9_resume_finishes_the_asked_trials(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTS", json.dumps({"trial_1": "hang"}))
    with started(*SWEEP, "sweep.trials=3", "sweep.prune=false", f"output={tmp_path}") as process:
        wait_until((tmp_path / "trial_1/hanging").exists, process)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert children and not survivors(children)
    with (tmp_path / "study.journal").open("a") as journal:
        journal.write('{"op_code":5,"worker_id":"cut off in the mid')
    (tmp_path / "trial_1/steps_0.txt").unlink()
    finished, cut_off = (tmp_path / "trial_0/last.ckpt").stat().st_mtime_ns, RunFolder(tmp_path / "trial_1").settings

    monkeypatch.setenv("FAULTS", json.dumps({"trial_2": "killed in a write"}))
    assert "trust=true" in fail("resume", f"run={tmp_path}")
    with monkeypatch.context() as patch:
        patch.setenv("FAULTS", json.dumps({"trial_1": "full disk"}))
        assert "free space" in fail("resume", f"run={tmp_path}", "trust=true")  # Which costs no trial.
    succeed("resume", f"run={tmp_path}", "trust=true")
    assert states(tmp_path) == ["COMPLETE"] * 3 and (tmp_path / "trial_2/struck").exists()
    rates = [float(row["optimizer.lr"]) for row in rows(tmp_path / "trials.csv")]
    assert len(set(rates)) == 3 and rates[1] == cut_off.optimizer["lr"]
    assert (tmp_path / "trial_0/last.ckpt").stat().st_mtime_ns == finished
    assert (tmp_path / "trial_1/steps_0.txt").read_text().startswith("1 ")


def test_the_tissue_papers_space_chooses_among_optimisers():
    request = Request("train", ("sweep=tissue_paper", "optimizer=adamw"))
    space, study = (
        Space.compose(request, checked(Training, request.compose())),
        optuna.create_study(sampler=optuna.samplers.RandomSampler(0)),
    )
    trials = [space.settings(space.suggest(study.ask())) for _ in range(60)]
    assert {trial.optimizer["_target_"].split(".")[-1] for trial in trials} == {"Adam", "SGD", "RMSprop"}
    assert all(("momentum" in trial.optimizer) == trial.optimizer["_target_"].endswith("SGD") for trial in trials)
    assert all(2 <= trial.data.batch_size <= 20 and 1e-7 <= trial.optimizer["lr"] <= 0.1 for trial in trials)


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        ("optimizer.lrr: {low: 1, high: 2}", "Did you mean 'lr'"),
        ("trainer.clipp: {low: 1, high: 2}", "Did you mean 'clip'"),
        ("optimizer: {choices: [adam, sdg]}", "Did you mean 'sgd'"),
        ("data.batch_size: {low: 0, high: 2}", "data.batch_size"),
        ("data.seed: {low: 0, high: 2}", "same in every trial"),
    ],
)
def test_a_bad_space_is_refused_before_the_start(space, expected, tmp_path):
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep/mine.yaml").write_text(f"defaults: [base]\nspace:\n  {space}")
    assert expected in fail(*SWEEP, "sweep=mine", "--config-dir", tmp_path, f"output={tmp_path / 'out'}")
    assert not (tmp_path / "out").exists()


def test_a_grid_of_sweeps_trains_each_first_stage_once(tmp_path):
    words = ("experiment=tissue_transfer_paper", *SHORT, "sweep.trials=1", "transfer=none,wound_paper")
    succeed("sweep", "--multirun", *words, f"output={tmp_path}")
    succeed("resume", f"run={tmp_path}")
    assert [states(tmp_path / name) for name in "01"] == [["COMPLETE"], ["COMPLETE"]]
    assert list(tmp_path.glob("**/stage_1")) == [tmp_path / "1/stage_1"]
    assert str(tmp_path / "1/stage_1") in (tmp_path / "1/trial_0/report.html").read_text()
