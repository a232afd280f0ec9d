"""Scoring saved masks, for `evaluate` and for every run: `scores.json`, `cases.csv` and `report.html`."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dfu_lab.data.images import read_photo, working_size
from dfu_lab.data.labels import LabelMap
from dfu_lab.data.pairing import MaskPair
from dfu_lab.data.tables import write_table
from dfu_lab.errors import refuse
from dfu_lab.files import write_json
from dfu_lab.progress import attempted, progress
from dfu_lab.reports.overlays import compared
from dfu_lab.reports.page import embedded, write_page
from dfu_lab.scoring.intervals import with_intervals
from dfu_lab.scoring.schemes import scheme_for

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

    def __init__(self, pairs: Sequence[MaskPair], labels: LabelMap) -> None:
        self.pairs, self.labels, self.scheme = pairs, labels, scheme_for(labels)
        problems: list[str] = []
        counted = attempted(lambda pair: self.scheme.count(*pair.read()), pairs, problems)
        self.results = [result for _, result in progress(counted, "Scoring", len(pairs))]
        refuse(problems)
        self.groups = [pair.group or pair.id for pair in pairs]
        self.scores = with_intervals(self.scheme.ratios(self.results), self.groups) if pairs else {}

    def write(self, folder: Path, context: Context) -> None:
        rows = [
            {"id": pair.id, "group": group, **self.scheme.row(result)}
            for pair, group, result in zip(self.pairs, self.groups, self.results, strict=True)
        ]
        write_table(folder / "cases.csv", rows, list(rows[0]) if rows else ["id", "group", "dice"])
        summary = {
            "scores": self.scores,
            "split": context.split,
            "counts": {"photos": len(rows), "groups": len(set(self.groups)), **self.scheme.tallies(self.results)},
            "sample_data": context.sample_data,
            "notes": [SAMPLE_NOTICE] * context.sample_data + list(context.notes),
            "folds": context.folds,
        }
        write_json(folder / "scores.json", summary)
        page = {**vars(context), **summary, "scheme": self.scheme, "labels": self.labels}
        write_page(
            folder / "report.html", "scores", page | {"galleries": self._galleries([row["dice"] for row in rows])}
        )

    def _galleries(self, dice: Sequence[float]) -> dict[str, list[dict[str, object]]]:
        ranked = sorted(range(len(dice)), key=dice.__getitem__)
        worst = ranked[: min(SHOWN, (len(ranked) + 1) // 2)]
        best = [n for n in ranked[len(worst) :][::-1] if not self.scheme.is_empty(self.results[n])][: SHOWN // 2]
        return {
            heading: [{"id": self.pairs[n].id, "dice": dice[n], "picture": _picture(self.pairs[n])} for n in cases]
            for heading, cases in {"Best cases": best, "Worst cases": worst}.items()
        }


def announce(folder: Path) -> None:
    """Log the headline scores, and where the report is."""
    summary = json.loads((folder / "scores.json").read_bytes())
    where = " ".join(filter(None, [str(summary["counts"]["photos"]), summary["split"], "photos"]))
    for name, score in list(summary["scores"].items())[:2]:
        interval = "" if score["low"] is None else f" ({score['low']:.3f} to {score['high']:.3f})"
        log.info("%s %.3f%s on %s", name, score["value"], interval, where)
    if summary["sample_data"]:
        log.info(SAMPLE_NOTICE)
    log.info("Report: %s", folder / "report.html")


def _picture(pair: MaskPair) -> str:
    predicted, reference = pair.read()
    blank = np.full((*working_size(reference.shape, SHOWN_SIDE), 3), 48, np.uint8)
    picture = read_photo(pair.photo, SHOWN_SIDE) if pair.photo else blank
    return embedded(compared(picture, predicted, reference, pair.labels))
