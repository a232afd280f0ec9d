"""What the `data` settings name: classes, labelled cases and unlabelled photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dfu_lab.config.training import Data
from dfu_lab.data.cases import Case
from dfu_lab.data.images import find_photos, photo_ids
from dfu_lab.data.labels import ULCER, LabelMap, label_map
from dfu_lab.data.layouts import find_cases
from dfu_lab.data.named_layout import named_cases
from dfu_lab.data.samples import sample_folder
from dfu_lab.data.tables import read_table, table_path
from dfu_lab.errors import refuse


def roots(data: Data) -> list[Path]:
    if data.root is None:
        return [sample_folder(data.seed, data.sample_patients, tissues=data.masks == "tissue")]
    return data.root if isinstance(data.root, list) else [data.root]


def data_labels(data: Data) -> LabelMap:
    return ULCER if data.masks == "ulcer" else label_map(data.classes, data.ignore, data.annotations or roots(data)[0])


def labelled_cases(data: Data, labels: LabelMap, unpaired: list[str]) -> list[Case]:
    """The cases of every root. With several, ids and patients are prefixed so that none clash."""
    folders, layout = roots(data), data.layout
    cases = []
    for name, root in zip(photo_ids(folders, Path(folders[0].anchor)), folders, strict=True):
        if layout:
            found = named_cases(
                root, layout.images, layout.masks, {str(name): file for name, file in layout.lists.items()}, unpaired
            )
        else:
            found = find_cases(root, data.annotations, unpaired, labels=labels)
        if len(folders) > 1:
            found = [
                replace(case, id=f"{name}/{case.id}", group=case.group and f"{name}/{case.group}") for case in found
            ]
        cases += found
    return _with_saved_groups(cases, data.groups) if data.groups else cases


def unlabelled_cases(data: Data) -> list[Case]:
    if data.unlabelled is None:
        return []
    photos = find_photos(data.unlabelled)
    ids = photo_ids(photos, data.unlabelled)
    return [Case(f"unlabelled/{name}", photo, split="train") for name, photo in zip(ids, photos, strict=True)]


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
