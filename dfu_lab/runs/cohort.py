"""A data set made ready for training: found, checked, grouped and split, with every leak dealt with."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dfu_lab.config.training import Data
from dfu_lab.data import splits
from dfu_lab.data.cases import SPLITS, Case
from dfu_lab.data.layouts import find_cases
from dfu_lab.data.manifest import write_manifest
from dfu_lab.data.samples import sample_folder
from dfu_lab.data.store import PhotoStore
from dfu_lab.errors import UserError
from dfu_lab.files import fingerprint
from dfu_lab.runs.folder import RunFolder

log = logging.getLogger(__name__)


class Cohort:
    def __init__(self, data: Data, init_from: Path | None) -> None:
        self.data, self.init_from = data, init_from
        cases = find_cases(data.root or sample_folder(data.seed, data.sample_patients), data.annotations)
        store = PhotoStore(cases, data.size)
        self.keys = {case.id: key for case, key in zip(cases, store.keys, strict=True)}
        self.strata = {case.id: str(has) for case, has in zip(cases, store.has_ulcer, strict=True)}
        self.cases = [replace(case, group=case.group or case.id) for case in cases]

    def write_split(self, run: RunFolder) -> None:
        data = self.data
        cases = splits.split(self.cases, self.strata, data.val, data.test, data.seed)
        run.update(data_fingerprint=fingerprint([self.keys[case.id] for case in cases]))
        write_manifest(run.split, cases)
