"""The index of an output's rows, and how an addition finds through it the rows that it may repeat.

A row has two numbers here. Its *position* counts every row that the corpus was ever given, as in a
single run. Its *place* counts only the rows under data/.
"""

from typing import TYPE_CHECKING

from sixnd.shared.lazy import exports

if TYPE_CHECKING:
    from sixnd.dedup.stages.index.earlier import Earlier
    from sixnd.dedup.stages.index.holdings import find_holdings
    from sixnd.dedup.stages.index.joining import join_earlier
    from sixnd.dedup.stages.index.repeats import find_repeats
    from sixnd.dedup.stages.index.stage import recall_earlier
    from sixnd.dedup.stages.index.terms import check_benchmarks, check_tokenizer, settings_for

__all__ = [
    "Earlier",
    "check_benchmarks",
    "check_tokenizer",
    "find_holdings",
    "find_repeats",
    "join_earlier",
    "recall_earlier",
    "settings_for",
]

if not TYPE_CHECKING:  # most runs need none of it
    __getattr__, __dir__ = exports(
        __name__,
        {
            "earlier": "Earlier",
            "holdings": "find_holdings",
            "joining": "join_earlier",
            "repeats": "find_repeats",
            "stage": "recall_earlier",
            "terms": "check_benchmarks check_tokenizer settings_for",
        },
    )
