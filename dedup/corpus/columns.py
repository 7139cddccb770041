"""Finding a named column in a batch, as a plain array whatever its encoding."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sixnd.dedup.corpus.layouts import partitions
from sixnd.dedup.corpus.shard import Columns, Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels import arrays

Path = tuple[str, ...]

# Parquet's INT96 timestamps travel as their twelve bytes, in fields that carry this mark.
INT96_MARK = {b"sixnd.type": b"int96"}
_INT96 = np.dtype([("nanoseconds", "<i8"), ("julian_day", "<i4")])
_JULIAN_DAY_OF_1970 = 2_440_588

_STRINGS = (pa.string(), pa.large_string())
_AS_STRING = {pa.binary(): pa.string(), pa.large_binary(): pa.large_string()}
_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_MAX_LISTED = 40


def texts(shard: Shard, batch: pa.RecordBatch, columns: Columns) -> pa.Array:
    """The texts as string or large_string. Ordinary columns are not copied."""
    array = _stored(batch, columns.text)
    if array is None:
        raise missing_column(shard, columns.text, names_in(batch.schema))
    if pa.types.is_null(array.type):
        return pa.nulls(len(array), pa.string())
    if pa.types.is_fixed_size_binary(array.type):
        array = array.cast(pa.large_binary())
    return array.view(_AS_STRING[array.type]) if array.type in _AS_STRING else array


def texts_or_views(shard: Shard, batch: pa.RecordBatch, columns: Columns) -> pa.Array:
    """As `texts`, but a column of string_view stays one, which saves copying it."""
    place = batch.schema.get_field_index(columns.text)
    if place >= 0 and pa.types.is_string_view(batch.schema.field(place).type):
        return batch.column(place)
    return texts(shard, batch, columns)


def ids(shard: Shard, batch: pa.RecordBatch, columns: Columns) -> pa.Array | None:
    """The rows' ids, or None if no column was named and there is no scalar column `id`."""
    if columns.id:
        return column(shard, batch, columns.id)
    array = _stored(batch, "id")
    unusable = array is None or pa.types.is_nested(array.type) or pa.types.is_null(array.type)
    return None if unusable else array


def column(shard: Shard, batch: pa.RecordBatch, name: str) -> pa.Array:
    """A scalar column, or else the value of the shard's `name=value` folder for each row."""
    if (array := _stored(batch, name)) is not None:
        return array
    folders = partitions(shard.url)
    if name not in folders:
        raise missing_column(shard, name, names_in(batch.schema))
    value = folders[name]
    if isinstance(value, int | float):
        return arrays.from_numpy(np.full(len(batch), value))
    return pa.repeat(arrays.from_strings([value])[0], len(batch))


def floats_as_text(values: pa.Array) -> pa.Array:
    """Floats as large_string. Whole ones read as integers do, where Arrow would write 1e+10."""
    numbers = arrays.to_numpy(values.cast(pa.float64()))
    whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**63)
    whole &= arrays.to_numpy(values.is_valid())
    integers = arrays.from_numpy(np.where(whole, numbers, 0).astype(np.int64), whole)
    return pc.coalesce(integers.cast(pa.large_string()), values.cast(pa.large_string()))


def check_schema(shard: Shard, schema: pa.Schema, columns: Columns) -> None:
    """Refuse a shard that lacks a column which the run needs, or has it in a useless type."""
    for name in (columns.text, *columns.required):
        found = locate(schema, name)
        if found is None:
            if name == columns.text or name not in partitions(shard.url):
                raise missing_column(shard, name, names_in(schema))
        elif [path for path, _ in _fields(schema)].count(found[0]) > 1:
            raise InputError(f"{shard.url} has several columns named {name!r}. Rename one.")
        elif name == columns.text and not _holds_text(found[1]):
            usable = [".".join(path) for path, field in _fields(schema) if _holds_text(field)]
            remedy = f"Set --text-column to one of: {_listed(usable)}" if usable else None
            raise InputError(
                f"Column {name!r} of {shard.url} holds {_described(found[1])}, not text. "
                f"{remedy or f'None of its columns does: {_listed(names_in(schema))}'}."
            )
        elif pa.types.is_nested(_value_type(found[1].type)):
            raise InputError(
                f"Column {name!r} of {shard.url} holds {found[1].type}, not single values. "
                "Name a column of strings, numbers or dates; a struct's field is parent.child."
            )


def missing_column(shard: Shard, name: str, there: Iterable[str]) -> InputError:
    return InputError(
        f"{shard.url} has no column {name!r}. Its columns are: {_listed(list(there)) or 'none'}. "
        "Name one of them; the text's is set by --text-column."
    )


def names_in(schema: pa.Schema) -> list[str]:
    return [".".join(path) for path, field in _fields(schema) if not pa.types.is_struct(field.type)]


def locate(schema: pa.Schema, name: str) -> tuple[Path, pa.Field] | None:
    """The field of that name, or else the struct field with that dotted path."""
    if places := schema.get_all_field_indices(name):
        return (name,), schema.field(places[0])
    if "." not in name:
        return None
    return next(((path, field) for path, field in _fields(schema) if ".".join(path) == name), None)


def _fields(fields: Iterable[pa.Field], parent: Path = ()) -> Iterator[tuple[Path, pa.Field]]:
    for field in fields:
        path = (*parent, field.name)
        yield path, field
        if pa.types.is_struct(field.type):
            yield from _fields(field.type, path)


def _stored(batch: pa.RecordBatch, name: str) -> pa.Array | None:
    if (found := locate(batch.schema, name)) is None:
        return None
    path, field = found
    array = batch.column(batch.schema.get_all_field_indices(path[0])[0])
    for step in path[1:]:
        # Unlike field(), flatten() makes a child null where its parent is.
        array = array.flatten()[array.type.get_field_index(step)]
    return _timestamps(array) if _is_int96(field) else _decoded(array)


def _decoded(array: pa.Array) -> pa.Array:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _decoded(array.storage)
    if pa.types.is_dictionary(kind):
        return _decoded(array.dictionary).take(array.indices)
    return array.cast(_VIEWS[kind]) if kind in _VIEWS else array


def _value_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return _value_type(kind.storage_type)
    return _value_type(kind.value_type) if pa.types.is_dictionary(kind) else kind


def _holds_text(field: pa.Field) -> bool:
    kind = _value_type(field.type)
    if pa.types.is_fixed_size_binary(kind):
        return not _is_int96(field)
    return kind in (*_STRINGS, *_AS_STRING, *_VIEWS, pa.null())


def _is_int96(field: pa.Field) -> bool:
    return INT96_MARK.items() <= (field.metadata or {}).items()


def _described(field: pa.Field) -> str:
    return "timestamps" if _is_int96(field) else str(field.type)


def _timestamps(array: pa.Array) -> pa.Array:
    """INT96 values in microseconds, which span every year that Spark can write."""
    raw = np.frombuffer(array.buffers()[1], _INT96, array.offset + len(array))[array.offset :]
    days = raw["julian_day"].astype(np.int64) - _JULIAN_DAY_OF_1970
    moments = arrays.from_numpy(days * 86_400_000_000 + raw["nanoseconds"] // 1000)
    buffers = [array.is_valid().buffers()[1], moments.buffers()[1]]
    return pa.Array.from_buffers(pa.timestamp("us"), len(array), buffers)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more
