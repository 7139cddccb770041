"""Arrow IPC shards: the streams that `save_to_disk` writes, and the random-access format."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeAlias

import pyarrow as pa

from sixnd.dedup.corpus import batches
from sixnd.dedup.corpus.columns import check_schema, locate
from sixnd.dedup.corpus.shard import Columns, Piece, Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.storage import files as storage

_FILE_MAGIC = b"ARROW1"

Reader: TypeAlias = pa.ipc.RecordBatchStreamReader | pa.ipc.RecordBatchFileReader


def pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    """Byte ranges of whole record batches, where those can be found cheaply and read alone."""
    try:
        with storage.open_file(shard.url) as file:
            schema = _reader(file).schema
        check_schema(shard, schema, columns)
        cuts = [] if storage.is_remote(shard.url) else _cuts(shard, piece_bytes)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{shard.url} is truncated or is not Arrow ({str(error).rstrip('.')}). "
            "Download or write it again."
        ) from error
    spans = zip([0, *cuts], [*cuts, shard.size_bytes], strict=True)
    return [Piece(shard, start, stop, stop - start) for start, stop in spans]


def rows_before(piece: Piece) -> int:
    return sum(map(len, _stored(Piece(piece.shard, 0, piece.start)))) if piece.start else 0


def read(piece: Piece, columns: Columns, whole: bool, batch_bytes: int) -> Iterator[pa.RecordBatch]:
    travelling = (_travelling(batch, columns, whole) for batch in _stored(piece))
    return batches.resized(travelling, batch_bytes)


def write(shard: Shard, kept: Iterator[pa.RecordBatch], path: str) -> None:
    with storage.reading(shard.url), storage.open_file(shard.url, read_ahead=False) as file:
        source = _reader(file)
        schema = source.schema
    with pa.OSFile(path, "wb") as sink, _writer(sink, source, schema) as writer:
        for batch in kept:
            writer.write_batch(batch if batch.schema.equals(schema) else batch.cast(schema))


def join(parts: Iterable[str], path: str) -> None:
    with ExitStack() as stack:
        sink, writer = stack.enter_context(pa.OSFile(path, "wb")), None
        for part in parts:
            with pa.OSFile(part) as file:
                source = _reader(file)
                writer = writer or stack.enter_context(_writer(sink, source, source.schema))
                for batch in _batches(source):
                    writer.write_batch(batch)


def _reader(file: pa.NativeFile) -> Reader:
    random_access = file.read(len(_FILE_MAGIC)) == _FILE_MAGIC
    file.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return (pa.ipc.open_file if random_access else pa.ipc.open_stream)(file, options=options)


def _writer(sink: pa.NativeFile, like: Reader, schema: pa.Schema) -> pa.ipc.RecordBatchStreamWriter:
    random_access = isinstance(like, pa.ipc.RecordBatchFileReader)
    options = pa.ipc.IpcWriteOptions(use_threads=False)
    return (pa.ipc.new_file if random_access else pa.ipc.new_stream)(sink, schema, options=options)


def _batches(reader: Reader) -> Iterator[pa.RecordBatch]:
    if isinstance(reader, pa.ipc.RecordBatchFileReader):
        yield from map(reader.get_batch, range(reader.num_record_batches))
    else:
        yield from reader


def _cuts(shard: Shard, piece_bytes: int) -> list[int]:
    """Walk a stream's messages. Mapped into memory, their bodies are never touched."""
    cuts, start = [], 0
    with pa.memory_map(shard.url) as file:
        if file.read(len(_FILE_MAGIC)) == _FILE_MAGIC:
            return []
        position = file.seek(0)
        for place, message in enumerate(pa.ipc.MessageReader.open_stream(file)):
            if message.type == "dictionary":
                return []
            if place > 1 and file.tell() - start > piece_bytes:
                cuts.append(start := position)
            position = file.tell()
    return cuts


def _stored(piece: Piece) -> Iterator[pa.RecordBatch]:
    with storage.open_file(piece.shard.url) as file:
        reader = _reader(file)
        # A stream's reader has taken only the schema so far, and goes on wherever the file is.
        if piece.start:
            file.seek(piece.start)
        for batch in _batches(reader):
            batch.validate()
            yield batch
            if piece.stop < piece.shard.size_bytes and file.tell() >= piece.stop:
                return


def _travelling(batch: pa.RecordBatch, columns: Columns, whole: bool) -> pa.RecordBatch:
    if not whole:
        tops = (found[0][0] for name in columns.names if (found := locate(batch.schema, name)))
        batch = batch.select(list(dict.fromkeys(tops)))
    plain = pa.schema(map(batches.without_views, batch.schema))
    return batch if plain.equals(batch.schema) else batch.cast(plain)
