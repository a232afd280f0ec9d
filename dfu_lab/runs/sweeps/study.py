"""The Optuna study that a sweep's workers and trials share, in a journal file or a database."""

import warnings
from collections.abc import Callable
from pathlib import Path

import optuna
from filelock import FileLock
from optuna.storages import JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from sqlalchemy.exc import SQLAlchemyError

from dfu_lab.config.training import Training
from dfu_lab.errors import UserError
from dfu_lab.runs.folder import RunFolder

TRIALS_A_BRACKET = 10

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
warnings.filterwarnings("ignore", "The reported value is ignored")  # A resumed trial may repeat its last report.


class SharedStudy:
    """One connection to a sweep's study, which is made if need be. Each thread needs its own."""

    def __init__(self, sweep: RunFolder) -> None:
        url = sweep.settings.sweep.storage
        self.lock = FileLock(sweep.path / ".study.lock")
        # Hyperband draws a trial's bracket from this name, so it is fixed unless a database is shared.
        self.name = f"dfu_lab-{sweep.record.id}" if url else "dfu_lab"
        with self.lock:  # Workers that create a database's tables at once crash.
            self.storage = connect(url) if url else _journal(sweep.path / "study.journal")
            optuna.create_study(storage=self.storage, study_name=self.name, direction="maximize", load_if_exists=True)

    def load(self, seed: int = 0, pruner: optuna.pruners.BasePruner | None = None) -> optuna.Study:
        """Without a pruner TPE learns from all trials; under Hyperband it would see only one bracket's."""
        sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
        pruner = pruner or optuna.pruners.NopPruner()
        return optuna.load_study(study_name=self.name, storage=self.storage, sampler=sampler, pruner=pruner)

    def trial(self, study: optuna.Study, number: int) -> optuna.Trial:
        """A running trial, whichever process began it."""
        study_id = self.storage.get_study_id_from_name(self.name)
        return optuna.Trial(study, self.storage.get_trial_id_from_study_id_trial_number(study_id, number))


def can_prune(settings: Training) -> bool:
    """Trials are first compared after `min_epochs`, which must come before their end."""
    return settings.sweep.prune and settings.sweep.min_epochs < settings.trainer.max_epochs


def pruning(sweep: RunFolder, number: int) -> Callable[[int, float], bool]:
    """For the trial's rank 0: a function that reports an epoch's score and says whether to stop."""
    settings, shared = sweep.settings, SharedStudy(sweep)
    trial = shared.trial(shared.load(pruner=_hyperband(settings) if can_prune(settings) else None), number)

    def should_prune(epoch: int, score: float) -> bool:
        trial.report(score, epoch)
        return trial.should_prune()

    return should_prune


def _hyperband(settings: Training) -> optuna.pruners.HyperbandPruner:
    """Optuna's `max_resource` sets only the number of brackets, each of which starts comparing later than the last.

    A bracket prunes little until it holds several trials, and one that starts at the last epoch never does.
    """
    sweep = settings.sweep
    brackets = max(1, sweep.trials // TRIALS_A_BRACKET)
    latest = min(sweep.min_epochs * sweep.factor ** (brackets - 1), settings.trainer.max_epochs - 1)
    return optuna.pruners.HyperbandPruner(sweep.min_epochs, latest, sweep.factor)


def connect(url: str) -> RDBStorage:
    try:
        return RDBStorage(url)
    except (SQLAlchemyError, ImportError) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise UserError(f"sweep.storage: cannot open the database ({cause}). Check the URL and its driver.") from error


def _journal(path: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(path), lock_obj=_MendingLock(path)))  # type: ignore[arg-type]


class _MendingLock:
    """Unlike Optuna's lock it ends with its process, and it cuts off the half line of a writer that was killed.

    Appending after such a line would make the whole journal unreadable.
    """

    def __init__(self, journal: Path) -> None:
        self.journal, self.lock = journal, FileLock(journal.with_name(".journal.lock"))

    def acquire(self) -> bool:
        self.lock.acquire()
        with self.journal.open("rb+") as file:
            if file.seek(0, 2) and file.seek(-1, 2) >= 0 and file.read(1) != b"\n":
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self.lock.release()
