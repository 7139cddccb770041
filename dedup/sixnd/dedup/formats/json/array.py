"""JSON whose rows are not lines: an array, one inside an object, an object's members, or objects
one after another.

It is read a chunk at a time, and each row is written back as it was spelt.
"""

from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sixnd.dedup.engine.kernels import arrays
from sixnd.dedup.engine.kernels.arrays import Array
from sixnd.dedup.engine.storage import files as storage
from sixnd.dedup.errors import InputError
from sixnd.dedup.formats import codecs, lines, records
from sixnd.dedup.formats.json import columns as json_columns
from sixnd.dedup.formats.json import records as json_records
from sixnd.dedup.formats.json import shape
from sixnd.dedup.formats.json.edits import ROW_KEY
from sixnd.dedup.formats.json.lines import json_format
from sixnd.dedup.formats.json.marks import marks
from sixnd.dedup.formats.records import Records
from sixnd.dedup.rows.batches import Parts, survivors
from sixnd.dedup.rows.shard import Piece, Shard
from sixnd.shared.errors import Message

_SPACE = " \t\r\n"
_MOST_TAIL_BYTES = 2**20
_WHY_LONG = "Most likely a quote or a bracket is not closed. Mend it, or split the row"


class _Items:
    """Cuts one array's chunks, in order. A record is an item with the `[` or `,` before it."""

    def __init__(self, shard: Shard, opening: bytes) -> None:
        self._shard, self._first, self._closed = shard, len(opening) - 1, False
        self._marks = b",}" if shard.reading.keyed_by else b",]"
        self.cutter, self.tail = lines.Cutter(self._cut, _WHY_LONG, "row"), b""

    def _cut(self, chunk: bytes, last: bool) -> tuple[Array, Array]:
        bounds = np.zeros(1, np.int64)
        if not self._closed and self._first < len(chunk):
            bounds, self._first = marks(chunk, self._first, self._marks), 0
            self._closed = chunk[bounds[-1]] == self._marks[1]
        if self._closed:
            self.tail = chunk[bounds[-1] + 1 :]
            if last or len(self.tail) > _MOST_TAIL_BYTES:
                self._check_tail()
        elif last:
            raise InputError(
                f"{self._shard} ends inside its JSON array: it is cut short, or a quote or "
                "bracket is not closed. Download or write it again."
            )
        return bounds, np.arange(len(bounds))

    def _check_tail(self) -> None:
        """What follows the array is copied, so rows there would pass unseen."""
        if (key := self._shard.reading.rows_under) is None:
            if self.tail.strip():
                raise InputError(
                    f"{self._shard} goes on after its JSON array. If it is several arrays of "
                    "objects, convert it with `jq -c '.[]' FILE > FILE.jsonl`; if each is one "
                    "row, with `jq -c '{text: .}' FILE > FILE.jsonl`."
                )
            return
        found, end = shape.members(rest := b'{"":0' + self.tail)
        if others := [each.key for each in found if shape.OBJECTS.match(each.value)]:
            raise shape.several_lists(self._shard, [key, *others])
        if end != len(rest.rstrip()):
            fault = f"{self._shard} is cut short, or goes on, after its list {key!r}. "
            remedy = Message("Mend it, or if each of its objects is a row, give {format:jsonl}.")
            raise InputError(Message.of(fault, remedy))


def _cut_objects(chunk: bytes, last: bool) -> tuple[Array, Array]:
    """A record is an object with all that follows it up to the next."""
    first = chunk.find(b"{")
    starts = marks(chunk, first, b"{{")[1:] if first >= 0 else np.zeros(0)
    return lines.numbered(chunk, np.concatenate([[0], starts, [len(chunk)] * last]).astype(int))


def _opening(shard: Shard) -> bytes:
    """The file up to the `[` of its array; nothing if its rows are in none."""
    key = shard.reading.rows_under
    with codecs.opened(shard) as stream:
        head = bytes(stream.read(json_records.SEARCH_BYTES if key is None else shape.HEAD_BYTES))
    if key is not None:
        return head[: next(m.start for m in shape.members(head)[0] if m.key == key) + 1]
    if shard.reading.keyed_by:
        return head[: head.index(b"{") + 1]
    is_array = head.removeprefix(BOM_UTF8).lstrip().startswith(b"[")
    return head[: head.index(b"[") + 1] if is_array else b""


def array_records(piece: Piece, batch_bytes: int) -> Iterator[Records]:
    keyed_by = piece.shard.reading.keyed_by
    for chunk in json_columns.records(piece) if keyed_by == "column" else _cut(piece, batch_bytes):
        if keyed_by:
            chunk = replace(chunk, content=pc.replace_substring_regex(chunk.content, ROW_KEY, ""))
        yield chunk


def _cut(piece: Piece, batch_bytes: int) -> Iterator[Records]:
    if not (opening := _opening(piece.shard)):
        for chunk in records.read(piece, batch_bytes, lines.Cutter(_cut_objects, _WHY_LONG)):
            yield replace(chunk, content=pc.ascii_trim(chunk.content, f"{_SPACE},"))
        return
    for chunk in records.read(piece, batch_bytes, _Items(piece.shard, opening).cutter):
        # Without the mark, and without the space before the next, which the last item has.
        stored = pc.ascii_rtrim(pc.binary_replace_slice(chunk.content, 0, 1, ""), _SPACE)
        content = pc.ascii_ltrim(stored, _SPACE)
        chunk = replace(chunk, stored=stored.view(pa.large_binary()), content=content)
        yield chunk.only(~records.is_blank(content))


def _write(
    shard: Shard, parts: Parts, path: str, row_group_bytes: int, added: Sequence[pa.Field]
) -> None:
    if shard.reading.keyed_by == "column":
        json_columns.write(shard, parts, path)
        return
    with storage.reading(shard.url):
        opening, tail = _opening(shard), b"\n"
        if shard.reading.rows_under is not None:  # where the list ends shows only from its start
            items = _Items(shard, opening)
            deque(lines.chunks(lines.one_piece(shard)[0], _MOST_TAIL_BYTES, items.cutter), 0)
            tail = items.tail
    if not opening:
        records.write(shard, parts, path)
        return
    nothing, comma = arrays.from_bytes([b"", b","])
    with codecs.created(shard, path) as sink:
        sink.write(opening)
        for place, batch in enumerate(survivors(parts)):
            rows = pc.binary_join_element_wise(nothing, batch.column(records.STORED), comma)
            sink.write(arrays.value_bytes(rows)[0 if place else 1 :])
        sink.write((b"\n}" if shard.reading.keyed_by else b"\n]") + tail)


FORMAT = replace(json_format(array_records, lambda shard, _: lines.one_piece(shard)), write=_write)
