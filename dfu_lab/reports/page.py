"""Single-file HTML pages. Templates escape every value, so users' text stays text."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from dfu_lab import __version__
from dfu_lab.files import write_text

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("dfu_lab.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, values: Mapping[str, Any]) -> None:
    """Render `templates/<template>.html`, which extends `base.html`."""
    write_text(path, TEMPLATES.get_template(f"{template}.html").render(values, version=__version__))


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def embedded(pixels: np.ndarray) -> str:
    """An `<img>` source that holds RGB uint8 `[H, W, 3]` pixels."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return data_address(buffer.getvalue(), "image/jpeg")
