"""What a group of settings is, and the types of value that several groups take."""

from pathlib import PurePath
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
)


class SettingsGroup(BaseModel):
    """Settings that belong together. Flags, TOML keys and keywords all follow from the fields."""

    # Most groups are only ever bases, and need no validator.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    heading: ClassVar[str]  # in the command line's help


def setting(default: object, description: str, metavar: str | None = None, **limits: Any) -> Any:
    """A field of a group. `metavar` names its value in the help, where the type says too little."""
    extra: Any = metavar and {"metavar": metavar}
    return Field(default=default, description=description, json_schema_extra=extra, **limits)


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, PurePath) else value


def _fraction(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number such as 0.8")
    if isinstance(value, str) and value.strip().endswith("%"):
        return f"{value.strip()[:-1].strip()}e-2"
    return value


def _one_or_several(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def _as_several(value: Any) -> Any:
    if hasattr(value, "columns") or hasattr(value, "column_names"):
        raise ValueError("holds paths; give a table as that keyword of the function instead")
    return (value,) if isinstance(value, str | PurePath) else value


Name = Annotated[str, Field(min_length=1)]
# One column stays a string, in results and in report.json.
Fields = Annotated[
    Name | Annotated[tuple[Name, ...], Field(min_length=1)], BeforeValidator(_one_or_several)
]
Location = Annotated[Name, BeforeValidator(_path_as_text)]
Threshold = Annotated[float, Field(gt=0, le=1, allow_inf_nan=False), BeforeValidator(_fraction)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_several)]
Locations = Annotated[tuple[Location, ...], BeforeValidator(_as_several)]
