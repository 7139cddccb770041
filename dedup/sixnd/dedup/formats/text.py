"""Text files. The one column is each line, or each run of lines up to a separator."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sixnd.dedup.engine.kernels import arrays
from sixnd.dedup.engine.kernels.arrays import Array, distinct
from sixnd.dedup.errors import InputError
from sixnd.dedup.formats import lines, records
from sixnd.dedup.formats.base import Format, RowStream
from sixnd.dedup.rows import faults
from sixnd.dedup.rows.columns import check_schema
from sixnd.dedup.rows.shard import MAX_DOCUMENT_BYTES, Columns, Piece, Shard
from sixnd.shared.errors import Message

_ENDS = "\r\n"
_MOST_BYTES = MAX_DOCUMENT_BYTES + 2**10  # with a separator


def _pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    check_schema(shard, pa.schema([(columns.text, pa.large_string())]), columns)
    by_lines = shard.reading.separator is None
    return lines.pieces(shard, piece_bytes) if by_lines else lines.one_piece(shard)


def _read(piece: Piece, columns: Columns, whole: bool, batch_bytes: int) -> RowStream:
    separator = piece.shard.reading.separator
    cutter = lines.LINES if separator is None else _cutter(separator)
    for chunk in records.read(piece, batch_bytes, cutter):
        # The usual check of a text's size would come only after copies of it.
        sizes = arrays.byte_sizes(chunk.content)
        for row in np.flatnonzero(sizes > _MOST_BYTES)[::-1].tolist():
            chunk = chunk.without({row: (faults.too_long(f"{sizes[row]:,}")[0], cutter.why_long)})
        texts = pc.ascii_rtrim(chunk.content, _ENDS)
        if separator is not None:
            texts = pc.replace_substring_regex(texts, rf"(^|[\r\n]){_pattern(separator)}$", "")
            chunk = replace(chunk, content=pc.ascii_trim(texts, _ENDS))
            chunk = chunk.only(~records.is_blank(chunk.content))
            texts = chunk.content
        yield from chunk.rows({columns.text: texts}, columns, whole)


def _pattern(separator: str) -> str:
    return re.escape(separator) or r"[ \t\f\v]*"


def _cutter(separator: str) -> lines.Cutter:
    why_long = Message(
        "No line in it equals the separator {line!r}. Name the line that ends a document with "
        "{separator}, or give {format:text} for a document a line",
        line=separator,
    )
    return lines.Cutter(partial(_cut, separator), why_long)


def _cut(separator: str, chunk: bytes, last: bool) -> tuple[Array, Array]:
    found, start = [np.array([0, len(chunk) * last])], 0
    pattern = rf"^\x{{feff}}?{_pattern(separator)}\r?\n?$"
    for ends in filter(len, lines.ends(chunk, last) if separator.encode() in chunk else ()):
        # As strings, the pattern is UTF-8. A line that is not valid merely fails to match.
        each = arrays.from_offsets(chunk, np.append(start, ends)).view(pa.large_string())
        found.append(ends[arrays.to_numpy(pc.match_substring_regex(each, pattern))])
        start = ends[-1]
    return lines.numbered(chunk, distinct(np.concatenate(found)))


def _with_texts(
    shard: Shard, batch: pa.RecordBatch, name: str, rows: Sequence[int], texts: pa.Array
) -> pa.RecordBatch:
    old = iter(batch.column(name).take(arrays.from_numpy(np.asarray(rows))).to_pylist())
    by_lines = shard.reading.separator is None

    def edit(record: str, text: str) -> str:
        if not text.strip() or (by_lines and any(end in text for end in _ENDS)):
            raise InputError(f"{shard} cannot hold {text!r:.40} as one document.")
        return record.replace(next(old), text.strip(_ENDS), 1)

    return records.edited(batch, rows, texts.to_pylist(), edit)


FORMAT = Format(
    name="text",
    extensions=("txt", "text"),
    compressible=True,
    schema=lambda shard: pa.schema([("text", pa.large_string())]),
    pieces=_pieces,
    read=_read,
    write=records.write,
    join=records.join,
    with_texts=_with_texts,
)
