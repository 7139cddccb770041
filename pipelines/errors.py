"""Users' mistakes: the one that pipelines raises, and how any of them is put into words."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from pydantic import ValidationError


class PipelineError(Exception):
    """A mistake that the user can mend. The message names the file or option and the remedy."""


def flag_name(field: str) -> str:
    return "--" + field.replace("_", "-")


def describe_invalid(error: "ValidationError", name: Callable[[str], str] = flag_name) -> list[str]:
    """A line for each invalid setting, under its `name`."""
    lines: dict[object, str] = {}
    for problem in error.errors(include_url=False):
        if problem["type"] == "value_error":
            reason = str(problem["ctx"]["error"])
        elif problem["type"] == "extra_forbidden":
            reason = "there is no such setting"
        elif problem["type"] == "missing":
            reason = "it is required"
        else:
            reason = f"{problem['msg'][:1].lower()}{problem['msg'][1:]} (got {problem['input']!r})"
        # A union fails once for each of its members; the first says enough.
        field = problem["loc"][:1]
        lines.setdefault(field, f"{name(str(field[0]))}: {reason}" if field else reason)
    return list(lines.values())


def describe_mistake(error: Exception) -> list[str] | None:
    """What to tell the user, or None if the error is not theirs."""
    if _is(error, "pydantic_core", "ValidationError"):
        return describe_invalid(cast("ValidationError", error))
    theirs = (
        isinstance(error, PipelineError)
        or _is(error, "sixnd.budget.errors", "BudgetError")
        or _is(error, "sixnd.dedup.errors", "DedupError")
    )
    return [str(error)] if theirs else None


def _is(error: Exception, module: str, name: str) -> bool:
    # A module that was never imported raised nothing, and importing it now would only be slow.
    return module in sys.modules and isinstance(error, getattr(sys.modules[module], name))
