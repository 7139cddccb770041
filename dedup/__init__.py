"""Remove exact and near duplicates from a corpus, and count the tokens that survive.

>>> result = deduplicate("shards/", "cleaned/", tokenizer="words")
>>> result.tokens.kept
"""

from typing import TYPE_CHECKING

from sixnd.lazy import exports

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

if not TYPE_CHECKING:
    __getattr__, __dir__ = exports(
        "sixnd.dedup",
        {
            "errors": "DedupError",
            "job": "deduplicate",
            "progress": "Progress",
            "result": "DedupResult",
            "settings": "DedupSettings",
            "tools.comparing": "CompareResult compare minhash",
            "tools.counting": "CountResult count",
            "tools.pairing": "PairsResult pairs",
            "tools.tables": "TableResult deduplicate_table",
        },
    )
