"""Where a command writes. Earlier results are never overwritten."""

import itertools
import time
from pathlib import Path

from dfu_lab.errors import UserError


def check_output(output: Path | None) -> None:
    """Refuse an `output` that holds something. Call it before long work, and `new_output` after."""
    if output is None or not output.exists():
        return
    if not output.is_dir() or any(not entry.name.startswith(".") for entry in output.iterdir()):
        advice = ", or go on with it by `resume run=...`" if (output / "run.json").exists() else ""
        raise UserError(f"output: {output} holds earlier results or other files. Choose a new folder{advice}.")


def new_output(output: Path | None, name: str) -> Path:
    """Make an empty folder: `output`, or else `outputs/<name>/<time>`."""
    check_output(output)
    if output is not None:
        output.mkdir(parents=True, exist_ok=True)
        return output
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in itertools.count(1):
        folder = Path("outputs", name, stamp if attempt == 1 else f"{stamp}_{attempt}").absolute()
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder
