"""Reading Parquet shards, a few rows of a row group at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sixnd.dedup.corpus import batches
from sixnd.dedup.corpus.columns import INT96_MARK, check_schema, locate
from sixnd.dedup.corpus.formats.parquet import footer
from sixnd.dedup.corpus.shard import Columns, Piece, Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels import arrays
from sixnd.dedup.storage import files as storage

# Batches tell the writer their text column under this key of the schema's metadata.
TEXT_KEY = b"sixnd.text"

# Metadata cannot show where long rows begin, so no single read takes many.
_FIRST_STEP_ROWS, _MAX_STEP_ROWS = 8, 1024
_MAX_STEP_BATCHES = 16
_LARGE_DICTIONARY_BYTES = 2**20
_SIGNATURE_BYTES = 28


@dataclass(frozen=True)
class Source:
    """An open shard, with its own metadata and schema. `file` reads it in plainer types."""

    stream: pa.NativeFile
    metadata: pq.FileMetaData
    schema: pa.Schema
    file: pq.ParquetFile


@contextmanager
def opened(shard: Shard) -> Iterator[Source]:
    with storage.open_file(shard.url, read_ahead=False) as stream:
        try:
            file = _reader(shard, stream, None)
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{shard.url} is truncated or is not Parquet ({str(error).rstrip('.')}). "
                "Download or write it again."
            ) from error
        edited = _travelling(file)
        travelling = _reader(shard, stream, edited) if edited else file
        yield Source(stream, file.metadata, file.schema_arrow, travelling)


def stored_schema(metadata: pq.FileMetaData) -> pq.ParquetSchema:
    """`metadata.schema` makes a reference cycle, which keeps a footer of any size in memory."""
    return pq.ParquetSchema(metadata)


def apart(shard: Shard, source: Source) -> Source:
    """A second reader of an open shard, since a reader has one batch size for all its columns."""
    return replace(source, file=_reader(shard, source.stream, source.file.metadata))


def pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    """Runs of row groups."""
    with opened(shard) as source:
        _refuse_encrypted(shard, source)
        check_schema(shard, source.file.schema_arrow, columns)
        metadata, leaves = source.metadata, wanted_leaves(source, Columns(columns.text), False)

    def piece(start: int, stop: int, size: int) -> Piece:
        return Piece(shard, start, stop, size, _text_bytes(metadata, range(start, stop), leaves))

    found, start, size = [], 0, 0
    for group in range(metadata.num_row_groups):
        group_bytes = _group_bytes(metadata.row_group(group))
        if size and size + group_bytes > piece_bytes:
            found.append(piece(start, group, size))
            start, size = group, 0
        size += group_bytes
    return [*found, piece(start, metadata.num_row_groups, size)]


def _group_bytes(group: pq.RowGroupMetaData) -> int:
    """Uncompressed. Readers do not need the footer's total, so a file may be sound without one."""
    if group.total_byte_size > 0:
        return int(group.total_byte_size)
    chunks = map(group.column, range(group.num_columns))
    return sum(max(chunk.total_uncompressed_size, 0) for chunk in chunks)


def _refuse_encrypted(shard: Shard, source: Source) -> None:
    """pyarrow aborts the process if it is asked about an encrypted column. A footer that is not
    itself encrypted shows that there is one by the signature after it."""
    length = int.from_bytes(source.stream.read_at(4, source.stream.size() - 8), "little")
    if length == source.metadata.serialized_size + _SIGNATURE_BYTES:
        raise InputError(f"{shard.url} has encrypted columns. Write a decrypted copy of it.")


def _text_bytes(metadata: pq.FileMetaData, groups: range, leaves: list[int]) -> range:
    """From these leaves' first page to their last; nothing if other columns are most of that."""
    ends = [metadata.row_group(group) for group in (*groups[:1], *groups[-1:])]
    chunks = [group.column(leaf) for group in ends if group.num_rows for leaf in leaves]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    if not chunks or 2 * size < sum(map(_group_bytes, ends)):
        return range(0)
    stops = (start_of(chunk) + chunk.total_compressed_size for chunk in chunks)
    return range(min(map(start_of, chunks)), max(stops))


def start_of(chunk: pq.ColumnChunkMetaData) -> int:
    """Where the first page is. Some writers give 0 for the dictionary that they do not have."""
    return int(min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset))


def group_starts(shard: Shard) -> list[int]:
    """The first row of each row group, and then the number of rows."""
    with opened(shard) as source:
        groups = map(source.metadata.row_group, range(source.metadata.num_row_groups))
        return [0, *accumulate(group.num_rows for group in groups)]


def rows_before(piece: Piece) -> int:
    return group_starts(piece.shard)[piece.start]


def read(piece: Piece, columns: Columns, whole: bool, batch_bytes: int) -> Iterator[pa.RecordBatch]:
    with opened(piece.shard) as source:
        leaves = wanted_leaves(source, columns, whole)
        yield from read_open(source, range(piece.start, piece.stop), leaves, columns, batch_bytes)


def wanted_leaves(source: Source, columns: Columns, whole: bool) -> list[int]:
    schema = source.file.schema_arrow
    paths = [found[0] for name in columns.names if (found := locate(schema, name))]
    return [
        leaf
        for leaf, path in enumerate(source.file.reader.column_paths)
        if whole or any(tuple(path[: len(wanted)]) == wanted for wanted in paths)
    ]


def read_open(
    source: Source, groups: range, leaves: list[int], columns: Columns, batch_bytes: int
) -> Iterator[pa.RecordBatch]:
    for batch in batches.resized(steps(source, groups, leaves, batch_bytes), batch_bytes):
        yield batch.replace_schema_metadata({TEXT_KEY: columns.text})


def leaf_types(kind: pa.DataType) -> list[pa.DataType]:
    """The types of the Parquet columns that store one Arrow column, in the file's order."""
    if isinstance(kind, pa.BaseExtensionType):
        return leaf_types(kind.storage_type)
    children = [kind.field(place).type for place in range(kind.num_fields)]
    return [leaf for child in children for leaf in leaf_types(child)] or [kind]


def _reader(
    shard: Shard, stream: pa.NativeFile, metadata: pq.FileMetaData | None
) -> pq.ParquetFile:
    # Without a buffer size, pyarrow loads each column of a row group whole.
    return pq.ParquetFile(
        stream,
        metadata=metadata,
        pre_buffer=False,
        buffer_size=4 * 2**20 if storage.is_remote(shard.url) else 2**16,
        page_checksum_verification=True,
    )


def _plain(field: pa.Field, leaves: Iterator[int], file: pq.ParquetFile) -> pa.Field:
    kind = field.type
    if isinstance(kind, pa.BaseExtensionType):
        for _ in leaf_types(kind):
            next(leaves)
        return field
    if kind.num_fields:
        children = [_plain(kind.field(place), leaves, file) for place in range(kind.num_fields)]
        return batches.with_children(field, children)
    leaf = next(leaves)
    if stored_schema(file.metadata).column(leaf).physical_type == "INT96":
        marked = (field.metadata or {}) | INT96_MARK
        return field.with_type(pa.binary(12)).with_metadata(marked)
    if pa.types.is_dictionary(kind) and not kind.ordered and _is_large(file.metadata, leaf):
        return field.with_type(kind.value_type)
    return batches.without_views(field)


def _travelling(file: pq.ParquetFile) -> pq.FileMetaData | None:
    """A footer under which views and large dictionaries read as plain arrays, INT96 as bytes."""
    schema, leaves = file.schema_arrow, iter(range(file.metadata.num_columns))
    wanted = pa.schema([_plain(field, leaves, file) for field in schema])
    if wanted.equals(schema):
        return None
    edited = footer.of(file.metadata)
    footer.int96_as_bytes(edited)
    footer.set_arrow_schema(edited, wanted)
    return footer.as_metadata(edited)


def _is_large(metadata: pq.FileMetaData, leaf: int) -> bool:
    """Whether a column's dictionary is too large for every batch to carry a copy of it."""
    chunks = (metadata.row_group(group).column(leaf) for group in range(metadata.num_row_groups))
    return any(
        chunk.total_uncompressed_size - 2 * chunk.num_values > _LARGE_DICTIONARY_BYTES
        for chunk in chunks
    )


def steps(
    source: Source, groups: range, leaves: list[int], batch_bytes: int
) -> Iterator[pa.RecordBatch]:
    """Read with a row count that follows the size of the rows just read."""
    reader, step = source.file.reader, _FIRST_STEP_ROWS
    for group in groups:
        metadata = source.metadata.row_group(group)
        if not metadata.num_rows:
            continue
        chunks = {leaf: metadata.column(leaf) for leaf in leaves}
        stored_bytes = sum(chunk.total_uncompressed_size for chunk in chunks.values())
        limit = min(_MAX_STEP_ROWS, batch_bytes * metadata.num_rows // max(stored_bytes, 1))
        for leaf, chunk in chunks.items():
            if _may_swell(chunk, limit, batch_bytes):
                room = _MAX_STEP_BATCHES * batch_bytes
                # No entry outweighs its column. Only if that bound would hurt is the longest found.
                longest = chunk.total_uncompressed_size
                if room // longest < limit // 2:
                    longest = _longest_entry(source, group, leaf)
                limit = min(limit, room // longest)
        rows = 0
        for batch in reader.iter_batches(max(1, min(step, limit)), [group], leaves, False):
            fitting = batch_bytes * len(batch) // max(batches.weight(batch), 1)
            step = max(1, min(fitting, 64 * step, _MAX_STEP_ROWS))
            reader.set_batch_size(max(1, min(step, limit)))
            rows += len(batch)
            yield batch
        if rows != metadata.num_rows:
            raise ValueError(f"row group {group} has {rows} of its {metadata.num_rows} rows")


def _may_swell(chunk: pq.ColumnChunkMetaData, step_rows: int, batch_bytes: int) -> bool:
    """Whether a column is all references to a dictionary that could hold a very long value."""
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    dictionary_bytes = chunk.data_page_offset - chunk.dictionary_page_offset
    only_references = chunk.total_compressed_size - dictionary_bytes < 4 * chunk.num_values + 2**14
    worst_bytes = chunk.total_uncompressed_size * min(step_rows, chunk.num_values)
    return bool(only_references and worst_bytes > _MAX_STEP_BATCHES * batch_bytes)


def _longest_entry(source: Source, group: int, leaf: int) -> int:
    file = pq.ParquetFile(
        source.stream,
        metadata=source.file.metadata,
        read_dictionary=[leaf],
        pre_buffer=False,
        buffer_size=2**16,
        arrow_extensions_enabled=False,
    )
    # The dictionary comes with the first value that is not null.
    for batch in file.reader.iter_batches(_MAX_STEP_ROWS, [group], [leaf], False):
        entries = next(batches.dictionaries(batch.column(0)), None)
        if entries is None:
            break
        if len(entries):
            return int(np.diff(arrays.byte_offsets(entries.cast(pa.large_binary()))).max()) or 1
    return 1
