"""Deduplicate a corpus and budget a training run on what survives, in one call.

>>> result = run("shards/", "cleaned/", budget=BudgetSettings(params="7B"))
>>> result.dedup.tokens.kept, result.budget.cost_usd
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sixnd.pipelines.catalogue import demo
    from sixnd.pipelines.config import Config, load_config
    from sixnd.pipelines.errors import PipelineError
    from sixnd.pipelines.job import RunResult, run

__all__ = ["Config", "PipelineError", "RunResult", "demo", "load_config", "run"]

# Imported on first use, since every command starts by importing this package.
_MODULES = {
    "Config": "config",
    "PipelineError": "errors",
    "RunResult": "job",
    "demo": "catalogue",
    "load_config": "config",
    "run": "job",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pipelines' has no attribute {name!r}")
    return getattr(import_module(f"sixnd.pipelines.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
