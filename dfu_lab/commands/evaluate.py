"""`evaluate`: score saved masks against a reference."""

from dfu_lab.config.schema import Section, UserPath
from dfu_lab.data.pairing import pair_masks
from dfu_lab.runs.evaluation import Context, Evaluation, announce
from dfu_lab.runs.output import check_output, new_output


class Settings(Section):
    predictions: UserPath
    reference: UserPath
    output: UserPath | None


def run(settings: Settings) -> None:
    check_output(settings.output)
    evaluation = Evaluation(pair_masks(settings.predictions, settings.reference))
    output = new_output(settings.output, "evaluate")
    facts = {"Predictions": settings.predictions, "Reference": settings.reference}
    evaluation.write(output, Context("Evaluation", facts))
    announce(output)
