"""Users' mistakes: the one that pipelines raises, and how any of them is put into words."""

import sys
from typing import TYPE_CHECKING, cast

from sixnd.keywords import describe_invalid as describe_invalid
from sixnd.keywords import flag_name as flag_name

if TYPE_CHECKING:
    from pydantic import ValidationError


class PipelineError(Exception):
    """A mistake that the user can mend. The message names the file or option and the remedy."""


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
