"""Networks from settings, and from run folders."""

import logging
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from dfu_lab.config.components import factory
from dfu_lab.config.training import Training
from dfu_lab.errors import UserError, refuse
from dfu_lab.files import atomic
from dfu_lab.hardware import best_device
from dfu_lab.inference.predictor import Predictor
from dfu_lab.runs.folder import RunFolder

CLASSES = ("background", "ulcer")

logging.getLogger("timm").setLevel(logging.ERROR)  # It lists the classifier's weights, which no encoder needs.


def starting_network(settings: Training) -> nn.Module:
    """The network before its first step: random, pretrained, or all but the head of `init_from`'s."""
    torch.manual_seed(settings.seed)
    if settings.init_from is None:
        return factory(settings, "network")(classes=len(CLASSES))
    network = blank_network(settings)
    head = next(name for name, module in network.named_modules() if module is network.head) + "."
    ours, theirs = network.state_dict(), read_weights(RunFolder(settings.init_from))
    differing = [
        name
        for name in ours | theirs
        if name not in ours or name not in theirs or ours[name].shape != theirs[name].shape
    ]
    if body := [name for name in differing if not name.startswith(head)]:
        raise UserError(
            f"init_from: {settings.init_from} holds another network ({len(body)} tensors differ, such as "
            f"{body[0]}). Use the network settings in its config.yaml."
        )
    kept = {name: ours[name] for name in ours if differing and name.startswith(head)}
    network.load_state_dict({name: kept.get(name, theirs.get(name)) for name in ours})
    return network


def blank_network(settings: Training) -> nn.Module:
    """The network without pretrained weights, so nothing is downloaded."""
    return factory(settings, "network")(classes=len(CLASSES), pretrained=False)


def write_weights(run: RunFolder, weights: dict[str, Tensor]) -> None:
    with atomic(run.weights) as file:
        file.write(safetensors.torch.save({name: tensor.contiguous() for name, tensor in weights.items()}))


def read_weights(run: RunFolder) -> dict[str, Tensor]:
    if run.record.kind != "run":
        raise UserError(f"{run.path}: this holds several runs. Name one of the folders inside it.")
    if not run.weights.is_file():
        raise UserError(f"{run.path}: it has no model.safetensors. Finish it with `resume run=...`.")
    try:
        return safetensors.torch.load(run.weights.read_bytes())
    except safetensors.SafetensorError as error:
        raise UserError(f"{run.weights}: it is damaged. Restore it from a copy.") from error


def load_predictor(run: RunFolder, device: torch.device, flips: bool | None = None) -> Predictor:
    weights, settings = read_weights(run), run.settings
    network = blank_network(settings)
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise UserError(f"{run.weights}: it does not fit the network in config.yaml. Restore both.") from error
    network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    inference = settings.inference if flips is None else settings.inference.model_copy(update={"flips": flips})
    return Predictor(network, inference, settings.data.size, 32 if settings.trainer.precision == 32 else "auto")


def open_fits(paths: Sequence[Path], trust: bool) -> list[RunFolder]:
    """The runs to average: each path is a run, a set of folds or a multirun."""
    folders = [RunFolder(path) for path in paths]
    refuse(
        [
            f"{folder.path}: this is a sweep. Name one of its trials, or train with its best.yaml."
            for folder in folders
            if folder.record.kind == "sweep"
        ]
    )
    return [RunFolder.open(fit.path, trust) for folder in folders for fit in folder.fits()]


def training_device(settings: Training) -> torch.device:
    if settings.trainer.accelerator == "gpu" and not torch.cuda.is_available():
        raise UserError("trainer.accelerator=gpu, but PyTorch sees no GPU. Use auto or cpu.")
    return torch.device("cpu") if settings.trainer.accelerator == "cpu" else best_device()
