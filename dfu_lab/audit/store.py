"""The audit's cache. Files are named by digest and replaced whole, so processes can share it."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from dfu_lab.audit.sketch import Sketch, sketch
from dfu_lab.data.images import read_photo
from dfu_lab.errors import UserError
from dfu_lab.files import atomic, cache_folder, write_text
from dfu_lab.progress import attempted, progress
from dfu_lab.registration.features import DenseFeatures, on_grid
from dfu_lab.registration.padding import unpadded

# Raise the first when what is kept of a photo changes, and the second when a comparison or threshold does.
FEATURES_VERSION = 1
VERDICTS_VERSION = 3

PATCHES = 300
BATCH = 8


class Store:
    """What is known of each photo, and of each pair that has been compared."""

    def __init__(self) -> None:
        self.folder = cache_folder(f"audit-{FEATURES_VERSION}")

    def sketch(self, digest: str) -> Sketch:
        return Sketch.from_arrays(self._load("sketches", digest))

    def dense(self, digest: str) -> DenseFeatures:
        return DenseFeatures(**self._load("dense", digest))

    def has(self, digest: str, dense: bool) -> bool:
        return self._file("sketches", digest).exists() and (not dense or self._file("dense", digest).exists())

    def fill(self, photos: Mapping[str, Path], dense: bool) -> list[str]:
        """Describe the photos, given by digest, that are new. Returns a message for each unreadable one."""
        problems: list[str] = []
        new = [digest for digest in photos if not self.has(digest, dense)]
        described = attempted(partial(self._describe, photos, dense), new, problems)
        ready = progress(described, "Describing photos", len(new))
        extractor = None
        while batch := list(islice(ready, BATCH)):
            if waiting := {digest: pixels for digest, pixels in batch if pixels is not None}:
                extractor = extractor or _extractor()
                for digest, features in zip(waiting, extractor(list(waiting.values())), strict=True):
                    self._save("dense", digest, asdict(features) | {"patches": _int8(features.patches)})
        return problems

    def verdicts(
        self,
        name: str,
        digests: list[str],
        pairs: Iterable[tuple[int, int]],
        judge: Callable[[int, int], Any],
    ) -> dict[tuple[int, int], Any]:
        """`judge(first, second)` for each pair of indices into `digests`, remembered as JSON under `name`."""
        pairs = sorted(pairs)
        answers = {}
        for first, run in groupby(progress(pairs, f"Comparing {name}", len(pairs)), lambda pair: pair[0]):
            known = self.recall(name, digests[first]) or {}
            before = len(known)
            for _, second in run:
                if digests[second] not in known:
                    known[digests[second]] = judge(first, second)
                answers[first, second] = known[digests[second]]
            if len(known) > before:
                self.remember(name, digests[first], known)
        return answers

    def recall(self, name: str, key: str) -> Any:
        """What `remember` was given, or None."""
        try:
            return json.loads(self._note(name, key).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def remember(self, name: str, key: str, content: Any) -> None:
        write_text(self._note(name, key), json.dumps(content))

    def _describe(self, photos: Mapping[str, Path], dense: bool, digest: str) -> np.ndarray | None:
        """Sketch a photo, and return what the pretrained network is to see of it."""
        pixels = read_photo(photos[digest])
        if not self.has(digest, dense=False):
            self._save("sketches", digest, sketch(pixels).arrays())
        return on_grid(unpadded(pixels), PATCHES) if dense else None

    def _note(self, name: str, key: str) -> Path:
        return self.folder / f"{name}-{VERDICTS_VERSION}" / f"{key}.json"

    def _file(self, name: str, digest: str) -> Path:
        return self.folder / name / f"{digest}.safetensors"

    def _save(self, name: str, digest: str, arrays: Mapping[str, np.ndarray]) -> None:
        with atomic(self._file(name, digest)) as file:
            file.write(safetensors.save({key: np.ascontiguousarray(array) for key, array in arrays.items()}))

    def _load(self, name: str, digest: str) -> dict[str, np.ndarray]:
        path = self._file(name, digest)
        try:
            return safetensors.load(path.read_bytes())
        except SafetensorError as error:
            raise UserError(f"{path}: this cached file is damaged. Delete it and run again.") from error


def _int8(vectors: np.ndarray) -> np.ndarray:
    """The directions of vectors in a quarter of the space."""
    return (127 * vectors / abs(vectors).max(-1, keepdims=True, initial=1e-6)).round().astype(np.int8)


def _extractor() -> Callable[[list[np.ndarray]], list[DenseFeatures]]:
    from dfu_lab.registration.extractor import MODEL, Extractor

    try:
        return Extractor()
    except UserError as error:
        raise UserError(
            f"Finding repeated feet needs the pretrained weights of '{MODEL}', which cannot be downloaded "
            "from huggingface.co. Run once with a connection, or copy ~/.cache/huggingface from a machine "
            "that has them. Or group by copies and crops only: audit.method=copies for audit, "
            "data.grouping=copies for training."
        ) from error
