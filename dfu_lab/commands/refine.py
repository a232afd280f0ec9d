"""`refine`: masks or polygons to active-contour masks, and their agreement with the originals."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from dfu_lab.config.schema import Section, UserPath
from dfu_lab.data.cases import Case
from dfu_lab.data.contours import refine_mask
from dfu_lab.data.images import read_photo
from dfu_lab.data.layouts import find_cases
from dfu_lab.data.manifest import write_manifest
from dfu_lab.data.masks import read_mask, write_mask
from dfu_lab.data.tables import write_table
from dfu_lab.errors import refuse
from dfu_lab.files import write_json
from dfu_lab.progress import attempted, progress, threaded
from dfu_lab.runs.output import check_output, new_output
from dfu_lab.scoring.intervals import with_intervals
from dfu_lab.scoring.overlap import Counts, count_pixels, count_ulcers, overlap_ratios

log = logging.getLogger(__name__)

SCORES = ("image_dice", "dataset_dice", "image_iou", "dataset_iou")


class Data(Section):
    root: UserPath
    annotations: UserPath | None


class Contour(Section):
    reach: float = Field(gt=0, le=1)
    smoothing: float = Field(ge=0, le=1)
    steps: int = Field(ge=1)


class Settings(Section):
    data: Data
    output: UserPath | None
    contour: Contour


@dataclass(frozen=True)
class Refined:
    """A case that now names its refined mask, and how that compares with the original."""

    case: Case
    counts: Counts
    ulcers_before: int
    ulcers_after: int

    def row(self) -> dict[str, object]:
        return {
            "id": self.case.id,
            "dice": self.counts.dice,
            "iou": self.counts.iou,
            "ulcers_before": self.ulcers_before,
            "ulcers_after": self.ulcers_after,
            "pixels_before": self.counts.tp + self.counts.fn,
            "pixels_after": self.counts.tp + self.counts.fp,
        }


def run(settings: Settings) -> None:
    check_output(settings.output)
    cases = find_cases(settings.data.root, settings.data.annotations)
    _check_readable(cases)
    output = new_output(settings.output, "refine")
    work = partial(_refine, contour=settings.contour, folder=output / "masks")
    results = list(progress(threaded(work, cases), "Refining", len(cases)))

    rows = [result.row() for result in results]
    write_table(output / "cases.csv", rows, list(rows[0]))
    summary = _summary(results)
    write_json(output / "scores.json", {**summary, "contour": settings.contour.model_dump()})
    # Last, so that an interrupted folder cannot be trained on.
    write_manifest(output / "manifest.csv", [result.case for result in results])
    log.info(
        "Refined %d masks. Image Dice with the originals: %.3f. To train on them, use data.root=%s",
        len(results),
        summary["scores"]["image_dice"]["value"],
        output,
    )


def _original(case: Case) -> np.ndarray:
    assert case.mask is not None  # `find_cases` returns only labelled cases.
    return read_mask(case.mask, case.image)


def _check_readable(cases: Sequence[Case]) -> None:
    """Name every bad file at once, before anything is written."""

    def check(case: Case) -> None:
        read_photo(case.image, longest=64)
        _original(case)

    problems: list[str] = []
    list(progress(attempted(check, cases, problems), "Checking", len(cases)))
    refuse(problems)


def _refine(case: Case, contour: Contour, folder: Path) -> Refined:
    before = _original(case)
    after = refine_mask(read_photo(case.image), before, **contour.model_dump()).view(np.uint8)
    path = folder / f"{case.id}.png"
    write_mask(path, after)
    counts = count_pixels(after, before)
    return Refined(replace(case, mask=path), counts, count_ulcers(before), count_ulcers(after))


def _summary(results: Sequence[Refined]) -> dict[str, Any]:
    counts = [result.counts for result in results]
    ratios = overlap_ratios(counts)
    groups = [result.case.group or result.case.id for result in results]
    return {
        "scores": with_intervals({name: ratios[name] for name in SCORES}, groups),
        # The DFUC2022 paper reports agreement with this spread between photos, not with an interval.
        "standard_deviations": {name: float(ratios[name][0].std()) for name in ("image_dice", "image_iou")},
        "photos": len(results),
        "empty_photos": sum(not result.ulcers_before for result in results),
        "ulcers_before": sum(result.ulcers_before for result in results),
        "ulcers_after": sum(result.ulcers_after for result in results),
    }
