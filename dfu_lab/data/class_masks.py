"""From the pixels of a mask of several classes, however a tool saved them, to class indices."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dfu_lab.data.colour_masks import match_colours
from dfu_lab.data.labels import IGNORED, LabelMap, default_colours, hex_colour
from dfu_lab.data.mask_encodings import LARGEST_INDEX, LOSSY, PLATEAU, palette_colours, stored_pixels
from dfu_lab.errors import UserError

IGNORED_COLOUR = (224, 224, 192)
SPARE_COLOURS = np.array(default_colours(256), np.uint8)
UNKNOWN = -1


def written_palette(labels: LabelMap) -> np.ndarray:
    """The palette, uint8 [256, 3], of the masks that we write."""
    # An index past the classes keeps a colour too, so that it can never pass for background.
    palette = SPARE_COLOURS.copy()
    palette[: len(labels.colours)] = labels.colours
    palette[IGNORED] = IGNORED_COLOUR
    return palette


def decode_classes(picture: Image.Image, path: Path, labels: LabelMap, predicted: bool = False) -> np.ndarray:
    """Class indices, uint8 [H, W], in the picture's stored orientation.

    Unlabelled pixels are IGNORED, except that a `predicted` mask must give every pixel a class.
    A value that is in no class is a UserError.
    """
    if predicted:
        labels = replace(labels, ignore=())
    if picture.mode == "P":
        palette = palette_colours(picture)
        if np.array_equal(palette, written_palette(labels)):
            table = dict(enumerate(labels.targets())) | ({} if predicted else {IGNORED: IGNORED})
            return _look_up(np.asarray(picture), table, path, labels)
        indices = np.asarray(picture)
        used = np.flatnonzero(picture.histogram())
        # An ignored index past the classes marks unlabelled pixels, whatever its colour.
        void = [value for value, index in labels.by_number().items() if value >= len(labels.names) and index == IGNORED]
        if _holds_indices(palette, np.setdiff1d(used, void), labels):
            return _from_numbers(indices, path, labels)
        if IGNORED in void and IGNORED in used:
            picture = picture.copy()
            picture.paste(int(used[0]), mask=Image.fromarray(indices == IGNORED))
            return np.where(indices == IGNORED, np.uint8(IGNORED), _from_pixels(picture, path, labels))
    return _from_pixels(picture, path, labels)


def _holds_indices(palette: np.ndarray, used: np.ndarray, labels: LabelMap) -> bool:
    """Whether a palette's indices are the classes. Optimisers reorder palettes, so its colours may be instead."""
    shown = palette[used]
    if not palette.any() or np.count_nonzero(~shown.any(axis=1)) > 1:
        return True  # The colours do not tell the indices apart.
    if (shown == shown[:, :1]).all() and all(v <= LARGEST_INDEX or v in labels.by_number() for v in shown[:, 0]):
        return False  # The greys are the class numbers.
    numbered = palette[[number for number in labels.class_numbers() or range(len(labels.names)) if number < 256]]
    if labels.coloured:
        known = labels.by_colour()
        if all(tuple(colour) in known for colour in shown.tolist()):
            return False
        if any(any(colour) and known.get(tuple(colour), IGNORED) != IGNORED for colour in [*shown, *numbered]):
            return False  # It is in the map's colours, so the others are mistakes or edges.
    # A palette that was made for class numbers has a colour for each, used or not, and black only for 0.
    return len(np.unique(numbered, axis=0)) == len(numbered) and bool(palette[used[used > 0]].any(axis=1).all())


def _from_pixels(picture: Image.Image, path: Path, labels: LabelMap) -> np.ndarray:
    pixels = stored_pixels(picture, path)
    painted = None
    if pixels.shape[2] == 4:
        pixels, painted = _without_alpha(pixels, path)
    grey = all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in range(1, pixels.shape[2]))
    if grey and not _greys_are_colours(pixels[..., 0] if painted is None else pixels[..., 0][painted], labels):
        if picture.format == "JPEG" and pixels.any():
            raise UserError(f"{path}: JPEG compression has blurred its class numbers. Export it again as a PNG.")
        return _from_numbers(pixels[..., 0] if painted is None else pixels[..., 0] * painted, path, labels)
    colours = np.broadcast_to(pixels // 256 if pixels.max() > 255 else pixels, (*pixels.shape[:2], 3)).astype(np.uint8)
    if painted is not None:
        colours[~painted] = labels.colours[0]
    if not labels.coloured:
        sample = colours.reshape(-1, 3)[np.ptp(colours, axis=2).argmax()]
        raise UserError(
            f"{path}: holds colours such as {hex_colour(sample)}, but none are known for the classes "
            f"({labels.describe()}). Give them in data.classes, as in {{background: '#000000', fibrin: '#ff0000'}}, "
            "or add CVAT's labelmap.txt."
        )
    return match_colours(colours, picture.format in LOSSY, path, labels)


def _without_alpha(pixels: np.ndarray, path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The other channels, and where they are painted [H, W] if that is not everywhere."""
    colour, alpha = pixels[..., :3], np.ascontiguousarray(pixels[..., 3])
    plain = (colour == colour[0, 0]).all()
    if alpha.min() == alpha.max():
        # Wholly transparent is a blank layer, unless the tool drew in the colours and never set the alpha channel.
        return (colour, alpha > 0) if plain and not alpha.any() else (colour, None)
    if plain and alpha.max() <= LARGEST_INDEX:
        return alpha[..., None], None
    # Classes may differ in opacity, so only the faint rim of a stroke is dropped.
    painted = alpha > cv2.dilate(alpha, PLATEAU) // 2
    painted |= cv2.morphologyEx((alpha > 0).view(np.uint8), cv2.MORPH_ERODE, PLATEAU[:3, :3]) > 0
    if not colour[painted].any():
        raise UserError(f"{path}: is drawn in transparency alone, which names no class. Paint each in its colour.")
    return colour, painted


def _greys_are_colours(values: np.ndarray, labels: LabelMap) -> bool:
    """Whether a grey picture shows classes whose colours are greys, and not class numbers."""
    greys = {red for red, green, blue in labels.by_colour() if red == green == blue}
    if not labels.coloured or not values.size:
        return labels.coloured
    if not values.any():
        return 0 in greys
    if greys <= {0}:
        return False
    used = set(np.unique(values).tolist())
    return used <= greys or any(LARGEST_INDEX < value <= 255 for value in used - labels.by_number().keys())


def _from_numbers(values: np.ndarray, path: Path, labels: LabelMap) -> np.ndarray:
    if labels.numbers is None:
        raise UserError(
            f"{path}: holds class numbers, but the label map does not start with the background, so their order "
            f"is unclear. List the classes ({', '.join(labels.names)}) in index order in data.classes."
        )
    return _look_up(values, labels.by_number(), path, labels)


def _look_up(values: np.ndarray, table: dict[int, int], path: Path, labels: LabelMap) -> np.ndarray:
    indices = np.full(values.shape, UNKNOWN, np.int16)
    for value, index in table.items():
        indices[values == value] = index
    if (indices == UNKNOWN).any():
        unknown = ", ".join(f"{value:g}" for value in np.unique(values[indices == UNKNOWN])[:5])
        raise UserError(
            f"{path}: holds the value {unknown}, which is in no class ({labels.describe()}). Correct the mask, "
            "add the class to data.classes, or list the value in data.ignore if it marks unlabelled pixels."
        )
    return indices.astype(np.uint8)
