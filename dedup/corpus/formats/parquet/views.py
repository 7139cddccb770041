"""Reading Parquet with the texts left in their pages, for rows that are used and then dropped."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sixnd.dedup.corpus import batches
from sixnd.dedup.corpus.formats.parquet import pages
from sixnd.dedup.corpus.formats.parquet import reader as parquet
from sixnd.dedup.corpus.shard import Columns, Piece, Shard
from sixnd.dedup.kernels.arrays import byte_sizes

# With more row groups than this to a batch, the Python for each page costs more than it saves.
_GROUPS_TO_A_BATCH = 32


def read(piece: Piece, columns: Columns, whole: bool, batch_bytes: int) -> Iterator[pa.RecordBatch]:
    """As `parquet.read`, but the text column is of string_view wherever that saves copying it."""
    groups = range(piece.start, piece.stop)
    with parquet.opened(piece.shard) as source:
        leaves = parquet.wanted_leaves(source, columns, whole)
        text = _text_leaf(source, groups, columns.text, batch_bytes)
        if text is None:
            yield from parquet.read_open(source, groups, leaves, columns, batch_bytes)
            return
        place = source.file.schema_arrow.get_field_index(columns.text) if whole else 0
        field = source.file.schema_arrow.field(columns.text).with_type(pa.string_view())
        schema = pa.schema([field], {parquet.TEXT_KEY: columns.text})
        leaves.remove(text)
        others = parquet.read_open(source, groups, leaves, columns, batch_bytes)
        rest = next(others, None) if leaves else None
        for texts in _resized(_texts(piece.shard, source, groups, text, batch_bytes), batch_bytes):
            while len(texts):
                if rest is None:
                    yield pa.RecordBatch.from_arrays([texts], schema=schema)
                    break
                rest = rest if len(rest) else next(others)
                rows = min(len(rest), len(texts))
                yield rest.slice(0, rows).add_column(place, field, texts.slice(0, rows))
                rest, texts = rest.slice(rows), texts.slice(rows)


def _text_leaf(source: parquet.Source, groups: range, name: str, batch_bytes: int) -> int | None:
    """The text column's number, if it is one that `pages` is for."""
    schema = source.file.schema_arrow
    place = schema.get_field_index(name)
    if place < 0 or schema.field(place).type not in (pa.string(), pa.large_string()):
        return None
    leaf = source.file.reader.column_paths.index([name])
    chunks = [source.metadata.row_group(group).column(leaf) for group in groups]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    usual = all(map(pages.is_usual, chunks))
    return leaf if usual and size * _GROUPS_TO_A_BATCH >= batch_bytes * len(chunks) > 0 else None


def _texts(
    shard: Shard, source: parquet.Source, groups: range, leaf: int, batch_bytes: int
) -> Iterator[pa.Array]:
    nullable = parquet.stored_schema(source.metadata).column(leaf).max_definition_level > 0
    for group in groups:
        metadata, done = source.metadata.row_group(group), 0
        try:
            if metadata.column(leaf).num_values != metadata.num_rows:
                raise pages.UnusualError
            for page in pages.texts(source.stream, metadata.column(leaf), nullable):
                done += len(page)
                yield page
        except pages.UnusualError:
            apart = parquet.apart(shard, source)
            for batch in parquet.steps(apart, range(group, group + 1), [leaf], batch_bytes):
                yield batch.column(0).slice(done).cast(pa.string_view())
                done = max(done - len(batch), 0)


def _resized(arrays: Iterator[pa.Array], batch_bytes: int) -> Iterator[pa.Array]:
    """Cut large pages and join small ones, neither of which copies a text."""
    held: list[pa.Array] = []
    room_bytes, room_rows = batch_bytes, batches.MAX_BATCH_ROWS
    for array in arrays:
        ends, start = np.cumsum(np.append(0, byte_sizes(array))), 0
        while start < len(array):
            stop = int(np.searchsorted(ends, ends[start] + room_bytes))
            stop = min(stop, start + room_rows, len(array))
            held.append(array.slice(start, stop - start))
            room_bytes -= ends[stop] - ends[start]
            room_rows -= stop - start
            start = stop
            if room_bytes <= 0 or not room_rows:
                yield pa.concat_arrays(held)
                held, room_bytes, room_rows = [], batch_bytes, batches.MAX_BATCH_ROWS
    if held:
        yield pa.concat_arrays(held)
