"""`sweep`: search an experiment's settings on its validation photos."""

from dfu_lab.config.compose import Request
from dfu_lab.config.schema import checked
from dfu_lab.config.training import Training
from dfu_lab.errors import UserError
from dfu_lab.runs import driver
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.output import check_output
from dfu_lab.runs.sweeps.search import Search
from dfu_lab.runs.sweeps.space import Space
from dfu_lab.runs.sweeps.study import connect


def run(request: Request) -> None:
    settings = checked(Training, request.compose())
    check_output(settings.output)
    if settings.fold == "all":
        raise UserError("fold=all: a sweep uses one split. Sweep with fold=0, then train its best.yaml with fold=all.")
    space = Space.compose(request, settings)
    for extreme in space.extremes():
        driver.preflight(extreme)
    if settings.sweep.storage:
        connect(settings.sweep.storage)
    with driver.fresh_output(settings) as path:
        driver.introduce(settings, path)
        space.write(path)
        search = Search(RunFolder.create(path, settings, "sweep"), trust=True)
        search.prepare()
    search.run()
