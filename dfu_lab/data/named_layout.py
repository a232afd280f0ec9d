"""Cases of a release whose folders and name lists are given by a data config, such as DFUTissue."""

from collections.abc import Mapping
from pathlib import Path

from dfu_lab.data.cases import SPLITS, Case
from dfu_lab.data.folders import absolute
from dfu_lab.data.images import find_photos, photo_ids
from dfu_lab.data.layouts import labelled_photos, pair_pictures
from dfu_lab.data.name_lists import listed_splits
from dfu_lab.data.naming import Place, words
from dfu_lab.errors import refuse, suggestion


def named_cases(root: Path, images: str, masks: str, lists: Mapping[str, str], unpaired: list[str]) -> list[Case]:
    """The photos anywhere below `root / images`, each with its namesake below `root / masks`.

    `lists` maps splits to text files of names below `root`; without any, the cases have no split.
    A fault in the folders or lists is an error. Photos and masks that do not pair up are reported in `unpaired`.
    """
    root = absolute(root)
    remedy = "Set data.root to the release's own folder."
    refuse(
        [f"{root / name}: no such folder. {remedy}" for name in (images, masks) if not (root / name).is_dir()]
        + [f"{root / name}: no such list. {remedy}" for name in lists.values() if not (root / name).is_file()]
        + [
            f"data.lists: '{split}' is not a split. {suggestion(split, SPLITS)}"
            for split in lists
            if split not in SPLITS
        ]
    )
    photos, drawn = _places(root / images, is_mask=False), _places(root / masks, is_mask=True)
    problems: list[str] = []
    files = [(split, root / name) for split, name in lists.items()]
    splits = listed_splits([photo.path for photo in photos], root / images, files, problems) if files else {}
    refuse(problems)
    if len({words(photo.path.stem) for photo in photos}) == len(photos):
        # Names alone tell the photos apart, so the two folders need not mirror each other.
        photos, drawn = ([Place(p.path, p.is_mask, (), (), "") for p in places] for places in (photos, drawn))
    paired = pair_pictures(photos, drawn, problems)
    paths = [photo.path for photo in labelled_photos(photos, paired, problems)]
    if not paths:
        refuse(problems)
    unpaired += problems
    return [
        Case(name, path, paired[path][0], split=splits.get(path, ""))
        for name, path in zip(photo_ids(paths, root / images), paths, strict=True)
    ]


def _places(folder: Path, is_mask: bool) -> list[Place]:
    return [
        Place(path, is_mask, tuple(map(words, path.relative_to(folder).parts[:-1])), (), "")
        for path in find_photos(folder)
    ]
