"""Building the objects that `_target_` sections name.

Hydra's `instantiate` would resolve `${...}` in a stored run and build any class nested in its arguments.
Here arguments stay plain values, checked against the constructor's signature.
"""

import inspect
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from dfu_lab.config.catalogue import known_targets
from dfu_lab.config.schema import Component
from dfu_lab.config.training import Training
from dfu_lab.errors import UserError, refuse, suggestion

SECTIONS = ("task", "sampling", "augment", "network", "loss", "optimizer", "scheduler")
GIVEN = {"store", "photos", "classes", "params"}  # Arguments that come from the code, not from the settings.


def factory(settings: Training, section: str) -> partial[Any]:
    """The section's class with its configured arguments bound. The caller gives the rest."""
    component: Component = getattr(settings, section)
    target = _locate(section, component.get("_target_"))
    parameters = inspect.signature(target).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    arguments, problems = {}, []
    for key, value in component.items():
        if key in parameters:
            try:
                arguments[key] = _converted(value, parameters[key].annotation)
            except ValidationError as error:
                problems.append(f"{section}.{key}: {error.errors()[0]['msg']}, not {value!r}.")
        elif key != "_target_" and takes_any:
            arguments[key] = value
        elif key != "_target_":
            problems.append(f"{section}.{key}: there is no such setting. {suggestion(key, parameters.keys() - GIVEN)}")
    needed = [
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
    ]
    problems += [
        f"{section}.{name} is needed." for name in needed if section != "task" and name not in {*component, *GIVEN}
    ]
    refuse(problems)
    return partial(target, **arguments)


def check_components(settings: Training) -> None:
    for section in SECTIONS:
        factory(settings, section)


def require_known(settings: Training, source: object) -> None:
    """Refuse settings that name a class which no built-in config does, before anything is imported."""
    known = known_targets()
    for section in SECTIONS:
        target = str(getattr(settings, section).get("_target_"))
        if target not in known:
            raise UserError(
                f"{source}: its {section} is '{target}', which is not part of dfu_lab. "
                "Add trust=true to run that code, if you trust whoever made this run."
            )


def _locate(section: str, name: object) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(str(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{section}._target_: cannot import '{name}' ({error}).") from error


def _converted(value: Any, annotation: Any) -> Any:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return value
    try:
        return TypeAdapter(annotation, config={"arbitrary_types_allowed": True}).validate_python(value)
    except PydanticUserError:  # A type that pydantic cannot check.
        return value
