"""Encoders from timm, made to take photos of any size, and a clear error when their weights cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import timm
import torch
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from dfu_lab.errors import UserError, suggestion

# Vision transformers and Swin transformers each have their own way of lifting their fixed input size.
ANY_SIZE: tuple[dict[str, Any], ...] = ({"dynamic_img_size": True, "dynamic_img_pad": True}, {"strict_img_size": False})


@contextmanager
def fetching(name: str) -> Iterator[dict[str, Any]]:
    """Guard the building of timm model `name`, which may download weights. Yields arguments to build it with."""
    # timm also takes addresses and folders for names. A run from a stranger must not be able to use those.
    if ":" in name or not timm.is_model(name):
        raise UserError(f"network.encoder: timm has no model '{name}'. {suggestion(name, timm.list_models())}")
    try:
        yield _any_size(name)
    except (EntryNotFoundError, HfHubHTTPError, OSError) as error:
        raise UserError(
            f"The pretrained weights of '{name}' cannot be downloaded from huggingface.co. Run once with a "
            "connection, copy ~/.cache/huggingface from a machine that has, or set network.pretrained=false."
        ) from error
    except RuntimeError as error:
        raise UserError(f"network.encoder: timm cannot make an encoder of '{name}'. {error}") from error


def timm_encoder(name: str, pretrained: bool, **timm_arguments: Any) -> Any:
    """A module that returns a list of feature maps, finest first, described by its `feature_info`."""
    with fetching(name) as sizing:
        return timm.create_model(name, pretrained=pretrained, features_only=True, **sizing, **timm_arguments)


def _any_size(name: str) -> dict[str, Any]:
    description = timm.get_pretrained_cfg(name)
    if description is None or not description.fixed_input_size:
        return {}
    for arguments in ANY_SIZE:
        with suppress(TypeError), torch.device("meta"):
            timm.create_model(name, **arguments)
            return arguments
    raise UserError(f"network.encoder: '{name}' takes pictures of one size only. Choose another.")
