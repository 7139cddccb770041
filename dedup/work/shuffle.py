"""The shuffle: how one stage passes rows to the next, in files cut into numbered partitions.

Each is an ordinary Arrow IPC stream. After its end comes an index, so that a partition takes two
ranged reads: the schema again, then int64s. Those are each batch's partition, each batch's offset
and the last one's end, and the schema's size, the number of batches and the format version.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import pyarrow as pa

from sixnd.dedup.kernels.arrays import Array, from_numpy, record_batch, to_numpy
from sixnd.dedup.work.task import FORMAT, Stored, Task

Columns = dict[str, Array | pa.Array]

_ENDING = struct.Struct("<qqq")
_USUAL_INDEX_BYTES = 2**14
_READING = pa.ipc.IpcReadOptions(use_threads=False)
_WRITING = pa.ipc.IpcWriteOptions(use_threads=False)


class Shuffle:
    """Writes rows into partitions, each of which keeps them in the order in which they came."""

    def __init__(self, sink: pa.NativeFile, buffer_bytes: int) -> None:
        self._sink = sink
        self._buffer_bytes = buffer_bytes
        self._writer: pa.ipc.RecordBatchStreamWriter | None = None
        self._schema = b""
        self._offsets: list[int] = []
        self._partitions: list[int] = []
        self._waiting: list[tuple[Array, pa.RecordBatch]] = []
        self._waiting_bytes = 0

    def put(self, partition: int, batch: pa.RecordBatch) -> None:
        """Add rows that all belong to one partition."""
        if self._writer is None:
            self._schema = batch.schema.serialize().to_pybytes()
            self._writer = pa.ipc.new_stream(self._sink, batch.schema, options=_WRITING)
            self._offsets.append(len(self._schema))
        self._writer.write_batch(batch)
        self._offsets.append(self._sink.tell())
        self._partitions.append(partition)

    def put_sorted(self, partitions: Array, batch: pa.RecordBatch) -> None:
        """Add rows whose partitions do not fall."""
        edges = [0, *(np.flatnonzero(np.diff(partitions)) + 1).tolist()]
        for start, stop in zip(edges, [*edges[1:], len(partitions)], strict=True):
            self.put(int(partitions[start]), batch.slice(start, stop - start))

    def scatter(self, partitions: Array, columns: Columns) -> None:
        """Add rows, each to its own partition. The caller leaves the arrays unchanged."""
        if len(partitions):
            batch = record_batch(columns)
            self._waiting.append((partitions, batch))
            self._waiting_bytes += batch.nbytes + 16 * len(partitions)
            if self._waiting_bytes >= self._buffer_bytes:
                self._flush()

    def _flush(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if waiting:
            partitions = np.concatenate([partitions for partitions, _ in waiting])
            # NumPy sorts 16-bit numbers by radix, in linear time.
            partitions = partitions.astype(np.min_scalar_type(int(partitions.max())))
            order = np.argsort(partitions, kind="stable")
            batch = pa.concat_batches([batch for _, batch in waiting])
            del waiting
            self.put_sorted(partitions[order], batch.take(from_numpy(order)))

    def close(self) -> None:
        self._flush()
        (self._writer or pa.ipc.new_stream(self._sink, pa.schema([]))).close()
        index = np.array([*self._partitions, *(self._offsets or [0])], "<i8").tobytes()
        ending = _ENDING.pack(len(self._schema), len(self._partitions), FORMAT)
        self._sink.write(self._schema + index + ending)


@contextmanager
def shuffling(task: Task, label: str, buffer_bytes: int = 0) -> Iterator[Shuffle]:
    with task.create(label) as path, pa.OSFile(path, "wb") as file:
        sink = pa.BufferedOutputStream(file, 2**17)
        shuffle = Shuffle(sink, buffer_bytes)
        yield shuffle
        shuffle.close()
        sink.close()


@lru_cache(maxsize=64)
def _schema(serialized: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(serialized))


def read_partition(task: Task, files: Iterable[Stored], number: int) -> Iterator[pa.RecordBatch]:
    """Yield one partition of each file in turn."""
    for file in files:
        task.check()
        with task.work.scratch.ranges(file.name) as read:
            tail = read(max(file.size - _USUAL_INDEX_BYTES, 0), file.size)
            schema_bytes, count, _ = _ENDING.unpack(tail[-_ENDING.size :])
            index_bytes = 16 * count + 8 + _ENDING.size
            if schema_bytes + index_bytes > len(tail):
                tail = read(file.size - schema_bytes - index_bytes, file.size)
            index = np.frombuffer(tail, "<i8", 2 * count + 1, len(tail) - index_bytes)
            for batch in (index[:count] == number).nonzero()[0].tolist():
                schema = _schema(tail[-index_bytes - schema_bytes : -index_bytes])
                message = read(*index[count + batch : count + batch + 2].tolist())
                yield pa.ipc.read_record_batch(pa.py_buffer(message), schema)


def in_bulk(batches: Iterable[pa.RecordBatch], size_bytes: int) -> Iterator[pa.RecordBatch]:
    """Join small batches, so that the cost of each Python call is spread over many rows."""
    waiting, waiting_bytes = [], 0
    for batch in batches:
        waiting.append(batch)
        waiting_bytes += batch.get_total_buffer_size()
        if waiting_bytes >= size_bytes:
            yield pa.concat_batches(waiting)
            waiting, waiting_bytes = [], 0
    if waiting:
        yield pa.concat_batches(waiting)


def whole_partition(task: Task, files: Iterable[Stored], number: int) -> pa.RecordBatch | None:
    """Return one partition of all the files as one batch, or None if it has no rows."""
    batches = list(read_partition(task, files, number))
    return pa.concat_batches(batches) if batches else None


def vectors(batch: pa.RecordBatch, *names: str) -> list[Array]:
    return [to_numpy(batch.column(name)) for name in names]


def joined(batches: Sequence[pa.RecordBatch], *names: str) -> list[Array]:
    """Columns of several batches, each as one vector."""
    return [np.concatenate([to_numpy(batch.column(name)) for batch in batches]) for name in names]


def save(task: Task, label: str, columns: Columns) -> None:
    """Store a small table that is always read whole."""
    batch = record_batch(columns).replace_schema_metadata({"format": str(FORMAT)})
    with task.create(label) as path, pa.OSFile(path, "wb") as file:
        sink = pa.BufferedOutputStream(file, 2**17)
        with pa.ipc.new_stream(sink, batch.schema, options=_WRITING) as writer:
            writer.write_batch(batch)
        sink.close()


@contextmanager
def streaming(task: Task, label: str, schema: pa.Schema) -> Iterator[pa.RecordBatchStreamWriter]:
    """Write an expendable file of words or rows, which are the bulk of the scratch."""
    codec = "zstd" if task.work.compress else None
    options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
    with (
        task.create(label, expendable=True) as path,
        pa.OSFile(path, "wb") as sink,
        pa.ipc.new_stream(sink, schema, options=options) as writer,
    ):
        yield writer


def stream(task: Task, file: Stored) -> Iterator[pa.RecordBatch]:
    task.check()
    content = task.work.scratch.mapped(file.name)
    return (batch for batch in pa.ipc.open_stream(content, options=_READING))


def load(task: Task, file: Stored) -> pa.RecordBatch:
    return next(stream(task, file))
