"""The corpus as files: finding its shards, reading them in batches, writing the survivors."""

from sixnd.dedup.corpus.batches import weight
from sixnd.dedup.corpus.card import Card, card_for
from sixnd.dedup.corpus.columns import column, counted, ids, is_nested, texts, texts_or_views
from sixnd.dedup.corpus.formats.text import has_paragraphs
from sixnd.dedup.corpus.listing import Corpus, find
from sixnd.dedup.corpus.reading import (
    cheap_to_read,
    column_names,
    pieces,
    read,
    read_rows,
    read_some,
    schema,
    unchanged,
    warm,
)
from sixnd.dedup.corpus.shard import MAX_DOCUMENT_BYTES, BadRow, Columns, Piece, Reading, Shard
from sixnd.dedup.corpus.writing import (
    check_addable,
    check_editable,
    join,
    joinable,
    omits_empty,
    with_columns,
    with_texts,
    write,
)

__all__ = [
    "MAX_DOCUMENT_BYTES",
    "BadRow",
    "Card",
    "Columns",
    "Corpus",
    "Piece",
    "Reading",
    "Shard",
    "card_for",
    "cheap_to_read",
    "check_addable",
    "check_editable",
    "column",
    "column_names",
    "counted",
    "find",
    "has_paragraphs",
    "ids",
    "is_nested",
    "join",
    "joinable",
    "omits_empty",
    "pieces",
    "read",
    "read_rows",
    "read_some",
    "schema",
    "texts",
    "texts_or_views",
    "unchanged",
    "warm",
    "weight",
    "with_columns",
    "with_texts",
    "write",
]
