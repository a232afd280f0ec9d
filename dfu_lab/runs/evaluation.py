"""Scoring saved masks, for `evaluate` and for every run: `scores.json`, `cases.csv` and `report.html`."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dfu_lab.data.images import read_photo, working_size
from dfu_lab.data.pairing import MaskPair
from dfu_lab.data.tables import write_table
from dfu_lab.errors import refuse
from dfu_lab.files import write_json
from dfu_lab.progress import attempted, progress
from dfu_lab.reports.overlays import outlined
from dfu_lab.reports.page import embedded, write_page
from dfu_lab.scoring.intervals import Score, with_intervals
from dfu_lab.scoring.overlap import MEANINGS, Counts, count_pixels, overlap_ratios

log = logging.getLogger(__name__)

SAMPLE_NOTICE = "SAMPLE DATA: these photos are generated. The scores say nothing about real ones."
SHOWN, SHOWN_SIDE = 8, 400


@dataclass(frozen=True)
class Context:
    """What is reported beside the scores.

    Attributes:
        folds: Each score's `mean`, `std` and `values` over the folds.
        curves: A chart, as `reports.charts` makes them.
    """

    title: str
    facts: Mapping[str, object]
    split: str = ""
    notes: Sequence[str] = ()
    sample_data: bool = False
    folds: Mapping[str, Any] = field(default_factory=dict)
    curves: str = ""
    config: str = ""


class Evaluation:
    """Reads every pair of masks once. All that cannot be read are reported together."""

    def __init__(self, pairs: Sequence[MaskPair]) -> None:
        problems: list[str] = []
        counted = attempted(lambda pair: count_pixels(*pair.read()), pairs, problems)
        self.cases: list[tuple[MaskPair, Counts]] = list(progress(counted, "Scoring", len(pairs)))
        refuse(problems)
        self.groups = [pair.group or pair.id for pair in pairs]

    @cached_property
    def scores(self) -> dict[str, Score]:
        counts = [counts for _, counts in self.cases]
        return with_intervals(overlap_ratios(counts), self.groups) if counts else {}

    def write(self, folder: Path, context: Context) -> None:
        rows = [
            {"id": pair.id, "group": group, "dice": counts.dice, "iou": counts.iou, **counts._asdict()}
            for (pair, counts), group in zip(self.cases, self.groups, strict=True)
        ]
        write_table(folder / "cases.csv", rows, ["id", "group", "dice", "iou", *Counts._fields])
        ulcer_free = [counts for _, counts in self.cases if counts.tp + counts.fn == 0]
        summary = {
            "scores": self.scores,
            "split": context.split,
            "counts": {
                "photos": len(self.cases),
                "groups": len(set(self.groups)),
                "ulcer_free": len(ulcer_free),
                "empty_against_empty": sum(counts.fp == 0 for counts in ulcer_free),
            },
            "sample_data": context.sample_data,
            "notes": [SAMPLE_NOTICE] * context.sample_data + list(context.notes),
            "folds": context.folds,
        }
        write_json(folder / "scores.json", summary)
        page = {**vars(context), **summary, "meanings": MEANINGS, "galleries": self._galleries()}
        write_page(folder / "report.html", "scores", page)

    def _galleries(self) -> dict[str, list[dict[str, object]]]:
        ranked = sorted(self.cases, key=lambda case: case[1].dice)
        worst = ranked[: min(SHOWN, (len(ranked) + 1) // 2)]
        best = [case for case in ranked[len(worst) :][::-1] if case[1].tp][: SHOWN // 2]
        return {
            heading: [{"id": pair.id, "dice": counts.dice, "picture": _picture(pair)} for pair, counts in cases]
            for heading, cases in {"Best cases": best, "Worst cases": worst}.items()
        }


def announce(folder: Path) -> None:
    """Log the headline scores, and where the report is."""
    summary = json.loads((folder / "scores.json").read_bytes())
    where = " ".join(filter(None, [str(summary["counts"]["photos"]), summary["split"], "photos"]))
    for name in ("image_dice", "dataset_dice"):
        if score := summary["scores"].get(name):
            interval = "" if score["low"] is None else f" ({score['low']:.3f} to {score['high']:.3f})"
            log.info("%s %.3f%s on %s", name, score["value"], interval, where)
    if summary["sample_data"]:
        log.info(SAMPLE_NOTICE)
    log.info("Report: %s", folder / "report.html")


def _picture(pair: MaskPair) -> str:
    predicted, reference = pair.read()
    blank = np.full((*working_size(reference.shape, SHOWN_SIDE), 3), 48, np.uint8)
    return embedded(outlined(read_photo(pair.photo, SHOWN_SIDE) if pair.photo else blank, predicted, reference))
