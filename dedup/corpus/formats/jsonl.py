"""JSON Lines. Only the keys that a run looks at are parsed; survivors keep their own bytes.

Arrow parses a block without holding the GIL, given each key's type. A block that it cannot take,
because a type changed or a line is malformed, goes through `json` a line at a time.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json
from numpy.typing import NDArray

from sixnd.dedup.corpus.columns import floats_as_text, missing_column
from sixnd.dedup.corpus.formats import lines
from sixnd.dedup.corpus.formats.lines import Lines
from sixnd.dedup.corpus.layouts import partitions
from sixnd.dedup.corpus.shard import Columns, Piece, Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels import arrays

_ABSENT = object()
_SURROGATE = re.compile("[\ud800-\udfff]")
_SEARCH_BYTES = 2**16
_EXACT_IN_A_DOUBLE = 2**53
_KINDS = {
    bool: "true or false",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


def pieces(shard: Shard, columns: Columns, piece_bytes: int) -> list[Piece]:
    if lines.checked_head(shard).lstrip().startswith(b"["):
        raise InputError(
            f"{shard.url} holds a JSON array, not an object on each line. "
            "Convert it with `jq -c '.[]' FILE > FILE.jsonl`."
        )
    _check_keys(shard, columns)
    return lines.pieces(shard, piece_bytes)


def read(piece: Piece, columns: Columns, whole: bool, batch_bytes: int) -> Iterator[pa.RecordBatch]:
    kinds: dict[str, pa.DataType] = {}
    for block in lines.read(piece, batch_bytes):
        if not kinds:
            first = parse_each(block, columns, range(1))
            kinds = {name: values.type for name, values in first.items()}
        parsed = parse_whole(block, kinds) or parse_each(block, columns, range(len(block.content)))
        for name, values in parsed.items():
            # A stretch without a key keeps the type, so that the schema seldom changes.
            if pa.types.is_null(values.type):
                parsed[name] = pa.nulls(len(values), kinds[name])
            kinds[name] = parsed[name].type
        yield block.batch(parsed, columns.text, whole)


def parse_whole(block: Lines, kinds: dict[str, pa.DataType]) -> dict[str, pa.Array] | None:
    """What `parse_each` would give, or None unless the block is certain to be regular."""
    if not _braced(block.content):
        return None
    data = arrays.value_bytes(block.content)
    paths = {tuple(name.split(".")): kind for name, kind in kinds.items()}
    paths |= {(name,): kind for name, kind in kinds.items()}
    try:
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=data.size + 1),
            arrow_json.ParseOptions(pa.schema(_fields(paths)), unexpected_field_behavior="ignore"),
        )
    except pa.ArrowException:
        return None
    if len(table) != len(block.content):
        return None
    batch = table.combine_chunks().to_batches()[0]
    parsed, folders = {}, partitions(block.piece.shard.url)
    for name, kind in kinds.items():
        values = _nested(batch, name)
        if "." in name and batch.column(name).null_count < len(batch):
            values = batch.column(name)
            if values.null_count:
                return None
        if values.type != kind or _may_be_rounded(values):
            return None
        if values.null_count and name in folders:
            if values.null_count < len(values):
                return None
            values = pa.repeat(_array([folders[name]])[0], len(values))
        parsed[name] = values
    return parsed


def parse_each(block: Lines, columns: Columns, rows: range) -> dict[str, pa.Array]:
    """The wanted keys of some lines. A key that is missing is null, or its folder's value."""
    values: dict[str, list[Any]] = {name: [] for name in columns.names}
    folders = partitions(block.piece.shard.url)
    for row in rows:
        record = _record(block, row)
        for name, found in values.items():
            value = _look_up(record, name)
            if value is None or value is _ABSENT:
                value = folders.get(name)
            if name == columns.text and not isinstance(value, str | None):
                raise block.error(
                    row,
                    f"{name!r} holds {_KINDS[type(value)]}, not text. Mend the line, or set "
                    f"--text-column to another of its keys: {', '.join(_keys(record))}.",
                )
            if isinstance(value, list | dict) and name in columns.required:
                raise block.error(
                    row,
                    f"{name!r} holds {_KINDS[type(value)]}, not a single value. "
                    "Name a key with strings or numbers; a nested one is parent.child.",
                )
            found.append(value)
    parsed = {
        name: _ranked(block, rows, name, found) if name == columns.ranked else _array(found)
        for name, found in values.items()
    }
    return parsed | {columns.text: parsed[columns.text].cast(pa.large_string())}


def _ranked(block: Lines, rows: range, name: str, values: list[Any]) -> pa.Array:
    """Values to rank by may not fall back on text, in which 9 comes after 10."""
    # pandas leaves NaN for a missing value of any type.
    values = [None if isinstance(v, float) and math.isnan(v) else v for v in values]
    present = [(row, v) for row, v in zip(rows, values, strict=True) if v is not None]
    array = _array(values)
    if array.type != pa.large_string() or all(isinstance(v, str) for _, v in present):
        return array
    first = present[0][1]
    row, other = next(((r, v) for r, v in present if type(v) is not type(first)), present[0])
    raise block.error(
        row,
        f"--keep cannot rank by {name!r}: values such as {first!r:.40} and {other!r:.40} share no "
        "type. Give it one type, with null for a missing value.",
    )


def _check_keys(shard: Shard, columns: Columns) -> None:
    """Refuse a file in which no line has a wanted key. Most files settle it on the first line."""
    wanted = {columns.text} | (set(columns.required) - partitions(shard.url).keys())
    seen: dict[str, None] = {}
    started = False
    for block in lines.read(Piece(shard, 0, shard.size_bytes), _SEARCH_BYTES):
        data = arrays.value_bytes(block.content).to_pybytes()
        if started and not any(_may_have(data, name) for name in wanted):
            continue
        for row in range(len(block.content)):
            record = _record(block, row)
            wanted = {name for name in wanted if _look_up(record, name) is _ABSENT}
            if not wanted:
                return
            if not started:
                seen |= dict.fromkeys(_keys(record))
        started = True
    if started:
        raise missing_column(shard, min(wanted, key=columns.names.index), seen)


def _may_have(data: bytes, name: str) -> bool:
    key = name.rpartition(".")[2]
    # Any other character is one that some writer escapes.
    return not re.fullmatch(r"[\w -]*", key, re.ASCII) or f'{key}"'.encode() in data


def _record(block: Lines, row: int) -> dict[str, Any]:
    try:
        record = json.loads(block.content[row].as_py().rstrip("\r\n"))
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("line 1 ", "").partition(" (char")[0]
        raise block.error(
            row,
            f"not valid JSON ({cause}). Mend or drop the line. If objects span several lines, "
            "convert the file with `jq -c . FILE > FILE.jsonl`.",
        ) from error
    if not isinstance(record, dict):
        cause = f"{_KINDS[type(record)]} where a JSON object should be. Mend or drop the line."
        raise block.error(row, cause)
    return record


def _look_up(record: dict[str, Any], name: str) -> Any:
    if record.get(name) is not None:
        return record[name]
    value: Any = record
    for key in name.split("."):
        if not isinstance(value, dict) or key not in value:
            return record.get(name, _ABSENT)
        value = value[key]
    return value


def _keys(record: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _keys(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def _array(values: list[Any]) -> pa.Array:
    """Values in the one type that holds them all exactly; failing that, each as text."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if not kinds:
        return pa.nulls(len(values))
    dtype: type | None = bool if kinds == {bool} else None
    if kinds <= {int, float}:
        integers = [value for value in present if isinstance(value, int)]
        low, high = min(integers, default=0), max(integers, default=0)
        if float in kinds:
            dtype = np.float64 if max(-low, high) <= _EXACT_IN_A_DOUBLE else None
        elif low >= -(2**63) and high < 2**63:
            dtype = np.int64
        elif low >= 0 and high < 2**64:
            dtype = np.uint64
    if dtype is None:
        return arrays.from_strings([None if value is None else _text(value) for value in values])
    filled: NDArray[Any] = np.array([0 if value is None else value for value in values], dtype)
    return arrays.from_numpy(filled, np.array([value is not None for value in values]))


def _text(value: Any) -> str:
    if isinstance(value, float):
        # A value must read the same whatever shares its batch.
        return str(floats_as_text(arrays.from_numpy(np.array([value])))[0])
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _braced(content: pa.Array) -> bool:
    """Arrow ignores line ends. If each line is `{...}`, no object can span two of them."""
    codes, bounds = np.frombuffer(content.buffers()[2], np.uint8), arrays.byte_offsets(content)
    last = bounds[1:] - 1
    last -= codes[last] == lines.LF
    last -= codes[last] == lines.CR
    return bool((codes[bounds[:-1]] == ord("{")).all() and (codes[last] == ord("}")).all())


def _fields(paths: dict[tuple[str, ...], pa.DataType]) -> list[pa.Field]:
    fields = []
    for key in dict.fromkeys(path[0] for path in paths):
        below = {path[1:]: kind for path, kind in paths.items() if path[0] == key}
        leaf = below.pop((), None)
        fields.append(pa.field(key, pa.struct(_fields(below)) if below else leaf))
    return fields


def _nested(batch: pa.RecordBatch, name: str) -> pa.Array:
    first, *rest = name.split(".")
    values = batch.column(first)
    for key in rest:
        values = values.flatten()[values.type.get_field_index(key)]
    return values


def _may_be_rounded(values: pa.Array) -> bool:
    """Asked for a double, Arrow rounds a huge integer without a word."""
    is_float = pa.types.is_floating(values.type)
    return bool(is_float and (pc.max(pc.abs(values)).as_py() or 0) >= _EXACT_IN_A_DOUBLE)
