"""The sample data set on disk."""

import tempfile
from pathlib import Path

from dfu_lab.data.images import write_picture
from dfu_lab.data.masks import write_mask
from dfu_lab.data.samples.patients import visits
from dfu_lab.data.tables import write_table
from dfu_lab.errors import UserError
from dfu_lab.files import cache_folder
from dfu_lab.progress import progress

VERSION = 1  # Raise it whenever the pictures or the table change, or users keep the old ones.


def sample_folder(seed: int, patients: int) -> Path:
    """A folder of `images/`, `masks/` and `manifest.csv` (`id,image,mask,group,date`), made on first use.

    It gets its name only once it is whole, so neither an interruption nor another process can spoil it.
    """
    folder = cache_folder("samples") / f"v{VERSION}-seed{seed}-patients{patients}"
    if (folder / "manifest.csv").exists():
        return folder
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
            partial = Path(scratch) / folder.name
            _write_samples(partial, seed, patients)
            partial.rename(folder)
    except OSError as error:
        # Otherwise another process finished first, with the same files.
        if not (folder / "manifest.csv").exists():
            raise UserError(
                f"{folder}: cannot put the sample data there ({error.strerror}). "
                "Delete that folder, or set DFU_LAB_CACHE to another."
            ) from error
    return folder


def _write_samples(folder: Path, seed: int, patients: int) -> None:
    rows = []
    for patient in progress(range(patients), "Drawing sample photos", patients):
        group = f"patient{patient + 1:03}"
        for number, visit in enumerate(visits(seed, patient), start=1):
            name = f"{group}_visit{number}"
            image, mask = f"images/{name}.jpg", f"masks/{name}.png"
            write_picture(folder / image, visit.photo)
            write_mask(folder / mask, visit.mask)
            rows.append({"id": name, "image": image, "mask": mask, "group": group, "date": visit.date})
    write_table(folder / "manifest.csv", rows, ["id", "image", "mask", "group", "date"])
