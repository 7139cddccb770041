"""The corpus as files: finding its shards, reading them in batches, writing the survivors."""

from dedup.corpus.columns import column, ids, texts
from dedup.corpus.finding import Corpus, find
from dedup.corpus.reading import estimated_bytes, pieces, read
from dedup.corpus.shard import MAX_DOCUMENT_BYTES, Columns, Piece, Shard
from dedup.corpus.writing import join, write

__all__ = [
    "MAX_DOCUMENT_BYTES",
    "Columns",
    "Corpus",
    "Piece",
    "Shard",
    "column",
    "estimated_bytes",
    "find",
    "ids",
    "join",
    "pieces",
    "read",
    "texts",
    "write",
]
