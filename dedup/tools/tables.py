"""A `pyarrow.Table` or a `datasets.Dataset` in, and the same type out."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sixnd.dedup.corpus import Shard
from sixnd.dedup.corpus.batches import without_views
from sixnd.dedup.corpus.columns import check_schema, locate
from sixnd.dedup.corpus.survey import input_columns
from sixnd.dedup.errors import InputError, StorageError
from sixnd.dedup.job import deduplicate
from sixnd.dedup.kernels.arrays import Array, from_numpy, to_numpy
from sixnd.dedup.progress import Progress
from sixnd.dedup.result import DedupResult
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.storage.folder import Folder

if TYPE_CHECKING:
    from distributed import Client

Data = TypeVar("Data")

_SHARD = "table.arrow"
_IN_MESSAGES = "the table"
_BATCH_ROWS = 1024


@dataclass(frozen=True)
class TableResult(Generic[Data]):
    """`removed` is the removal table; its `row` and `kept_row` count the rows as they came in."""

    survivors: Data
    removed: pa.Table
    dedup: DedupResult


def _is_dataset(data: object) -> bool:
    # Whoever has a Dataset has imported `datasets`, which takes a second.
    return "datasets" in sys.modules and isinstance(data, sys.modules["datasets"].Dataset)


def _needed(schema: pa.Schema, settings: DedupSettings) -> list[str]:
    """The top-level columns that the run looks at. No other is ever copied."""
    columns = input_columns(settings)
    check_schema(Shard(_IN_MESSAGES, _SHARD, "arrow", 0, ""), schema, columns)
    found = filter(None, (locate(schema, name) for name in columns.names))
    return list(dict.fromkeys(path[0] for path, _ in found))


def _write(data: Any, settings: DedupSettings, path: str) -> None:
    if isinstance(data, pa.Table):
        table = data.select(_needed(data.schema, settings))
        schema, parts = table.schema, table.to_batches(_BATCH_ROWS)
    else:
        # Iterating follows the indices that select, shuffle and filter leave; `.data` does not.
        view = data.with_format("arrow").select_columns(_needed(data.data.schema, settings))
        schema, parts = view.data.schema, view.iter(_BATCH_ROWS)
    with pa.OSFile(path, "wb") as sink, pa.ipc.new_stream(sink, schema) as writer:
        for part in parts:
            writer.write(part)


def _choose(data: Any, kept: Array) -> Any:
    if not isinstance(data, pa.Table):
        return data.select(np.flatnonzero(kept), keep_in_memory=True)
    # Arrow cannot filter view arrays.
    plain = pa.schema(map(without_views, data.schema), data.schema.metadata)
    if plain.equals(data.schema):
        return data.filter(from_numpy(kept))
    return data.cast(plain).filter(from_numpy(kept)).cast(data.schema)


@contextmanager
def _temporary_folder(parent: str | None) -> Iterator[Folder]:
    folder = Folder.at(parent or tempfile.gettempdir()) / f"sixnd-table-{uuid.uuid4().hex}"
    try:
        if folder.local:
            os.makedirs(folder.url, 0o700)
        yield folder
    except OSError as error:
        raise StorageError(
            f"cannot write {folder.url}: {error.strerror or error}. Name another work_dir."
        ) from error
    finally:
        if folder.local:
            shutil.rmtree(folder.url, ignore_errors=True)
        else:
            folder.remove(folder.names())


def _removal_table(out: Folder, result: DedupResult) -> pa.Table:
    parts = (out.read(name) for name in result.files if name.startswith("removed/"))
    return pa.concat_tables(pq.ParquetFile(pa.BufferReader(part)).read() for part in parts)


def deduplicate_table(
    data: Data,
    settings: DedupSettings | None = None,
    *,
    progress: Progress | None = None,
    client: "Client | None" = None,
) -> TableResult[Data]:
    """Deduplicate a `pyarrow.Table` or a `datasets.Dataset`, and keep its schema or features.

    The columns that the settings name pass through a temporary folder, inside `work_dir` if that
    is set, which is deleted however the call ends.
    """
    if not isinstance(data, pa.Table) and not _is_dataset(data):
        raise TypeError(
            f"deduplicate_table takes a pyarrow.Table or a datasets.Dataset, not "
            f"{type(data).__name__}; give one split of a DatasetDict, convert a data frame with "
            "pyarrow.table(frame), or give paths to deduplicate()"
        )
    settings = settings or DedupSettings()
    with _temporary_folder(settings.work_dir) as folder:
        with folder.landing(_SHARD) as path:
            _write(data, settings, path)
        shard, out = (folder / _SHARD).url, folder / "out"
        inside = settings.model_copy(update={"work_dir": (folder / "work").url})
        try:
            result = deduplicate(shard, out.url, inside, progress=progress, client=client)
        except InputError as error:
            raise InputError(str(error).replace(shard, _IN_MESSAGES)) from error
        removed = _removal_table(out, result)
    kept = np.ones(result.documents.input, np.bool_)
    kept[to_numpy(removed["row"])] = False
    shards = tuple(s if s.reference else replace(s, url="") for s in result.shards)
    result = replace(result, inputs=(), shards=shards, files=(), settings=settings)
    return TableResult(_choose(data, kept), removed, result)
