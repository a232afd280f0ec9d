"""`train`: a run, a set of folds, or with `--multirun` one of those for each combination of overrides."""

from dfu_lab.config.compose import Request
from dfu_lab.config.schema import checked
from dfu_lab.config.training import Training
from dfu_lab.runs import driver
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.output import check_output
from dfu_lab.runs.preflight import preflight

Settings = Training


def run(settings: Training) -> None:
    check_output(settings.output)
    preflight(settings)
    with driver.fresh_output(settings) as path:
        driver.introduce(settings, path)
        folder = driver.create(path, settings)
        driver.prepare(folder)
    driver.complete(folder)


def run_many(request: Request) -> None:
    jobs = {str(number): checked(Training, job.compose()) for number, job in enumerate(request.expanded())}
    check_output(jobs["0"].output)
    for settings in jobs.values():
        preflight(settings)
    with driver.fresh_output(jobs["0"]) as path:
        family = RunFolder.new_id()
        for name, settings in jobs.items():
            driver.introduce(settings, path / name)
            driver.create(path / name, settings, family=family)
        folder = RunFolder.create(path, jobs["0"], "multirun", members=list(jobs), family=family)
        driver.prepare(folder)
    driver.complete(folder)
