"""The vote against the exhaustive vote, and `predict` against a plain loop with the same network."""

import copy
import time

import cv2
import numpy as np
import torch

from benchmarks.harness import Bench, compare
from dfu_lab.data.images import read_photo
from dfu_lab.data.layouts import find_cases
from dfu_lab.hardware import best_device
from dfu_lab.inference.merging import unanimous_vote
from dfu_lab.inference.predictor import normalised
from dfu_lab.runs.folder import RunFolder
from dfu_lab.runs.models import load_model
from dfu_lab.runs.prediction import BATCH_PIXELS, write_predictions

ROUNDS = 5  # Each vote takes only seconds, so they take turns and the medians are compared.


def vote(bench: Bench, paths) -> None:
    (predictor,) = load_model([RunFolder(bench.trained("dfuc2022_patch"))], best_device()).predictors
    photos = [read_photo(path, predictor.longest) for path in paths]
    photos = torch.from_numpy(np.stack([each for each in photos if each.shape == photos[0].shape])).permute(0, 3, 1, 2)
    batches = photos.to(predictor.device).split(max(1, BATCH_PIXELS // photos[0, 0].numel()))
    predictor.maps(batches[0])
    seconds, masks, grid = {True: [], False: []}, {}, (predictor.settings.window, predictor.settings.stride)
    for exhaustive in [True, False] * ROUNDS:
        began = time.perf_counter()
        masks[exhaustive] = np.concatenate(
            [unanimous_vote(predictor.probabilities, each, *grid, exhaustive) for each in batches]
        )
        seconds[exhaustive].append(time.perf_counter() - began)
    names = {"every window": True, "only windows that can change the result": False}
    rates = {name: len(photos) / np.median(seconds[exhaustive]) for name, exhaustive in names.items()}
    compare(f"The vote on {len(photos)} photos; masks identical: {np.array_equal(*masks.values())}", "photos/s", rates)


def folder(bench: Bench, paths) -> None:
    run = bench.trained("ulcer")
    model, output = load_model([RunFolder(run)], best_device(), flips=False), bench.folder()
    (predictor,) = model.predictors
    output.mkdir()
    network = copy.deepcopy(predictor.network).float()
    began = time.perf_counter()
    for path in paths:
        photo = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        scale = predictor.longest / max(photo.shape)
        small = torch.from_numpy(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        with torch.inference_mode():
            logits = network(normalised(small.permute(2, 0, 1)[None].to(predictor.device)))
        mask = cv2.resize(logits.softmax(1)[0, 1].cpu().numpy(), photo.shape[1::-1]) > 0.5
        cv2.imwrite(str(output / f"{path.stem}.png"), mask.astype(np.uint8))
    rates = {"a plain float32 loop, masks only": len(paths) / (time.perf_counter() - began)}
    began = time.perf_counter()
    write_predictions(model, {str(number): path for number, path in enumerate(paths)}, bench.folder())
    rates["dfu_lab: masks, overlays and table"] = len(paths) / (time.perf_counter() - began)
    whole = bench.command("predict", f"run={run}", f"input={paths[0].parent}", "flips=false")
    rates["  the whole command, with its imports"] = len(list((whole.output / "masks").iterdir())) / whole.seconds
    compare(f"{len(paths)} photos to written masks, without flips", "photos/s", rates)


def run(bench: Bench) -> None:
    paths = [case.image for case in find_cases(bench.photos)][:200]
    vote(bench, paths[:100])
    folder(bench, paths)
