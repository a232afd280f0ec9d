"""`predict`: masks, overlays, ulcer counts and areas for a photo or a folder of them."""

import logging

from dfu_lab.config.schema import PathList, Section, UserPath
from dfu_lab.data.images import find_photos, photo_ids
from dfu_lab.data.naming import locate
from dfu_lab.errors import refuse
from dfu_lab.hardware import best_device
from dfu_lab.runs.models import load_predictor, open_fits
from dfu_lab.runs.output import check_output, new_output
from dfu_lab.runs.prediction import write_predictions

log = logging.getLogger(__name__)


class Settings(Section):
    run: PathList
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
    runs = open_fits(settings.run, settings.trust)
    predictors = [load_predictor(each, best_device(), settings.flips) for each in runs]
    if any(each.record.sample_data for each in runs):
        log.warning("SAMPLE DATA: this model learnt from generated photos. It means nothing on real ones.")
    output = new_output(settings.output, "predict")
    named = dict(zip(photo_ids(photos, settings.input), photos, strict=True))
    problems = write_predictions(predictors, named, output, settings.heatmaps)
    log.info("Predicted %d of %d photos, into %s", len(photos) - len(problems), len(photos), output)
    refuse(problems)
