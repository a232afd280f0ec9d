"""Encoders from timm, and a clear error when their weights cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import timm
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from dfu_lab.errors import UserError, suggestion


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Guard the building of timm model `name`, which may download weights."""
    # timm also takes addresses and folders for names. A run from a stranger must not be able to use those.
    if ":" in name or not timm.is_model(name):
        raise UserError(f"network.encoder: timm has no model '{name}'. {suggestion(name, timm.list_models())}")
    try:
        yield
    except (EntryNotFoundError, HfHubHTTPError, OSError) as error:
        raise UserError(
            f"The pretrained weights of '{name}' cannot be downloaded from huggingface.co. Run once with a "
            "connection, copy ~/.cache/huggingface from a machine that has, or set network.pretrained=false."
        ) from error


def timm_encoder(name: str, pretrained: bool, **timm_arguments: Any) -> Any:
    """A module that returns a list of feature maps, finest first, described by its `feature_info`."""
    with fetching(name):
        return timm.create_model(name, pretrained=pretrained, features_only=True, **timm_arguments)
