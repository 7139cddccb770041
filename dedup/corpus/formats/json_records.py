"""Records that are JSON objects. Only the keys that a run looks at are parsed.

Arrow parses a block without holding the GIL, given each key's type. A block that it cannot take,
because a text is nested, a type changed or a record is malformed, goes through `json` one by one.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from sixnd.dedup.corpus.columns import missing_column, option_of, shard_values
from sixnd.dedup.corpus.faults import Faults
from sixnd.dedup.corpus.formats import json_values, lines
from sixnd.dedup.corpus.formats.base import Rows
from sixnd.dedup.corpus.formats.json_values import (
    ABSENT,
    EXACT_IN_A_DOUBLE,
    KINDS,
    UnreadableError,
    as_array,
    is_missing,
    look_up,
    parsed,
)
from sixnd.dedup.corpus.formats.records import Records
from sixnd.dedup.corpus.shard import BadRow, Columns, Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels import arrays

SEARCH_BYTES = 2**16

# Arrow takes any word that starts with n, such as nan, for null, and any escape in a key that it
# passes over. This is a record with neither.
_STRICT = r'^("([^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|[^"n]|null\s*[,\]}])*$'


def schema(blocks: Iterable[Records]) -> pa.Schema:
    """The keys of the first records that can be read."""
    for block in blocks:
        found = []
        for content in block.content.to_pylist():
            with suppress(UnreadableError):
                found.append(parsed(content))
        if any(found):
            return pa.schema(json_values.type_of(found))
    return pa.schema([])


def check_keys(shard: Shard, blocks: Iterable[Records], columns: Columns) -> None:
    """Refuse a file in which no record has a wanted key. Most files settle it on the first."""
    wanted = {*columns.textual, *set(columns.required) - shard_values(shard).keys()}
    seen: dict[str, None] = {}
    bad: BadRow | None = None
    sampled = readable = False
    for block in blocks:
        data = arrays.value_bytes(block.content).to_pybytes() if sampled and len(block) else b""
        if sampled and not any(_may_have(data, name) for name in wanted):
            continue
        found: Faults = {}
        for row, content in enumerate(block.content):
            try:
                record, readable = parsed(content.as_py()), True
            except UnreadableError as error:
                found[row] = error.args
                continue
            wanted = {name for name in wanted if look_up(record, name) is ABSENT}
            if not wanted:
                return
            if not sampled:
                seen |= dict.fromkeys(json_values.keys(record))
        bad, sampled = bad or next(iter(block.without(found).bad), None), readable
        if bad and not shard.reading.skip_bad_rows:
            raise bad.error(shard)
    if readable:
        raise missing_column(shard, min(wanted, key=columns.names.index), seen, columns)
    if bad:
        raise InputError(f"No row of {shard.url} can be read. The first is {bad}. {bad.remedy}.")


def _may_have(data: bytes, name: str) -> bool:
    key = name.rpartition(".")[2]
    # Any other character is one that some writer escapes.
    return not re.fullmatch(r"[\w -]*", key, re.ASCII) or f'{key}"'.encode() in data


def read(blocks: Iterable[Records], columns: Columns, whole: bool) -> Rows:
    kinds = dict.fromkeys(columns.names, pa.null())
    for place, block in enumerate(blocks):
        if not place:
            first = block.only(np.arange(len(block)) == 0)
            kinds = {name: each.type for name, each in _parse_each(first, columns)[0][1].items()}
        regular = _parse_whole(block, columns, kinds)
        for some, values in [(block, regular)] if regular else _parse_each(block, columns):
            for name, each in values.items():
                # A stretch without a key keeps the type, so that the schema seldom changes.
                if pa.types.is_null(each.type):
                    values[name] = pa.nulls(len(each), kinds[name])
                kinds[name] = values[name].type
            yield from some.rows(values, columns, whole)


def _parse_whole(
    block: Records, columns: Columns, kinds: dict[str, pa.DataType]
) -> dict[str, pa.Array] | None:
    """What `_parse_each` would give, or None unless the block is certain to be regular."""
    if not len(block) or not _braced(block.content):
        return None
    data = arrays.value_bytes(block.content)
    paths = {tuple(name.split(".")): kind for name, kind in kinds.items()}
    paths |= {(name,): kind for name, kind in kinds.items()}
    try:
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=data.size + 1),
            arrow_json.ParseOptions(
                pa.schema(_fields(paths)),
                newlines_in_values=block.unit == "row",
                unexpected_field_behavior="ignore",
            ),
        )
    except pa.ArrowException:
        return None
    if len(table) != len(block.content):
        return None
    batch = table.combine_chunks().to_batches()[0]
    found, folders = {}, shard_values(block.piece.shard)
    for name, kind in kinds.items():
        values = _nested(batch, name)
        if "." in name and batch.column(name).null_count < len(batch):
            values = batch.column(name)
            if values.null_count:
                return None
        if values.type != kind or _may_be_rounded(values):
            return None
        if values.null_count and name in folders and name not in columns.textual:
            if values.null_count < len(values):
                return None
            values = pa.repeat(as_array([folders[name]])[0], len(values))
        found[name] = values
    # The search costs as much as the parsing, so is made only where it could change the rows.
    doubtful = block.content
    if not block.piece.shard.reading.skip_bad_rows:
        doubtful = doubtful.filter(found[columns.text].is_null())
    return None if pc.match_substring_regex(doubtful, _STRICT).false_count else found


def _parse_each(block: Records, columns: Columns) -> list[tuple[Records, dict[str, pa.Array]]]:
    """The wanted keys of the records. A key that is missing is null, or the shard's value."""
    found: Faults = {}
    good, texts, folders = [], columns.textual, shard_values(block.piece.shard)
    others = columns.names[len(texts) :]
    single = [name for name in texts if name in columns.required]
    for row, content in enumerate(block.content.to_pylist()):
        try:
            record = parsed(content)
            values = [_text(record, name, columns) for name in texts]
        except UnreadableError as error:
            found[row] = error.args
            continue
        for name in *others, *single:
            value = look_up(record, name)
            if isinstance(value, list | dict) and name in columns.required:
                raise block.error(
                    row,
                    f"{name!r} holds {KINDS[type(value)]}, not a single value. "
                    "Name a key with strings or numbers; a nested one is parent.child.",
                )
            values.append(folders.get(name) if value is None or value is ABSENT else value)
        good.append(values)
    return _as_arrays(block.without(found), good, columns)


def _text(record: dict[str, Any], name: str, columns: Columns) -> str | None:
    value = look_up(record, name)
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json_values.text_of(value)
    if is_missing(value):
        return None
    usable = [
        key for key in json_values.keys(record) if isinstance(look_up(record, key), str | list)
    ]
    other = f", or set {option_of(name, columns)} to one of: {', '.join(usable)}" if usable else ""
    raise UnreadableError(f"{name!r} holds {KINDS[type(value)]}, not text", f"Mend it{other}")


def _as_arrays(
    block: Records, rows: list[list[Any]], columns: Columns
) -> list[tuple[Records, dict[str, pa.Array]]]:
    """One batch; or several, if numbers to rank by have no one type that holds them exactly."""
    found = {}
    for place, name in enumerate(columns.names):
        values = [row[place] for row in rows]
        if name in columns.textual:
            found[name] = as_array(values).cast(pa.large_string())
        elif name != columns.ranked:
            found[name] = as_array(values)
        elif (ranked := _ranked(block, name, values)) is not None:
            found[name] = ranked
        else:
            first = np.arange(len(rows)) < (half := len(rows) // 2)
            return [
                *_as_arrays(block.only(first), rows[:half], columns),
                *_as_arrays(replace(block.only(~first), bad=()), rows[half:], columns),
            ]
    return [(block, found)]


def _ranked(block: Records, name: str, values: list[Any]) -> pa.Array | None:
    """Values to rank by may not fall back on text, in which 9 comes after 10. As among shards,
    true and false are the numbers 1 and 0."""
    values = [None if is_missing(v) else int(v) if isinstance(v, bool) else v for v in values]
    present = [(row, value) for row, value in enumerate(values) if value is not None]
    array, is_text = as_array(values), [isinstance(value, str) for _, value in present]
    if array.type != pa.large_string() or all(is_text):
        return array
    if not any(is_text) and len(values) > 1:
        return None
    row, value = present[is_text.index(not is_text[0]) if any(is_text) else 0]
    cause = f"values such as {present[0][1]!r:.40} and {value!r:.40} share no type"
    raise block.error(
        row,
        f"--keep cannot rank by {name!r}: {cause if any(is_text) else 'it is over 64 bits'}. "
        "Give it one type, with null for a missing value.",
    )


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
    return bool(is_float and (pc.max(pc.abs(values)).as_py() or 0) >= EXACT_IN_A_DOUBLE)
