"""Finds the rows that hold an item of a benchmark."""

from typing import TYPE_CHECKING

from sixnd.shared.lazy import exports

if TYPE_CHECKING:
    from sixnd.dedup.stages.decontaminate.items import read_items
    from sixnd.dedup.stages.decontaminate.model import load_model
    from sixnd.dedup.stages.decontaminate.stage import search_corpus
    from sixnd.dedup.stages.decontaminate.summary import summarise
    from sixnd.dedup.stages.decontaminate.table import tally

__all__ = ["load_model", "read_items", "search_corpus", "summarise", "tally"]

if not TYPE_CHECKING:  # most runs need none of it
    __getattr__, __dir__ = exports(
        __name__,
        {
            "items": "read_items",
            "model": "load_model",
            "stage": "search_corpus",
            "summary": "summarise",
            "table": "tally",
        },
    )
