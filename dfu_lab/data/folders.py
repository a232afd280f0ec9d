"""Listing users' folders, and comparing names as people do."""

import os
import unicodedata
from collections.abc import Collection
from pathlib import Path

from dfu_lab.errors import UserError

JUNK_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def fold(name: str) -> str:
    """A name without the differences that macOS and Windows hide: letter case and how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


def absolute(path: Path) -> Path:
    """An absolute path that keeps the names of links: those, not their targets', pair photos with masks."""
    path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (pathlib raises on "~photo.jpg")
    return path.parent.resolve() / path.name if ".." in path.parent.parts else Path(os.path.normpath(path))


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files below `folder` with one of these lower-case suffixes, sorted, without hidden ones or junk.

    Links to folders are followed, unless they lead back to a folder above them.
    """
    found: list[Path] = []

    def visit(parent: Path, above: frozenset[Path]) -> None:
        real = parent.resolve()
        if real in above:
            return
        try:
            entries = list(os.scandir(parent))
        except OSError as error:
            raise UserError(f"{parent}: cannot list it ({error.strerror}). Check its permissions.") from error
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name in JUNK_FOLDERS:
                continue
            path = parent / entry.name
            if entry.is_dir():
                visit(path, above | {real})
            elif path.suffix.lower() in suffixes:
                found.append(path)

    visit(folder, frozenset())
    return sorted(found, key=lambda path: path.parts)
