"""Photos: finding, naming, decoding and writing them."""

import io
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from dfu_lab.data.folders import absolute, fold, list_files
from dfu_lab.data.pictures import SUFFIXES, open_picture, pending_turn, turned_size, upright
from dfu_lab.errors import UserError


def find_photos(path: Path) -> list[Path]:
    """The file itself, or the pictures anywhere below a folder, sorted, without hidden files or junk."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path}: no such file or folder. Check the path.")
    photos = list_files(path, SUFFIXES)
    if not photos:
        raise UserError(f"{path}: no JPEG, PNG, TIFF, BMP, WebP or HEIC file in this folder. Check the path.")
    return photos


def photo_ids(paths: Sequence[Path], root: Path) -> list[str]:
    """An id for each photo, unique even ignoring case, and safe as a relative path.

    It is the stem; on a clash the path below `root`, then that with its extension, then with a number.
    """
    root = absolute(root)

    def longer(path: Path, extension: bool) -> str:
        path = absolute(path)
        base = next((folder for folder in (root, *root.parents) if folder in path.parents), path.anchor)
        relative = path.relative_to(base)
        return (relative if extension else relative.with_suffix("")).as_posix()

    ids = [path.stem for path in paths]
    for extension in (False, True):
        counts = Counter(map(fold, ids))
        ids = [longer(p, extension) if counts[fold(i)] > 1 else i for p, i in zip(paths, ids, strict=True)]
    ids = [name.replace("\\", "_") for name in ids]
    reserved, seen = set(map(fold, ids)), set()
    for index, name in enumerate(ids):
        if fold(name) in seen:
            numbered = (f"{name}-{number}" for number in range(2, len(ids) + 2))
            ids[index] = next(other for other in numbered if fold(other) not in reserved)
            reserved.add(fold(ids[index]))
        seen.add(fold(name))
    return ids


def photo_size(path: Path) -> tuple[int, int]:
    """The upright (height, width), from the header alone."""
    with open_picture(path) as picture:
        return turned_size((picture.height, picture.width), pending_turn(picture))


def working_size(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    """`size` scaled, up or down, so that its longer side is `longest`. None leaves it as it is."""
    if longest is None:
        return size
    scale = longest / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def read_photo(path: Path, longest: int | None = None) -> np.ndarray:
    """The upright sRGB photo, uint8 [H, W, 3], at its `working_size`. Transparent parts are black."""
    with open_picture(path) as picture:
        turn = pending_turn(picture)
        height, width = working_size((picture.height, picture.width), longest)
        profile = picture.info.get("icc_profile")
        # A JPEG decoded at 1/2, 1/4 or 1/8 is rounded up; the box is the part that is really the photo.
        draft = picture.draft(None, (width, height)) if longest and picture.format in ("JPEG", "MPO") else None
        plain = _eight_bit(picture, path)
        if plain.size != (width, height) or draft:
            plain = plain.resize((width, height), Image.Resampling.BILINEAR, draft[1] if draft else None)
        transform = _to_srgb(profile, plain.mode) if profile else None
        if transform:
            plain = transform.apply(plain)
        pixels = np.asarray(plain if plain.mode == "RGB" else plain.convert("RGB"))
    return np.array(upright(pixels, turn), order="C")


def scaled(pixels: np.ndarray, longest: int | None) -> np.ndarray:
    """Decoded pixels at their `working_size`, resampled as `read_photo` does it."""
    height, width = working_size((pixels.shape[0], pixels.shape[1]), longest)
    return np.array(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def write_picture(path: Path, pixels: np.ndarray) -> None:
    """Write uint8 [H, W] or [H, W, 3] in the format that the suffix names, with no metadata."""
    save(path, Image.fromarray(pixels))


def save(path: Path, picture: Image.Image) -> None:
    """Write a picture, favouring speed over file size."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, quality=90, compress_level=1)
    except OSError as error:
        raise UserError(f"{path}: cannot write it ({error.strerror or error}). Check the disk's free space.") from error


def _eight_bit(picture: Image.Image, path: Path) -> Image.Image:
    """The decoded picture in mode L, RGB or CMYK."""
    picture.load()
    if picture.mode.startswith(("I", "F")):
        values = np.asarray(picture)
        if picture.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise UserError(f"{path}: holds measurements, not colours. Export it with 8 or 16 bits a channel.")
        # Pillow's own conversion clips at 255. Tools also keep 8-bit values in 16-bit files.
        return Image.fromarray((values >> 8 if values.max() > 255 else values).astype(np.uint8))
    if picture.has_transparency_data:
        layer = picture.convert("RGBA")
        plain = Image.new("RGB", picture.size)
        plain.paste(layer, mask=layer)
        return plain
    return picture if picture.mode in ("L", "RGB", "CMYK") else picture.convert("RGB")


@lru_cache(maxsize=32)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion from an embedded colour profile. None if it is sRGB, or is one that viewers ignore."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB"):
            return None
        # Without its one-pixel cache, a transform can be shared between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
