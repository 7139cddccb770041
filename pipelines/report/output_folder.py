"""Looking rows up in a finished run's removal table and survivors."""

from collections.abc import Iterator
from typing import Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from dedup import corpus
from dedup.arrays import Array, to_numpy
from dedup.corpus import Columns, Shard, storage

_BATCH_BYTES = 16 * 2**20
# Ids are read as text, which is how the command line gives one.
_REMOVALS = pa.schema(
    {
        "shard": pa.string(),
        "row": pa.int64(),
        "id": pa.string(),
        "reason": pa.string(),
        "kept_shard": pa.string(),
        "kept_row": pa.int64(),
        "kept_id": pa.string(),
        "jaccard": pa.float64(),
        "tokens": pa.int64(),
    }
)


def shard_at(url: str) -> Shard:
    return corpus.find([url]).shards[0]


class OutputFolder:
    """Rows are named by their shard and their row in the input, as in the removal table."""

    def __init__(self, folder: str, columns: Columns) -> None:
        self._folder, self._columns = storage.absolute(folder), columns
        self._removed = storage.child(self._folder, "removed")
        with storage.reading(self._removed):
            filesystem, path = fsspec.url_to_fs(self._removed)
            parts = sorted(name for name in filesystem.find(path) if name.endswith(".parquet"))
            self._removals = ds.dataset(parts, _REMOVALS, "parquet", filesystem)

    def count_removals(self, **equal: str | int) -> int:
        """How many records of the removal table have these values."""
        with storage.reading(self._removed):
            return int(self._removals.count_rows(filter=_all_equal(equal)))

    def removals(self, limit: int, **equal: str | int) -> list[dict[str, Any]]:
        """The first records of the removal table that have these values."""
        with storage.reading(self._removed):
            return list(self._removals.head(limit, filter=_all_equal(equal)).to_pylist())

    def surviving_rows(self, shard: str, id: str) -> Array:
        """The rows of a shard that survived and have this id."""
        survivors, start = self._survivors(shard), 0
        found = [np.zeros(0, np.int64)]
        for batch in self._batches_with_ids(survivors):
            if (ids := corpus.ids(survivors, batch, self._columns)) is not None:
                matches = pc.indices_nonzero(pc.equal(_as_bytes(ids), id.encode()))
                found.append(start + to_numpy(matches).astype(np.int64))
            start += len(batch)
        places = np.concatenate(found)
        if not len(places):
            return places
        removed = self._removed_rows(shard)
        survivors_before = removed - np.arange(len(removed))
        return places + np.searchsorted(survivors_before, places, side="right")

    def surviving_text(self, shard: str, row: int) -> str | None:
        place = row - int(np.searchsorted(self._removed_rows(shard), row))
        return corpus.read_rows(self._survivors(shard), [place], self._columns)[0]

    def _survivors(self, shard: str) -> Shard:
        return shard_at(storage.child(self._folder, f"data/{shard}"))

    def _removed_rows(self, shard: str) -> Array:
        with storage.reading(self._removed):
            table = self._removals.to_table(columns=["row"], filter=pc.field("shard") == shard)
        return np.sort(to_numpy(table["row"]))

    def _batches_with_ids(self, shard: Shard) -> Iterator[pa.RecordBatch]:
        if shard.format == "parquet":  # whose ids can be read without its texts
            with storage.reading(shard.url), storage.open_file(shard.url) as file:
                yield from pq.ParquetFile(file).iter_batches(columns=[self._columns.id or "id"])
        else:
            for piece in corpus.pieces(shard, self._columns, 2**62):
                yield from corpus.read(piece, self._columns, whole=False, batch_bytes=_BATCH_BYTES)


def _all_equal(values: dict[str, str | int]) -> ds.Expression:
    condition = pc.scalar(True)
    for name, value in values.items():
        condition &= pc.field(name) == value
    return condition


def _as_bytes(ids: pa.Array) -> pa.Array:
    if pa.types.is_primitive(ids.type) or pa.types.is_decimal(ids.type):
        ids = ids.cast(pa.large_string())
    return ids.cast(pa.large_binary())
