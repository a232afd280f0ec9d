"""What every verb's settings are made of, and how they are checked. Defaults live in `conf/` alone."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from dfu_lab.errors import refuse, suggestion

UserPath = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).absolute())]  # noqa: PTH111
"""A path as typed, made absolute. Unlike `Path.expanduser`, this leaves a name such as `~old` alone."""

PathList = Annotated[
    list[UserPath], Field(min_length=1), BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
"""One path or several."""

Component = dict[str, Any]
"""A class, named by `_target_`, and its arguments. `config.components` checks and builds it."""


class Section(BaseModel):
    """A block of settings. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


S = TypeVar("S", bound=Section)


def checked(model: type[S], values: Mapping[str, Any]) -> S:
    """Turn plain values into settings, or name every key that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        refuse([_explain(model, detail) for detail in error.errors()])
        raise


def _explain(model: type[BaseModel], detail: ErrorDetails) -> str:
    key = ".".join(map(str, detail["loc"]))
    if detail["type"] == "extra_forbidden":
        *parents, last = map(str, detail["loc"])
        siblings = _keys_under(model, parents)
        return f"{key}: there is no such setting. {suggestion(last, siblings) if siblings else ''}"
    if detail["type"] == "missing" or detail["input"] is None:
        return f"{key} is needed: add {key}=... to the command."
    if detail["type"] == "value_error":
        return f"{key}: {detail['ctx']['error']}" if key else str(detail["ctx"]["error"])
    return f"{key}: {detail['msg']}, not {detail['input']!r}."


def _keys_under(kind: Any, parents: list[str]) -> list[str]:
    """The keys of the section that `parents` leads to, through optional sections and mappings too."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        if not parents:
            return list(kind.model_fields)
        return _keys_under(kind.model_fields[parents[0]].annotation, parents[1:])
    inside_mapping = getattr(kind, "__origin__", None) is dict
    return [key for part in get_args(kind) for key in _keys_under(part, parents[inside_mapping:])]
