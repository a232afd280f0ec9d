"""A data set made ready for training: found, checked, grouped and split, with every leak dealt with."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dfu_lab.audit.cliques import thinned
from dfu_lab.config.training import Data
from dfu_lab.data import splits
from dfu_lab.data.cases import SPLITS, Case
from dfu_lab.data.layouts import find_cases
from dfu_lab.data.manifest import write_manifest
from dfu_lab.data.samples import sample_folder
from dfu_lab.data.store import PhotoStore
from dfu_lab.data.tables import read_table, table_path, write_table
from dfu_lab.errors import UserError, refuse
from dfu_lab.files import digest, fingerprint
from dfu_lab.progress import threaded
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.leaks import Kinship, Seen

log = logging.getLogger(__name__)


class Cohort:
    """The slow work is done once here, and then serves every fold or seed."""

    def __init__(self, data: Data, init_from: Path | None) -> None:
        self.data, self.init_from = data, init_from
        unpaired: list[str] = []
        cases = find_cases(data.root or sample_folder(data.seed, data.sample_patients), data.annotations, unpaired)
        if data.groups:
            cases = _with_saved_groups(cases, data.groups)
        store = PhotoStore(cases, data.size, unpaired)
        self.keys = dict(zip((case.id for case in cases), store.keys, strict=True))
        # Only whether there is an ulcer counts, so that redrawing the masks leaves the split as it was.
        self.strata = {case.id: f"{case.label} {has}" for case, has in zip(cases, store.has_ulcer, strict=True)}
        if not store.has_ulcer.any():
            raise UserError(f"data.root: every mask under {data.root} is empty, so there is nothing to learn.")
        self.earlier = _read_seen(RunFolder(init_from)) if init_from else []
        self.has_patients = all(case.group for case in cases)
        # Patients say which feet are the same, though not which photo was filed twice. Samples have no copies.
        method = "copies" if self.has_patients and data.grouping == "all" else data.grouping
        self.kinship = Kinship.of(cases, method if data.root else "none", self.earlier)
        self.cases = [
            replace(
                case,
                group=case.group if self.has_patients else f"group_{self.kinship.foot[case.id]:05}",
                split=case.split if data.keep_split else "",
            )
            for case in cases
        ]

    def write_split(self, run: RunFolder) -> None:
        """Record what the run will see. `split.csv` comes last, and marks the run as prepared."""
        data, fold = self.data, run.settings.fold
        if isinstance(fold, int):
            offered = splits.fold(self.cases, self.strata, fold, data.folds, data.val, data.seed)
        else:
            offered = splits.split(self.cases, self.strata, data.val, data.test, data.seed)
        distinct = self.kinship.without_copies(offered)
        cases = _thinned(distinct, data.thin) if data.thin else distinct
        if not any(case.split == "train" for case in cases):
            raise UserError(f"data.root: {data.root} leaves no photo to train on. Set data.keep_split=false.")
        seen_before = self.kinship.seen_before(cases)
        if seen_before and len(seen_before) == sum(case.split == "test" for case in cases):
            raise UserError(
                f"init_from: {self.init_from} has learnt from every test photo, so no clean score is possible. "
                "Hold out other photos, or set data.test=0."
            )
        notes = [*self._dropped(offered, distinct, cases), *self._cautions(cases, seen_before)]
        sizes = ", ".join(f"{sum(case.split == name for case in cases)} {name}" for name in SPLITS)
        log.info("\n".join([f"Photos: {sizes}.", *notes]))
        kept = {case.id for case in cases}
        if left_out := [case for case in offered if case.id not in kept]:
            write_manifest(run.path / "left_out.csv", left_out)
        learnt = [case.image for case in cases if case.split != "test"]
        seen = dict.fromkeys([*self.earlier, *zip(learnt, threaded(digest, learnt), strict=True)])
        write_table(run.seen, [{"image": image, "sha256": sha} for image, sha in seen], ["image", "sha256"])
        run.update(
            data_fingerprint=fingerprint([self.keys[case.id] for case in cases]),
            notes=notes,
            seen_before=seen_before,
        )
        write_manifest(run.split, cases)

    def _dropped(self, offered: Sequence[Case], distinct: Sequence[Case], cases: Sequence[Case]) -> Iterator[str]:
        if copies := len(offered) - len(distinct):
            yield f"Copies and crops of held-out photos left out of training: {copies}. They are in left_out.csv."
        if similar := len(distinct) - len(cases):
            yield f"Similar training photos left out by data.thin: {similar}. They are in left_out.csv."

    def _cautions(self, cases: Sequence[Case], seen_before: Sequence[str]) -> Iterator[str]:
        if seen_before:
            yield f"Test photos not scored, because the run in init_from has learnt from them: {len(seen_before)}."
        if self.kinship.unchecked:
            yield (
                f"The test score may not be clean: {self.kinship.unchecked} photos that the run in init_from learnt "
                "from are gone, so copies and crops of them could not be looked for."
            )
        unscored = set(seen_before)
        scored = [case for case in cases if case.id not in unscored]
        for split in "test", "val":
            if familiar := self.kinship.familiar(scored, split):
                total = sum(case.split == split for case in scored)
                yield f"{len(familiar)} of the {total} {split} photos show a foot seen in training, and so are easier."
        if not self.data.groups and all(case.group in case.image.parts for case in cases):
            yield f"Folders such as '{cases[0].group}' were taken to be patients. If they are not, use a manifest."
        if self.data.root and self.data.grouping == "none":
            yield "data.grouping=none: copies and repeated feet were not looked for, and may flatter the scores."
        elif self.data.grouping == "copies" and not self.has_patients:
            yield "data.grouping=copies: repeated feet were not looked for, and may flatter the scores."


def _with_saved_groups(cases: Sequence[Case], table: Path) -> list[Case]:
    groups: dict[Path, str] = {}
    problems = []
    for row in read_table(table, ["image", "group"]):
        if row["image"] and groups.setdefault(table_path(table, row["image"]).resolve(), row["group"]) != row["group"]:
            problems.append(f"{row.where}: {row['image']} is in two groups. Keep one row for it.")
    grouped = [replace(case, group=groups.get(case.image.resolve(), "")) for case in cases]
    problems += [f"{table}: it gives no group for {case.image}. Add one." for case in grouped if not case.group]
    refuse(problems)
    return grouped


def _read_seen(run: RunFolder) -> list[Seen]:
    return [(Path(row["image"]), row["sha256"]) for row in read_table(run.seen, ["image", "sha256"])]


def _thinned(cases: Sequence[Case], threshold: int) -> list[Case]:
    training = sorted((case for case in cases if case.split == "train"), key=lambda case: case.id)
    kept = thinned([case.image for case in training], [case.label for case in training], threshold)
    ids = {training[index].id for index in kept}
    return [case for case in cases if case.split != "train" or case.id in ids]
