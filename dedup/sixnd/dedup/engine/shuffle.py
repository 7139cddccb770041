"""The shuffle's files: how one stage passes rows to the next, cut into numbered partitions.

A file with any rows is an ordinary Arrow IPC stream. After its end comes an index, so that a
partition takes two ranged reads: the schema again, then int64s. Those are five for each stretch of
rows of one partition (see `_PARTITION`), then the schema's size and the number of stretches.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sixnd.dedup.engine.kernels.arrays import Array, from_numpy, record_batch, to_numpy
from sixnd.dedup.engine.task import Stored, Task

Vectors = dict[str, Array | pa.Array]
Stretches = tuple[Array, Array, pa.RecordBatch]  # which partitions, the rows of each, and a batch

# A stretch's partition, the bytes of the file that its batch takes, and its rows in that batch.
_PARTITION, _START, _STOP, _FIRST_ROW, _ROWS = range(5)
_ENDING = struct.Struct("<qq")
_USUAL_INDEX_BYTES = 2**14
# Smaller stretches share a batch, so that writing costs by the byte and not by the partition.
_LEAST_BATCH_BYTES = 2**14
_READ_BYTES, _FILES_AT_ONCE = 2**21, 8
_REQUEST_BYTES = 2**18  # a store sends so many in less time than it takes to answer
_READING = pa.ipc.IpcReadOptions(use_threads=False)
_WRITING = pa.ipc.IpcWriteOptions(use_threads=False)


def _batch(columns: Vectors | pa.RecordBatch) -> pa.RecordBatch:
    return record_batch(columns) if isinstance(columns, dict) else columns


def _edges(*keys: Array) -> Array:
    """Where each run of rows with equal keys starts, and where the last ends."""
    # Each reader runs this twice for each writer's file, so it makes few NumPy calls.
    is_edge = np.zeros(len(keys[0]) + 1, np.bool_)
    is_edge[0] = is_edge[-1] = True
    for key in keys:
        is_edge[1:-1] |= key[1:] != key[:-1]
    return is_edge.nonzero()[0]


class Shuffle:
    """Writes rows into partitions, each of which keeps them in the order in which they came."""

    def __init__(self, sink: pa.NativeFile, buffer_bytes: int) -> None:
        self._sink = sink
        self._buffer_bytes = buffer_bytes
        self._writer: pa.ipc.RecordBatchStreamWriter | None = None
        self._schema = b""
        self._stretches = [np.zeros((0, 5), "<i8")]
        self._waiting: list[tuple[Array, pa.RecordBatch]] = []
        self._waiting_bytes = 0

    def _write(self, batch: pa.RecordBatch) -> tuple[int, int]:
        if self._writer is None:
            self._schema = batch.schema.serialize().to_pybytes()
            self._writer = pa.ipc.new_stream(self._sink, batch.schema, options=_WRITING)
        start = self._sink.tell() or len(self._schema)  # the first batch brings the schema
        self._writer.write_batch(batch)
        return start, self._sink.tell()

    def put(self, partition: int, batch: pa.RecordBatch) -> None:
        """Add rows that all belong to one partition."""
        self._stretches.append(np.array([[partition, *self._write(batch), 0, len(batch)]], "<i8"))

    def put_sorted(self, partitions: Array, batch: pa.RecordBatch) -> None:
        """Add rows whose partitions do not fall."""
        if not len(batch):
            return
        edges = _edges(partitions)
        starts, sizes = edges[:-1], np.diff(edges)
        least = max(_LEAST_BATCH_BYTES * len(batch) // max(batch.nbytes, 1), 1)
        groups = _edges(starts // least, np.cumsum(sizes >= least))
        bounds, members = edges[groups], np.diff(groups)
        places = [self._write(batch[start:stop]) for start, stop in pairwise(bounds.tolist())]
        first_rows = starts - bounds[:-1].repeat(members)
        columns = partitions[starts].astype("<i8"), np.repeat(places, members, 0), first_rows, sizes
        self._stretches.append(np.column_stack(columns))

    def scatter(self, partitions: Array, columns: Vectors | pa.RecordBatch) -> None:
        """Add rows, each to its own partition. The caller leaves the arrays unchanged."""
        if len(partitions):
            batch = _batch(columns)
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
        if self._writer:
            self._writer.close()
        index = np.concatenate(self._stretches)
        ending = _ENDING.pack(len(self._schema), len(index))
        self._sink.write(self._schema + index.tobytes() + ending)


@contextmanager
def shuffling(task: Task, label: str, buffer_bytes: int = 0) -> Iterator[Shuffle]:
    with task.create(label) as path, pa.OSFile(path, "wb") as file:
        sink = pa.BufferedOutputStream(file, 2**17)
        shuffle = Shuffle(sink, buffer_bytes)
        yield shuffle
        shuffle.close()
        sink.close()


def has_rows(file: Stored) -> bool:
    return file.size > _ENDING.size


@lru_cache(maxsize=64)
def _schema(serialized: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(serialized))


def _index(read: Callable[[int, int], bytes], file: Stored, numbers: range) -> tuple[Array, bytes]:
    """A file's stretches of these partitions, and its schema."""
    tail = read(max(file.size - _USUAL_INDEX_BYTES, 0), file.size)
    schema_bytes, count = _ENDING.unpack(tail[-_ENDING.size :])
    index_bytes = 40 * count + _ENDING.size
    if schema_bytes + index_bytes > len(tail):
        tail = read(file.size - schema_bytes - index_bytes, file.size)
    index = np.frombuffer(tail, "<i8", 5 * count, len(tail) - index_bytes).reshape(-1, 5)
    wanted = (index[:, _PARTITION] >= numbers.start) & (index[:, _PARTITION] < numbers.stop)
    return index[wanted], tail[-index_bytes - schema_bytes : -index_bytes]


def read_partitions(task: Task, file: Stored, numbers: range) -> Iterator[Stretches]:
    """Yield a file's rows of these partitions."""
    task.check()
    with task.ranges(file) as read:
        index, serialized = _index(read, file, numbers)
        if not len(index):
            return
        schema = _schema(serialized)
        if len(index) == 1:  # as is usual, and then what follows would be most of the cost
            [[_, start, stop, row, count]] = index.tolist()
            batch = pa.ipc.read_record_batch(pa.py_buffer(read(start, stop)), schema)
            yield index[:, _PARTITION], index[:, _ROWS], batch.slice(row, count)
            return
        # Batches that lie end to end, or in a store near one another, are read together.
        near_bytes = 0 if task.work.scratch.local else _REQUEST_BYTES
        starts, stops = index[:, _START], index[:, _STOP]
        gaps = np.cumsum(starts - near_bytes > np.concatenate([starts[:1], stops[:-1]]))
        for first, last in pairwise(_edges(gaps, starts // _READ_BYTES).tolist()):
            some, offset = index[first:last], int(starts[first])
            content = pa.py_buffer(read(offset, int(stops[last - 1])))
            bounds = _edges(some[:, _START])[:-1]
            counts = np.add.reduceat(some[:, _ROWS], bounds).tolist()
            places = some[bounds][:, [_START, _FIRST_ROW]].tolist()
            batches = [
                pa.ipc.read_record_batch(content.slice(at - offset), schema).slice(row, count)
                for (at, row), count in zip(places, counts, strict=True)
            ]
            if len(numbers) > 1:  # many small batches, which cost less as one
                yield some[:, _PARTITION], some[:, _ROWS], pa.concat_batches(batches)
            else:
                yield from ((some[:1, _PARTITION], np.array([len(b)]), b) for b in batches)


def _at_hand(task: Task, numbers: range, file: Stored) -> Iterable[Stretches]:
    """`read_partitions`, done now if a store has the rows and they are few enough to wait."""
    stretches = read_partitions(task, file, numbers)
    if task.work.scratch.local:
        return stretches
    with task.ranges(file) as read:
        index, _ = _index(read, file, numbers)
    return [*stretches] if (index[:, _STOP] - index[:, _START]).sum() <= _READ_BYTES else stretches


def read_each(task: Task, files: Iterable[Stored], numbers: range) -> Iterator[Iterable[Stretches]]:
    """`read_partitions` of each file in turn. A store is asked for several at once."""
    return task.ahead(partial(_at_hand, task, numbers), files, _FILES_AT_ONCE)


def read_partition(task: Task, files: Iterable[Stored], number: int) -> Iterator[pa.RecordBatch]:
    """Yield one partition of each file in turn. For many files, see `exchange`."""
    for stretches in read_each(task, files, range(number, number + 1)):
        for _, _, batch in stretches:
            yield batch


def in_bulk(batches: Iterable[pa.RecordBatch], size_bytes: int) -> Iterator[pa.RecordBatch]:
    """Join small batches, so that the cost of each Python call is spread over many rows."""
    waiting, waiting_bytes = [], 0
    for batch in batches:
        waiting.append(batch)
        waiting_bytes += batch.nbytes
        if waiting_bytes >= size_bytes:
            yield pa.concat_batches(waiting)
            waiting, waiting_bytes = [], 0
    if waiting:
        yield pa.concat_batches(waiting)


def vectors(batch: pa.RecordBatch, *names: str) -> list[Array]:
    return [to_numpy(batch.column(name)) for name in names]


def joined(batches: Sequence[pa.RecordBatch], *names: str) -> list[Array]:
    """Columns of several batches, each as one vector."""
    return [np.concatenate([to_numpy(batch.column(name)) for batch in batches]) for name in names]


def save(task: Task, label: str, columns: Vectors | pa.RecordBatch) -> None:
    """Store a small table that is always read whole."""
    batch = _batch(columns)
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
    kept = file.is_small and not task.work.scratch.local
    content = pa.py_buffer(task.tail(file)) if kept else task.work.scratch.mapped(file.name)
    return (batch for batch in pa.ipc.open_stream(content, options=_READING))


def load(task: Task, file: Stored) -> pa.RecordBatch:
    return next(stream(task, file))
