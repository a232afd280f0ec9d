"""`resume`: go on with a run, a set of folds, a multirun or a sweep, in its own folder."""

from dfu_lab.config.schema import Section, UserPath
from dfu_lab.runs import driver
from dfu_lab.runs.folder import RunFolder


class Settings(Section):
    run: UserPath
    trust: bool


def run(settings: Settings) -> None:
    folder = RunFolder(settings.run)
    if sweeps := folder.sweeps():
        from dfu_lab.runs.sweeps.search import Search

        for search in [Search(sweep, settings.trust) for sweep in sweeps]:
            search.run()
        return
    for fit in folder.fits():
        RunFolder.open(fit.path, settings.trust)
    driver.prepare(folder)
    driver.complete(folder)
