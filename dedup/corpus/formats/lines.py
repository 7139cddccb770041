"""Files with a document on each line: cutting them into lines, and writing lines back."""

import shutil
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sixnd.dedup.corpus.batches import MAX_BATCH_ROWS, first_fault, first_invalid
from sixnd.dedup.corpus.shard import MAX_DOCUMENT_BYTES, Piece, Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels import arrays
from sixnd.dedup.storage import files as storage

# The column in which a line's own bytes travel to the writer.
LINE = "sixnd.line"
# JSON's escapes can make a line three times as long as its text.
MAX_LINE_BYTES = 4 * MAX_DOCUMENT_BYTES
LF, CR = b"\n\r"

_TYPICAL_COMPRESSION = 4
_HEAD_BYTES = 4096
_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class Lines:
    """Consecutive lines of a piece that are not blank, each valid UTF-8 and with its line end."""

    piece: Piece
    stored: pa.Array  # large_binary, as in the file
    content: pa.Array  # large_string, without a byte-order mark
    numbers: NDArray[np.int64]  # from the start of the piece, blank lines counted

    def error(self, row: int, cause: str) -> InputError:
        return _error(self.piece, int(self.numbers[row]), cause)

    def batch(self, columns: dict[str, pa.Array], text: str, whole: bool) -> pa.RecordBatch:
        if fault := first_fault(columns[text]):
            raise self.error(*fault)
        columns = columns | {LINE: self.stored} if whole else columns
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def pieces(shard: Shard, piece_bytes: int) -> list[Piece]:
    """Byte ranges. A line belongs to the piece in which it starts."""
    size = shard.size_bytes
    if shard.compression:
        return [Piece(shard, 0, size, _TYPICAL_COMPRESSION * size)]
    count = max(1, -(-size // piece_bytes))
    spans = [(size * part // count, size * (part + 1) // count) for part in range(count)]
    return [Piece(shard, start, stop, stop - start) for start, stop in spans]


def checked_head(shard: Shard) -> bytes:
    """How a file starts, once that has shown it to be text in an encoding that we read."""
    with _opened(shard) as stream:
        head = bytes(stream.read(_HEAD_BYTES))
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or b"\0" in head[:4]:
        raise InputError(
            f"{shard.url} is UTF-16 or binary, not UTF-8. Save it as UTF-8, or convert it with "
            "`iconv -f UTF-16 -t UTF-8`."
        )
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{shard.url} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    return head.removeprefix(BOM_UTF8)


def read(piece: Piece, batch_bytes: int) -> Iterator[Lines]:
    number = 0
    for block, bounds in _blocks(piece, batch_bytes):
        for start in range(0, len(bounds) - 1, MAX_BATCH_ROWS):
            lines = _lines(piece, block, bounds[start : start + MAX_BATCH_ROWS + 1], number + start)
            if len(lines.numbers):
                yield lines
        number += len(bounds) - 1


def write(shard: Shard, kept: Iterator[pa.RecordBatch], path: str) -> None:
    with pa.output_stream(path, compression=shard.compression) as sink:
        # Starts the gzip member or zstd frame, which a file with no lines needs too.
        sink.write(b"")
        for batch in kept:
            sink.write(arrays.value_bytes(batch.column(LINE)))


def join(parts: Iterable[str], path: str) -> None:
    """Gzip members and zstd frames may follow one another, just as lines do."""
    with open(path, "wb") as sink:
        for part in parts:
            with open(part, "rb") as source:
                shutil.copyfileobj(source, sink, _BLOCK_BYTES)


@contextmanager
def _opened(shard: Shard) -> Iterator[pa.NativeFile]:
    with storage.open_file(shard.url) as file:
        yield pa.CompressedInputStream(file, shard.compression) if shard.compression else file


def _blocks(piece: Piece, block_bytes: int) -> Iterator[tuple[bytes, NDArray[np.int64]]]:
    """Blocks of the file, each with the bounds of its whole lines that belong to the piece."""
    stop = np.inf if piece.shard.compression else piece.stop
    # Reading from one byte before the piece, the first line is always an earlier piece's.
    position, foreign = max(piece.start - 1, 0), int(piece.start > 0)
    rest, number = b"", 0
    with _opened(piece.shard) as stream:
        if position:
            stream.seek(position)
        while position < stop:
            fresh = stream.read(max(block_bytes, len(rest) // 2))
            block = rest + fresh
            bounds = _bounds(block, last=not fresh)
            mine = bounds[foreign : np.searchsorted(bounds, stop - position) + 1]
            if len(mine) > 1:
                yield block, mine
                number += len(mine) - 1
            if len(bounds) > 1:
                foreign = 0
            done = int(bounds[-1]) if not foreign else max(len(block) - 1, 0)
            rest, position = block[done:], position + done
            if len(rest) > MAX_LINE_BYTES:
                raise _error(piece, number, _too_long())
            if not fresh:
                return


def _bounds(block: bytes, *, last: bool) -> NDArray[np.int64]:
    """Zero, and the end of each whole line. As in Python's text mode, LF, CRLF and CR end one."""
    codes = np.frombuffer(block, np.uint8)
    is_end = codes == LF
    if CR in block:
        is_end[:-1] |= (codes[:-1] == CR) & ~is_end[1:]
    if last:
        is_end[-1:] = True
    return np.concatenate([[0], np.flatnonzero(is_end) + 1], dtype=np.int64)


def _lines(piece: Piece, block: bytes, bounds: NDArray[np.int64], first: int) -> Lines:
    stored = arrays.from_offsets(block, bounds)
    content = stored.view(pa.large_string())
    numbers = np.arange(first, first + len(stored))
    if (lengths := np.diff(bounds)).max() > MAX_LINE_BYTES:
        raise _error(piece, first + int(lengths.argmax()), _too_long())
    if (row := first_invalid(content)) is not None:
        cause = "not valid UTF-8. Save the file as UTF-8, or convert it with `iconv -t UTF-8`."
        raise _error(piece, first + row, cause)
    # Files joined with `cat` have a byte-order mark in front of later lines too.
    if (np.frombuffer(block, np.uint8)[bounds[:-1]] == BOM_UTF8[0]).any():
        content = pc.utf8_ltrim(content, BOM_UTF8.decode())
    filled = ~arrays.to_numpy(pc.ascii_is_space(content)) & (
        np.diff(arrays.byte_offsets(content)) > 0
    )
    if filled.all():
        return Lines(piece, stored, content, numbers)
    mask = arrays.from_numpy(filled)
    return Lines(piece, stored.filter(mask), content.filter(mask), numbers[filled])


def _too_long() -> str:
    return (
        f"longer than {MAX_LINE_BYTES // 2**20} MiB, and the limit for a document is "
        f"{MAX_DOCUMENT_BYTES // 2**20} MiB. Split or drop it."
    )


def _error(piece: Piece, number: int, cause: str) -> InputError:
    """Only now is it worth reading the start of the file to count its lines."""
    if piece.start:
        earlier = _blocks(Piece(piece.shard, 0, piece.start), _BLOCK_BYTES)
        number += sum(len(bounds) - 1 for _, bounds in earlier)
    return InputError(f"{piece.shard.url}, line {number + 1}: {cause}")
