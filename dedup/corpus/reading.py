"""Reading shards of any format as record batches."""

from collections.abc import Iterator

import pyarrow as pa

from dedup.corpus import parquet, storage
from dedup.corpus.batches import first_fault
from dedup.corpus.columns import texts
from dedup.corpus.shard import Columns, Piece, Shard
from dedup.errors import InputError


def pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    """Check a shard's columns and cut it into one or more pieces of about `piece_bytes`."""
    with storage.reading(shard.url):
        return parquet.pieces(shard, columns, piece_bytes)


def estimated_bytes(piece: Piece) -> int:
    """A piece's uncompressed size, as far as metadata tells."""
    return piece.estimated_bytes


def read(
    piece: Piece, columns: Columns, *, whole: bool, batch_bytes: int
) -> Iterator[pa.RecordBatch]:
    """A piece's rows in batches of about `batch_bytes`, every text valid and within the limit."""
    shard, row = piece.shard, 0
    with storage.reading(shard.url):
        for batch in parquet.read(piece, columns, whole, batch_bytes):
            if fault := first_fault(texts(shard, batch, columns)):
                row += parquet.rows_before(piece) + fault[0]
                raise InputError(f"{shard.url}, row {row}: {fault[1]}")
            row += len(batch)
            yield batch
