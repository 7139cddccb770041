"""Text files, whose one column is each line without its line end."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from sixnd.dedup.corpus.columns import check_schema
from sixnd.dedup.corpus.formats import lines
from sixnd.dedup.corpus.shard import Columns, Piece, Shard


def pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    lines.checked_head(shard)
    check_schema(shard, pa.schema([(columns.text, pa.large_string())]), columns)
    return lines.pieces(shard, piece_bytes)


def read(piece: Piece, columns: Columns, whole: bool, batch_bytes: int) -> Iterator[pa.RecordBatch]:
    for block in lines.read(piece, batch_bytes):
        texts = pc.ascii_rtrim(block.content, "\r\n")
        yield block.batch({columns.text: texts}, columns.text, whole)
