"""`evaluate`: score saved masks against a reference."""

from dfu_lab.config.schema import Section, UserPath
from dfu_lab.config.training import Text
from dfu_lab.data.labels import ULCER, LabelMap, find_label_map, label_map
from dfu_lab.data.pairing import pair_masks
from dfu_lab.runs.evaluation import Context, Evaluation, announce
from dfu_lab.runs.output import check_output, new_output


class Settings(Section):
    predictions: UserPath
    reference: UserPath
    classes: list[Text] | dict[Text, Text] | None
    ignore: list[Text]
    output: UserPath | None


def run(settings: Settings) -> None:
    check_output(settings.output)
    labels = _labels(settings)
    evaluation = Evaluation(pair_masks(settings.predictions, settings.reference, labels), labels)
    output = new_output(settings.output, "evaluate")
    facts = {"Predictions": settings.predictions, "Reference": settings.reference}
    evaluation.write(output, Context("Evaluation", facts))
    announce(output)


def _labels(settings: Settings) -> LabelMap:
    """The classes asked for, or else those of a label map beside either side. With none, ulcer and background."""
    if settings.classes:
        return label_map(settings.classes, settings.ignore, settings.reference)
    for side in settings.predictions, settings.reference:
        if find_label_map(side):
            return label_map(None, settings.ignore, side)
    return ULCER
