"""What the start of a JSON file shows: whether its rows are lines, items or whole objects."""

import json
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sixnd.dedup.errors import InputError
from sixnd.dedup.formats import lines
from sixnd.dedup.formats.json.marks import marks
from sixnd.dedup.rows.shard import Shard
from sixnd.shared.errors import Message

HEAD_BYTES = 2**22  # in which an object must end, or begin its list of rows
TO_PARQUET = '`pandas.read_json("FILE").to_parquet("FILE.parquet")`'

_STRING = rb'"(?:[^"\\\r\n]++|\\.)*+"'
_START = re.compile(rb'\s*(?:(?:\[\s*)?\{\s*%b\s*:|\[\s*%b\s*,\s*")' % (_STRING, _STRING))
_TWO_LINES = re.compile(rb'\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*[{"]')
_KEY = re.compile(rb"[{,]\s*(%b)\s*:\s*" % _STRING)
OBJECTS, _STRINGS = re.compile(rb"\[\s*\{"), re.compile(rb'\[\s*"')
_NUMBERED = re.compile(rb'\{\s*"\d+"\s*:')
_TURNS = re.compile(rb'\[\s*\{[^{}]*"(role|from|speaker)"\s*:')
_OF_A_ROW = re.compile(rb'"|\[(?!\s*")')  # an object, or a list of strings, may be a whole column
_OF_REQUESTS = ("code", "query")  # which a server sends back beside its results


class Member(NamedTuple):
    key: str
    start: int  # of its value
    value: bytes  # cut short if the head ends in it


def is_json(head: bytes) -> bool:
    """For a file whose name does not say so. Prose may begin with a little JSON."""
    last_lines = head.rstrip().splitlines()[-2:]
    return bool(_START.match(head)) and any(
        line.lstrip().startswith((b"{", b"}", b"[", b"]", b'"')) for line in last_lines
    )


def members(head: bytes) -> tuple[list[Member], int]:
    """Those of the first object, and where it or the head ends."""
    bounds = marks(head, head.index(b"{"), b",}").tolist()
    if head[bounds[-1]] != ord("}"):
        bounds.append(len(head))
    keys = ((_KEY.match(head, at), stop) for at, stop in pairwise(bounds))
    found = [Member(_name(key[1]), key.end(), head[key.end() : stop]) for key, stop in keys if key]
    return found, bounds[-1] + 1


def _name(spelt: bytes) -> str:
    try:
        return str(json.loads(spelt))
    except ValueError:  # which reading the row will report
        return ""


def detected(shard: Shard, head: bytes, names: Collection[str], are_rows: bool) -> Shard:
    """`names` are keys that only a row has. `are_rows` if the user said that objects are rows."""
    as_lines, as_json = replace(shard, format="jsonl"), replace(shard, format="json")
    if not head.lstrip().startswith(b"{") or _TWO_LINES.match(head):
        return as_json if head.lstrip().startswith(b"[") else as_lines
    found, end = members(head := lines.checked_head(shard, HEAD_BYTES))
    first, after = head[:end].strip(), head[end:]
    parents = tuple(f"{m.key.lower()}." for m in found)
    if not (after.strip() or are_rows or any(name.startswith(parents) for name in names)):
        if ".jsonl" not in shard.name.lower() and (kind := keyed_by(found, names)):
            return replace(as_json, reading=replace(shard.reading, keyed_by=kind))
        if (key := _rows_under(shard, found, names)) is not None:
            return replace(as_json, reading=replace(shard.reading, rows_under=key))
    # A first line that was merely cut short is followed by whole ones.
    spans = len(first.splitlines()) > 1 and not re.search(rb'[\r\n]\{"', first)
    return as_json if spans or re.match(rb"[ \t]*[,{]", after) else as_lines


def _known(found: list[Member], names: Collection[str]) -> list[Member]:
    return [m for m in found if m.key.strip().lower() in names and m.key not in _OF_REQUESTS]


def _is_row(found: list[Member], names: Collection[str]) -> bool:
    return any(_OF_A_ROW.match(m.value) for m in _known(found, names))


def keyed_by(found: list[Member], names: Collection[str], by_name: bool = False) -> str | None:
    """Whether an object's members are plainly rows by their "id", or a table by "column".
    `by_name` asks for a known name or a sentence too, since labels too have numbers for keys."""
    kinds, known = {m.value[:1] for m in found}, _known(found, names)
    if found and all(_NUMBERED.match(m.value) for m in found):
        return "column" if known or not (by_name or found[0].key.isdigit()) else None
    if known:
        are_lists = kinds == {b"["} and not any(OBJECTS.match(m.value) for m in found)
        return "column" if are_lists and not _is_row(found, names) else None
    if kinds == {b"{"} and all(_is_row(members(m.value)[0], names) for m in found[:3]):
        return "id"
    # Ids have digits, and unlike sentence1 and sentence2 are more than two.
    are_ids = sum(bool(re.search(r"\d", m.key)) for m in found) > max(0.9 * len(found), 2)
    are_texts = kinds == {b'"'} and any(len(m.value.split()) > 4 * by_name for m in found)
    return "id" if are_ids and (are_texts or (kinds == {b"{"} and not by_name)) else None


def _rows_under(shard: Shard, found: list[Member], names: Collection[str]) -> str | None:
    """Of a file that is one object, the key of its list of rows; None if it is itself a row."""
    nested = [m for m in found if m.value.startswith((b"[", b"{"))]
    lists = [m for m in nested if OBJECTS.match(m.value)]
    if not (lists or _known(found, names)) and len(nested) == 1 and _STRINGS.match(nested[0].value):
        lists = nested
    most_bytes = sum(len(m.value) for m in found) / 2
    if (
        _is_row(found, names)
        or any(_TURNS.match(m.value) for m in lists)
        or sum(len(m.value) for m in nested) <= most_bytes
    ):
        return None
    if len(lists) == 1:
        return lists[0].key
    if lists:
        raise several_lists(shard, [m.key for m in lists])
    if ".jsonl" in shard.name.lower():
        return None
    remedy = f"If it is a table by columns, convert it with {TO_PARQUET}; if its values are the "
    remedy += "rows, with `jq -c '.[]' FILE > FILE.jsonl`."
    if [m.key for m in found][:1] == ["columns"]:
        remedy = f"Convert it with {TO_PARQUET}.".replace('")', '", orient="split")', 1)
    raise _no_rows(f"{shard} is one JSON object with no list of rows. {remedy}")


def several_lists(shard: Shard, keys: list[str]) -> InputError:
    return _no_rows(
        f"{shard} has several lists of objects: {', '.join(keys[:10])}. Make a file of each that "
        f"holds rows, as with `jq -c '.[{json.dumps(keys[0])}][]' FILE > FILE.jsonl`."
    )


def _no_rows(fault: str) -> InputError:
    return InputError(Message("{fault} If it is one document, give {format:jsonl}.", fault=fault))
