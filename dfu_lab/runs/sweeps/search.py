"""Running a sweep. Any number of these, on any nodes that share the folder, can work on it at once.

A worker holds a file lock on each trial that it runs. The lock ends with the process, so a running trial
that nobody holds was cut off, and the next free worker goes on with it under the same number.
"""

import logging
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from optuna.trial import TrialState

from dfu_lab.config.components import require_known
from dfu_lab.errors import Outage, UserError
from dfu_lab.files import atomic
from dfu_lab.progress import bar
from dfu_lab.runs.cohort import Cohort
from dfu_lab.runs.driver import run_fits
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.launcher import Launcher
from dfu_lab.runs.preflight import check_validation
from dfu_lab.runs.sweeps.space import Space
from dfu_lab.runs.sweeps.study import SharedStudy, can_prune
from dfu_lab.runs.sweeps.summary import summarise, trial_path

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5


class Search:
    def __init__(self, sweep: RunFolder, trust: bool) -> None:
        self.sweep, self.settings = sweep, sweep.settings
        self.space = Space.read(sweep.path, self.settings)
        if not trust:
            for settings in self.space.extremes():
                require_known(settings, sweep.path)
            for record in sweep.path.glob("*/run.json"):
                RunFolder.open(record.parent, trust)
        self.launcher = Launcher(self.settings, self.settings.sweep.trials, self.settings.sweep.workers)

    def prepare(self) -> None:
        """Split the data once, for all trials."""
        if not self.sweep.split.exists():
            Cohort(self.settings.data, self.sweep.record.labels, self.settings.init_from).write_split(self.sweep)
            check_validation(self.sweep)

    def run(self) -> None:
        if self.settings.sweep.prune and not can_prune(self.settings):
            log.warning(
                "No trial can be pruned: they are first compared after sweep.min_epochs=%d, but end at "
                "trainer.max_epochs=%d. Lower the first or raise the second.",
                self.settings.sweep.min_epochs,
                self.settings.trainer.max_epochs,
            )
        self.prepare()
        if (stage := self.sweep.first_stage) and not stage.finished:
            run_fits([stage])
        study = SharedStudy(self.sweep).load()
        done = sum(trial.state.is_finished() for trial in study.trials)
        with bar("Trials", self.settings.sweep.trials, done) as self.shown:
            self.launcher.in_parallel(self._work)
        summarise(self.sweep, self.space, study)

    def _work(self, slot: int) -> None:
        shared = SharedStudy(self.sweep)
        while not self.launcher.stop.is_set():
            with shared.lock:
                study = shared.load()
                trials = study.get_trials(deepcopy=False)
                running = [trial.number for trial in trials if trial.state == TrialState.RUNNING]
                claim = next(filter(None, map(self._claim, running)), None)
                if claim is None and len(trials) < self.settings.sweep.trials:
                    claim = self._claim(study.ask().number)
            if claim is not None:
                number, lock = claim
                try:
                    self._run_trial(shared, number, slot)
                finally:
                    lock.release()
            elif running:  # Another worker's, which may yet be cut off.
                self.launcher.stop.wait(POLL_SECONDS)
            else:
                return

    def _claim(self, number: int) -> tuple[int, FileLock] | None:
        lock = FileLock(trial_path(self.sweep, number) / ".worker.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return None
        return number, lock

    def _run_trial(self, shared: SharedStudy, number: int, slot: int) -> None:
        # A seed for each trial, or a restarted sweep would propose its first trials again.
        study = shared.load(seed=int(np.random.SeedSequence([self.settings.seed, number]).generate_state(1)[0]))
        if study.get_trials(deepcopy=False)[number].state.is_finished():
            return  # Its worker finished it between our reading the study and taking the lock.
        values = self.space.suggest(shared.trial(study, number))
        run = RunFolder(trial_path(self.sweep, number))
        try:
            if not run.split.exists():
                self._create(run.path, number, values)
        except Outage:
            raise
        except UserError as error:  # Values that are each fine can still clash.
            failure: str | None = str(error)
        else:
            failure = self.launcher.run(run, slot, quiet=True)
        if failure:
            shared.trial(study, number).set_user_attr("failure", failure)
            study.tell(number, state=TrialState.FAIL)
        elif run.record.state == "pruned":
            study.tell(number, state=TrialState.PRUNED)
        else:
            study.tell(number, run.record.value)
        outcome = f"failed. {failure}" if failure else f"{run.record.state}, {run.record.value:.3f}"
        self.shown.clear()
        log.info("Trial %d: %s", number, outcome)
        self.shown.update()

    def _create(self, path: Path, number: int, values: dict) -> None:
        record = self.sweep.record
        facts = {"family": record.id, "data_fingerprint": record.data_fingerprint, "notes": record.notes}
        run = RunFolder.create(path, self.space.settings(values), "run", trial=number, labels=record.labels, **facts)
        for source, target in (self.sweep.seen, run.seen), (self.sweep.split, run.split):
            with atomic(target) as file:
                file.write(source.read_bytes())
