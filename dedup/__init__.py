"""Remove exact and near duplicates from a corpus, and count the tokens that survive.

>>> result = deduplicate("shards/", "cleaned/", DedupSettings(tokenizer="words"))
>>> result.tokens.kept
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sixnd.dedup.errors import DedupError
    from sixnd.dedup.job import deduplicate
    from sixnd.dedup.progress import Progress
    from sixnd.dedup.result import DedupResult
    from sixnd.dedup.settings import DedupSettings
    from sixnd.dedup.tools.comparing import CompareResult, compare, minhash
    from sixnd.dedup.tools.counting import CountResult, count
    from sixnd.dedup.tools.pairing import PairsResult, pairs
    from sixnd.dedup.tools.tables import TableResult, deduplicate_table

__all__ = [
    "CompareResult",
    "CountResult",
    "DedupError",
    "DedupResult",
    "DedupSettings",
    "PairsResult",
    "Progress",
    "TableResult",
    "compare",
    "count",
    "deduplicate",
    "deduplicate_table",
    "minhash",
    "pairs",
]

# Imported on first use, so that reading the settings or a stored report loads no Arrow or Numba.
_MODULES = {
    "CompareResult": "tools.comparing",
    "CountResult": "tools.counting",
    "DedupError": "errors",
    "DedupResult": "result",
    "DedupSettings": "settings",
    "PairsResult": "tools.pairing",
    "Progress": "progress",
    "TableResult": "tools.tables",
    "compare": "tools.comparing",
    "count": "tools.counting",
    "deduplicate": "job",
    "deduplicate_table": "tools.tables",
    "minhash": "tools.comparing",
    "pairs": "tools.pairing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'dedup' has no attribute {name!r}")
    return getattr(import_module(f"sixnd.dedup.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
