"""From photo files to written masks. Threads decode ahead of the network and write behind it."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dfu_lab.data.images import photo_size, read_photo, write_picture
from dfu_lab.data.masks import write_mask
from dfu_lab.data.tables import write_table
from dfu_lab.inference.heatmaps import heatmap
from dfu_lab.inference.predictor import Predictor, resized, to_mask
from dfu_lab.progress import attempted, progress, threaded
from dfu_lab.reports.overlays import heat_overlay, outlined
from dfu_lab.scoring.overlap import count_ulcers

COLUMNS = ("id", "image", "status", "ulcer_count", "ulcer_area_pixels", "ulcer_area_share", "height", "width")
OVERLAY_SIDE = 1024
BATCH_PIXELS = 1 << 20  # Photos go to the predictor together, so that their windows fill its batches.


@dataclass
class Photo:
    """A photo on its way through. `pixels` holds it at each predictor's working size."""

    id: str
    path: Path
    size: tuple[int, int]
    pixels: dict[int | None, np.ndarray]
    maps: list[np.ndarray] = field(default_factory=list)
    heats: list[np.ndarray] = field(default_factory=list)


def write_predictions(
    predictors: Sequence[Predictor], photos: Mapping[str, Path], folder: Path, heatmaps: bool = False
) -> list[str]:
    """Write each photo's mask, overlay and row, averaging the predictors. Returns why any could not be read."""
    problems: list[str] = []
    sides = {predictor.longest for predictor in predictors}

    def read(name: str) -> Photo:
        path = photos[name]
        return Photo(name, path, photo_size(path), {side: read_photo(path, side) for side in sides})

    decoded = (photo for _, photo in attempted(read, photos, problems))
    predicted = (photo for batch in _batches(decoded) for photo in _predict(predictors, batch, heatmaps))
    min_peak = min(predictor.settings.min_peak for predictor in predictors)
    written = threaded(partial(_write, folder=folder, min_peak=min_peak), predicted)
    rows = {row["id"]: row for row in progress(written, "Predicting", len(photos))}
    table = [rows.get(name, {"id": name, "image": path, "status": "unreadable"}) for name, path in photos.items()]
    write_table(folder / "predictions.csv", table, COLUMNS)
    return problems


def _batches(photos: Iterable[Photo]) -> Iterator[list[Photo]]:
    for shapes, alike in itertools.groupby(photos, lambda photo: [each.shape for each in photo.pixels.values()]):
        count = max(1, BATCH_PIXELS // max(height * width for height, width, _ in shapes))
        while batch := list(itertools.islice(alike, count)):
            yield batch


def _predict(predictors: Sequence[Predictor], batch: list[Photo], heatmaps: bool) -> list[Photo]:
    for predictor in predictors:
        pixels = torch.from_numpy(np.stack([photo.pixels[predictor.longest] for photo in batch])).permute(0, 3, 1, 2)
        for photo, one, found in zip(batch, pixels, predictor.ulcer_maps(pixels), strict=True):
            photo.maps.append(found)
            if heatmaps:
                photo.heats.append(heatmap(predictor, one))
    return batch


def _write(photo: Photo, folder: Path, min_peak: float) -> dict[str, object]:
    mask = to_mask(_mean(photo.maps), photo.size, min_peak)
    write_mask(folder / "masks" / f"{photo.id}.png", mask)
    picture = read_photo(photo.path, min(max(photo.size), OVERLAY_SIDE))
    write_picture(folder / "overlays" / f"{photo.id}.jpg", outlined(picture, mask))
    if photo.heats:
        write_picture(folder / "heatmaps" / f"{photo.id}.jpg", heat_overlay(picture, _mean(photo.heats)))
    area = int(np.count_nonzero(mask))
    cells = photo.id, photo.path, "ok", count_ulcers(mask), area, area / mask.size, *photo.size
    return dict(zip(COLUMNS, cells, strict=True))


def _mean(maps: Sequence[np.ndarray]) -> np.ndarray:
    """At the largest of their sizes."""
    height, width = max(each.shape for each in maps)
    return np.mean([resized(each, (height, width)) for each in maps], axis=0)
