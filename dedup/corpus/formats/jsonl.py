"""JSON Lines: an object on each line."""

import json
import re
from collections.abc import Iterator

from sixnd.dedup.corpus.formats import json_edits, json_records, lines, records
from sixnd.dedup.corpus.formats.base import Format, Rows
from sixnd.dedup.corpus.formats.records import Records
from sixnd.dedup.corpus.shard import Columns, Piece, Shard
from sixnd.dedup.errors import InputError

_LIST_OF_OBJECTS = re.compile(rb'"([\w -]+)"\s*:\s*\[\s*\{')
_OPEN_OBJECT = re.compile(rb"\s*\{([^\r\n]*[{\[])?[ \t]*[\r\n]\s*[{\"]")


def _pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    head = lines.checked_head(shard)
    if head.lstrip().startswith(b"["):
        raise InputError(
            f"{shard.url} starts with a JSON array, not an object. If it is one array of objects, "
            "give --format json. If each line is an array, "
            f"{_convert(shard, f'{{{json.dumps(columns.text)}: .}}')}."
        )
    # Such a file is one value, or a few, so that none of its lines is a row.
    spans_lines, wrapper = _OPEN_OBJECT.match(head), _wrapper(head, columns)
    if spans_lines and not any(line.startswith(b'{"') for line in head.splitlines()[1:]):
        remedy = _convert(shard, f'.["{wrapper}"][]' if wrapper else ".")
        raise InputError(f"{shard.url} has JSON objects that span several lines: {remedy}.")
    try:
        json_records.check_keys(shard, _first_blocks(shard), columns)
    except InputError as error:
        if not wrapper or len(head.strip().splitlines()) > 1:
            raise
        remedy = _convert(shard, f'.["{wrapper}"][]')
        raise InputError(
            f"{shard.url} has its rows in a list under {wrapper!r}: {remedy}."
        ) from error
    return lines.pieces(shard, piece_bytes)


def _wrapper(head: bytes, columns: Columns) -> str | None:
    """The key of a list of objects in which the text's key first occurs, as in {"data": [...]}."""
    key = head.find(b'"%b"' % columns.text.partition(".")[0].encode())
    found = _LIST_OF_OBJECTS.search(head, 0, max(key, 0))
    return found[1].decode() if found else None


def _convert(shard: Shard, query: str) -> str:
    first = "decompress it and " if shard.compression else ""
    return f"{first}convert it with `jq -c '{query}' FILE > FILE.jsonl`"


def _first_blocks(shard: Shard) -> Iterator[Records]:
    return records.read(lines.one_piece(shard)[0], json_records.SEARCH_BYTES)


def _read(piece: Piece, columns: Columns, whole: bool, batch_bytes: int) -> Rows:
    return json_records.read(records.read(piece, batch_bytes), columns, whole)


FORMAT = Format(
    name="jsonl",
    extensions=("jsonl", "ndjson"),
    compressible=True,
    schema=lambda shard: json_records.schema(_first_blocks(shard)),
    pieces=_pieces,
    read=_read,
    write=records.write,
    join=records.join,
    with_texts=json_edits.with_texts,
    with_columns=json_edits.with_columns,
)
