"""Reading shards of any format as record batches."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from sixnd.dedup.corpus.batches import first_fault
from sixnd.dedup.corpus.columns import texts, texts_or_views
from sixnd.dedup.corpus.formats import arrow, jsonl
from sixnd.dedup.corpus.formats import text as plain
from sixnd.dedup.corpus.formats.parquet import reader as parquet
from sixnd.dedup.corpus.shard import Columns, Piece, Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.storage import files as storage
from sixnd.dedup.storage.page_cache import start_reading

_PIECES = {
    "parquet": parquet.pieces,
    "arrow": arrow.pieces,
    "jsonl": jsonl.pieces,
    "text": plain.pieces,
}
_READ = {"parquet": parquet.read, "arrow": arrow.read, "jsonl": jsonl.read, "text": plain.read}
# Files of lines check their own texts, because they name a line and not a row.
_ROWS_BEFORE = {"parquet": parquet.rows_before, "arrow": arrow.rows_before}

_LOOK_UP_BYTES = 2 * 2**20


def pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    """Check a shard's columns and cut it into one or more pieces of about `piece_bytes`."""
    with storage.reading(shard.url):
        return _PIECES[shard.format](shard, columns, piece_bytes)


def read(
    piece: Piece,
    columns: Columns,
    *,
    whole: bool,
    batch_bytes: int,
    views: bool = False,
    trusted: bool = False,
) -> Iterator[pa.RecordBatch]:
    """A piece's rows in batches of about `batch_bytes`, every text valid and within the limit.

    Only batches read `whole` can be written. With `views` a batch may hold on to much more than
    its own texts, so is not for storing. The texts of a `trusted` piece were checked before.
    """
    shard, row = piece.shard, 0
    rows_before = None if trusted else _ROWS_BEFORE.get(shard.format)
    reader = _READ[shard.format]
    if views and shard.format == "parquet":
        from sixnd.dedup.corpus.formats.parquet.views import read as reader  # loads Numba

        warm(piece)  # on Dask nothing has, since no worker knows its next task
    with storage.reading(shard.url):
        for batch in reader(piece, columns, whole, batch_bytes):
            if rows_before and (fault := first_fault(texts_or_views(shard, batch, columns))):
                row += rows_before(piece) + fault[0]
                raise InputError(f"{shard.url}, row {row}: {fault[1]}")
            row += len(batch)
            yield batch


def warm(piece: Piece) -> None:
    """Say that a piece will soon be read."""
    start_reading(piece.shard.url, piece.text_bytes)


def cheap_to_read(shard: Shard) -> bool:
    """Whether to read a shard again rather than keep a copy of its rows."""
    return shard.format in ("parquet", "arrow") and not storage.is_remote(shard.url)


def unchanged(shard: Shard) -> bool:
    """Whether a shard is still the file that was found."""
    with storage.reading(shard.url):
        return [file.version for file in storage.look_up(shard.url) or ()] == [shard.version]


def read_rows(shard: Shard, rows: Sequence[int], columns: Columns) -> list[str | None]:
    """The texts of some rows, counted from zero, in the order asked for."""
    columns = Columns(columns.text)
    found: dict[int, str | None] = {}
    for start, stop, piece in _stretches(shard, columns):
        wanted = {row for row in rows if start <= row < stop}
        if not wanted:
            continue
        for batch in read(piece, columns, whole=False, batch_bytes=_LOOK_UP_BYTES):
            values = texts(shard, batch, columns)
            here = {row for row in wanted if row < start + len(batch)}
            found |= {row: values[row - start].as_py() for row in here}
            wanted, start = wanted - here, start + len(batch)
            if not wanted:
                break
    if missing := [row for row in rows if row not in found]:
        raise InputError(f"{shard.url} has no row {missing[0]}. Rows are counted from 0.")
    return [found[row] for row in rows]


def _stretches(shard: Shard, columns: Columns) -> list[tuple[int, int, Piece]]:
    """Pieces with the rows that they may hold. Only Parquet knows without being read."""
    [whole] = pieces(shard, columns, 2**63)
    if shard.format != "parquet":
        return [(0, 2**63, whole)]
    with storage.reading(shard.url):
        starts = parquet.group_starts(shard)
    return [
        (starts[group], starts[group + 1], Piece(shard, group, group + 1))
        for group in range(whole.stop)
    ]
