"""The corpus as files: finding its shards, reading them in batches, writing the survivors."""

from sixnd.dedup.corpus.batches import weight
from sixnd.dedup.corpus.card import card_configs, card_links
from sixnd.dedup.corpus.columns import column, counted, ids, texts, texts_or_views
from sixnd.dedup.corpus.listing import Corpus, find
from sixnd.dedup.corpus.reading import cheap_to_read, pieces, read, read_rows, unchanged, warm
from sixnd.dedup.corpus.shard import MAX_DOCUMENT_BYTES, BadRow, Columns, Piece, Reading, Shard
from sixnd.dedup.corpus.writing import join, write

__all__ = [
    "MAX_DOCUMENT_BYTES",
    "BadRow",
    "Columns",
    "Corpus",
    "Piece",
    "Reading",
    "Shard",
    "card_configs",
    "card_links",
    "cheap_to_read",
    "column",
    "counted",
    "find",
    "ids",
    "join",
    "pieces",
    "read",
    "read_rows",
    "texts",
    "texts_or_views",
    "unchanged",
    "warm",
    "weight",
    "write",
]
