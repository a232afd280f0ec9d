"""What `conf/` offers. This imports nothing heavy, so that `--help` is instant."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).absolute().parent.parent

# A wheel holds the folder inside the package; a clone has it beside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf" / "train.yaml").exists() else _PACKAGE.parent / "conf"


def options(group: str, config_dir: Path | None = None) -> dict[str, Path]:
    """The files of a config group by name, the user's included. Empty if there is no such group."""
    folders = [CONF] if config_dir is None else [config_dir, CONF]
    return dict(sorted((file.stem, file) for folder in folders for file in (folder / group).glob("*.yaml")))


def summary(file: Path) -> str:
    """A config file's first line of comment."""
    comment = re.search(r"^# (?!@package)(.+)", file.read_text(errors="replace"), re.MULTILINE)
    return comment[1] if comment else ""


def known_targets() -> set[str]:
    """The classes that the built-in configs name: the only ones that a stored run may ask for."""
    texts = (file.read_text() for file in CONF.rglob("*.yaml"))
    return {target for text in texts for target in re.findall(r"_target_: (\S+)", text)}
