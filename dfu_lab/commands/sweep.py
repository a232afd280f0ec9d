"""`sweep`: search an experiment's settings on its validation photos."""

from pathlib import Path

from dfu_lab.config.compose import Request
from dfu_lab.config.schema import checked
from dfu_lab.config.training import Training
from dfu_lab.errors import UserError
from dfu_lab.runs import driver
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.output import check_output
from dfu_lab.runs.preflight import preflight
from dfu_lab.runs.sweeps.search import Search
from dfu_lab.runs.sweeps.space import Space
from dfu_lab.runs.sweeps.study import connect


def run(request: Request) -> None:
    settings, space = _checked(request)
    with driver.fresh_output(settings) as path:
        search = _create(path, settings, space)
    search.run()


def run_many(request: Request) -> None:
    """A sweep for each combination, one after another."""
    jobs = {str(number): _checked(job) for number, job in enumerate(request.expanded())}
    with driver.fresh_output(jobs["0"][0]) as path:
        searches = [_create(path / name, *job) for name, job in jobs.items()]
        RunFolder.create(path, jobs["0"][0], "multirun", members=list(jobs))
    for search in searches:
        search.run()


def _checked(request: Request) -> tuple[Training, Space]:
    settings = checked(Training, request.compose())
    check_output(settings.output)
    if settings.fold == "all":
        raise UserError("fold=all: a sweep uses one split. Sweep with fold=0, then train its best.yaml with fold=all.")
    space = Space.compose(request, settings)
    for extreme in space.extremes():
        preflight(extreme)
    if settings.sweep.storage:
        connect(settings.sweep.storage)
    return settings, space


def _create(path: Path, settings: Training, space: Space) -> Search:
    driver.introduce(settings, path)
    space.write(path)
    search = Search(RunFolder.create(path, settings, "sweep"), trust=True)
    search.prepare()
    return search
