"""Writing survivors as Parquet that reads back with the shard's own schema."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.parquet as pq

from sixnd.dedup.corpus import batches
from sixnd.dedup.corpus.formats.parquet import footer
from sixnd.dedup.corpus.formats.parquet import reader as parquet
from sixnd.dedup.corpus.shard import Shard
from sixnd.dedup.kernels.arrays import from_numpy, from_views, to_numpy, to_views
from sixnd.dedup.storage import files as storage

_MAX_GROUP_ROWS = 2**20


def write(shard: Shard, parts: batches.Parts, path: str, row_group_bytes: int) -> None:
    with storage.reading(shard.url), parquet.opened(shard) as source:
        original, schema = source.metadata, source.file.schema_arrow
    parts, stored = iter(parts), parquet.stored_schema(original)
    first = list(islice(parts, 1))
    text = (first[0][0].schema.metadata or {}).get(parquet.TEXT_KEY, b"").decode() if first else ""
    place = schema.get_field_index(text)
    if place >= 0 and schema.field(place).type in (pa.string(), pa.large_string()):
        schema = schema.set(place, schema.field(place).with_type(pa.string_view()))
        kept = _with_viewed_texts(chain(first, parts), place, schema)
    else:
        kept = ((batch, batches.weight(batch)) for batch in batches.survivors(chain(first, parts)))
    # A list's items are named "element" if the source's are, and otherwise keep their name.
    layout = _layout(schema, True)
    if not (compliant := layout.equals(stored)):
        layout = _layout(schema, False)
    kinds = _leaf_types(schema)
    max_rows = _max_group_rows(_leaf_types(source.schema), kinds)
    paths = [layout.column(leaf).path for leaf in range(len(kinds))]
    # Surviving texts are all different, so a dictionary of them would only cost time.
    encoded = [
        path
        for path, kind in zip(paths, kinds, strict=True)
        if path != text or pa.types.is_dictionary(kind)
    ]
    ordered = [
        path
        for leaf, path in enumerate(paths)
        if path != text and _sorts_alike(layout.column(leaf), stored.column(leaf))
    ]
    with (
        pa.OSFile(path, "wb") as sink,
        _writer(
            sink, schema, compliant, use_dictionary=encoded, write_statistics=ordered
        ) as writer,
    ):
        for group in _row_groups(kept, row_group_bytes):
            writer.write_table(pa.Table.from_batches(group, schema), max_rows)
            group.clear()
        # The source's own Arrow schema is among these, and restores views and dictionaries.
        if original.metadata:
            writer.add_key_value_metadata(original.metadata)
    if not layout.equals(stored):
        footer.restore_types(path, original)


def _leaf_types(schema: pa.Schema) -> list[pa.DataType]:
    return [kind for field in schema for kind in parquet.leaf_types(field.type)]


def _max_group_rows(original: list[pa.DataType], written: list[pa.DataType]) -> int:
    """Readers encode a decoded dictionary again for each row group, so it must fit its index."""
    capacities = [
        2 ** (before.index_type.bit_width - 1) - 1
        for before, after in zip(original, written, strict=True)
        if pa.types.is_dictionary(before) and not pa.types.is_dictionary(after)
    ]
    return min([_MAX_GROUP_ROWS, *capacities])


def _with_viewed_texts(
    parts: batches.Parts, place: int, schema: pa.Schema
) -> Iterator[tuple[pa.RecordBatch, int]]:
    """The survivors, their texts pointing into the batch: a filter would copy every byte. So they
    weigh what the whole batch did."""
    for batch, keep in parts:
        texts, mask = batch.column(place).cast(pa.string_view()), from_numpy(keep)
        valid = to_numpy(texts.is_valid())[keep] if texts.null_count else None
        kept = from_views(to_views(texts)[keep], texts.buffers()[2:], valid)
        columns = [kept if at == place else c.filter(mask) for at, c in enumerate(batch.columns)]
        yield pa.RecordBatch.from_arrays(columns, schema=schema), batches.weight(batch)


def _writer(
    sink: pa.NativeFile, schema: pa.Schema, compliant: bool, **options: list[str]
) -> pq.ParquetWriter:
    # Version 1 pages open in every reader.
    return pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        data_page_version="1.0",
        store_schema=False,
        use_compliant_nested_type=compliant,
        **options,
    )


def _layout(schema: pa.Schema, compliant: bool) -> pq.ParquetSchema:
    """The Parquet columns that pyarrow will make of a schema."""
    sink = pa.BufferOutputStream()
    _writer(sink, schema, compliant).close()
    return parquet.stored_schema(pq.read_metadata(pa.BufferReader(sink.getvalue())))


def _sorts_alike(written: pq.ColumnSchema, original: pq.ColumnSchema) -> bool:
    """A minimum and maximum of raw bytes would mislead for a type that Arrow does not know."""
    return bool(written.logical_type.type == original.logical_type.type)


def _row_groups(
    kept: Iterable[tuple[pa.RecordBatch, int]], limit_bytes: int
) -> Iterator[list[pa.RecordBatch]]:
    """Batches with no survivors count too, since a view holds on to a page that they share."""
    group: list[pa.RecordBatch] = []
    group_bytes = 0
    for batch, size in kept:
        if group and (
            group_bytes + size > limit_bytes or not batches.same_dictionaries(group[0], batch)
        ):
            yield group
            group, group_bytes = [], 0
        if len(batch):
            group.append(batch)
        if group:
            group_bytes += size
    if group:
        yield group
