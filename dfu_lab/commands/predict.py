"""`predict`: masks, overlays, ulcer counts and areas for a photo or a folder of them."""

import logging

from dfu_lab.config.schema import PathList, Section, UserPath
from dfu_lab.data.images import find_photos, photo_ids
from dfu_lab.data.labels import ULCER
from dfu_lab.data.naming import locate
from dfu_lab.errors import UserError, refuse
from dfu_lab.hardware import best_device, memory_advice
from dfu_lab.runs.models import load_model, open_fits
from dfu_lab.runs.output import check_output, new_output
from dfu_lab.runs.prediction import write_predictions

log = logging.getLogger(__name__)


class Settings(Section):
    run: PathList
    ulcer_run: PathList | None
    input: UserPath
    output: UserPath | None
    flips: bool | None
    heatmaps: bool
    trust: bool


def run(settings: Settings) -> None:
    check_output(settings.output)
    files = find_photos(settings.input)
    photos = [file for file in files if file == settings.input or not locate(file, settings.input).is_mask] or files
    if len(photos) < len(files):
        log.info("Passing over %d files whose names or folders say that they are masks.", len(files) - len(photos))
    runs, finders = open_fits(settings.run, settings.trust), open_fits(settings.ulcer_run or [], settings.trust)
    model = load_model(runs, best_device(), settings.flips)
    finder = load_model(finders, best_device(), settings.flips) if finders else None
    if finder and (finder.labels != ULCER or model.labels == ULCER):
        raise UserError("ulcer_run must be an ulcer run, and run a tissue run. Are they the wrong way round?")
    if any(each.record.sample_data for each in [*runs, *finders]):
        log.warning("SAMPLE DATA: this model learnt from generated photos. It means nothing on real ones.")
    output = new_output(settings.output, "predict")
    named = dict(zip(photo_ids(photos, settings.input), photos, strict=True))
    with memory_advice("Lower inference.window in the run's config.yaml, or leave out heatmaps=true."):
        problems = write_predictions(model, named, output, settings.heatmaps, finder)
    log.info("Predicted %d of %d photos, into %s", len(photos) - len(problems), len(photos), output)
    refuse(problems)
