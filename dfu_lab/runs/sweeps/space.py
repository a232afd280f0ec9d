"""The search space, and the settings of a trial in it."""

import copy
import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna

from dfu_lab.config.catalogue import options
from dfu_lab.config.compose import Request
from dfu_lab.config.schema import checked
from dfu_lab.config.training import Range, Training
from dfu_lab.errors import UserError, suggestion
from dfu_lab.files import write_json

# Trials are compared on one split, by one score.
FIXED = {"data", "fold", "init_from", "output", "budget", "sweep", "launcher", "logger", "transfer"}
FIXED |= {"trainer.monitor", "trainer.devices", "trainer.num_nodes"}
FREE = ("data.size", "data.batch_size")


@dataclass(frozen=True)
class Space:
    """Hydra composes each choice of config groups once, at the start, so `resume` needs only the folder.

    Attributes:
        variants: Each has the `groups` that it chose and the resulting `config`.
    """

    ranges: dict[str, Range]
    variants: list[dict[str, Any]]

    @classmethod
    def compose(cls, request: Request, settings: Training) -> "Space":
        ranges = _ranges(settings)
        groups = {key: each.choices or [] for key, each in ranges.items() if options(key, request.config_dir)}
        variants = []
        for names in itertools.product(*groups.values()):
            chosen = dict(zip(groups, names, strict=True))
            config = request.with_overrides([f"{group}={name}" for group, name in chosen.items()]).compose()
            variants.append({"groups": chosen, "config": checked(Training, config).model_dump(mode="json")})
        if not variants:
            raise UserError(f"sweep.space: give choices, not a range, for {', '.join(groups)}.")
        return cls(ranges, variants)

    @classmethod
    def read(cls, folder: Path, settings: Training) -> "Space":
        return cls(_ranges(settings), json.loads((folder / "variants.json").read_bytes()))

    def write(self, folder: Path) -> None:
        write_json(folder / "variants.json", self.variants)

    def suggest(self, trial: optuna.Trial) -> dict[str, Any]:
        """Draw the trial's values. Asked again, as after a crash, Optuna returns the same ones."""
        for key, each in self.ranges.items():
            if each.choices:
                trial.suggest_categorical(key, [_storable(choice) for choice in each.choices])
            elif isinstance(each.low, int) and isinstance(each.high, int):
                trial.suggest_int(key, each.low, each.high, log=each.log)
            else:
                assert each.low is not None and each.high is not None
                trial.suggest_float(key, each.low, each.high, log=each.log)
        return trial.params

    def settings(self, values: Mapping[str, Any]) -> Training:
        variant = next(each for each in self.variants if each["groups"].items() <= values.items())
        config = copy.deepcopy(variant["config"])
        for key, value in values.items():
            if key not in variant["groups"]:
                choices = {_storable(choice): choice for choice in self.ranges[key].choices or []}
                _assign(config, key, choices.get(value, value))
        return checked(Training, config)

    def extremes(self) -> Iterator[Training]:
        """Settings that between them use every variant, choice and end of a range, to check before the start."""
        ends = {
            key: [_storable(end) for end in each.choices or [each.low, each.high]] for key, each in self.ranges.items()
        }
        for variant in self.variants:
            for turn in range(max(map(len, ends.values()))):
                yield self.settings(
                    {key: values[turn % len(values)] for key, values in ends.items()} | variant["groups"]
                )


def _ranges(settings: Training) -> dict[str, Range]:
    ranges = {key: each for key, each in settings.sweep.space.items() if each is not None}
    if not ranges:
        raise UserError("sweep.space is empty. Choose a preset such as sweep=default, or add settings to search.")
    for key in ranges:
        if key not in FREE and (key in FIXED or key.split(".")[0] in FIXED):
            raise UserError(f"sweep.space: {key} must be the same in every trial. Compare its values with --multirun.")
    return ranges


def _storable(choice: Any) -> Any:
    """Optuna stores only plain values, so a choice such as a size goes in as its JSON."""
    return json.dumps(choice) if isinstance(choice, list | dict) else choice


def _assign(config: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    section: Any = config
    for name in parents:
        section = section.get(name) if isinstance(section, dict) else None
    if not isinstance(section, dict) or not (last in section or "_target_" in section):
        known = section if isinstance(section, dict) else config
        raise UserError(
            f"sweep.space: there is no setting {key}. {suggestion(last if known is section else parents[0], known)}"
        )
    section[last] = value
