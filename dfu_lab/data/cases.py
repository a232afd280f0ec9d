"""The case: one row of a manifest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, slots=True)
class Case:
    """One photo and what is known of it. Paths are absolute; an empty string means not known yet.

    Attributes:
        id: Unique in its data set, even ignoring letter case, and safe as a relative path.
        mask: A mask picture, or the annotation file that outlines this photo.
        group: The patient, or else the cluster of photos that the audit found.
        split: One of `SPLITS`.
        metadata: The manifest's other columns.
    """

    id: str
    image: Path
    mask: Path | None = None
    label: str = ""
    group: str = ""
    split: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
