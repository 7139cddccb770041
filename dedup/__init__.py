"""Remove exact and near duplicates from a corpus, and count the tokens that survive.

>>> result = deduplicate("shards/", "cleaned/", DedupSettings(tokenizer="words"))
>>> result.tokens.kept
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dedup.errors import DedupError
    from dedup.job import deduplicate
    from dedup.progress import Progress
    from dedup.result import DedupResult
    from dedup.settings import DedupSettings

__all__ = ["DedupError", "DedupResult", "DedupSettings", "Progress", "deduplicate"]

# Imported on first use, so that reading the settings or a stored report loads no Arrow or Numba.
_MODULES = {
    "DedupError": "errors",
    "DedupResult": "result",
    "DedupSettings": "settings",
    "Progress": "progress",
    "deduplicate": "job",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'dedup' has no attribute {name!r}")
    return getattr(import_module(f"dedup.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
