"""A bucket is the texts that share a band key. Only buckets of two or more are kept."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sixnd.dedup.kernels.arrays import Array, pooled, record_batch
from sixnd.dedup.kernels.intrinsics import prefetch
from sixnd.dedup.kernels.jit import kernel
from sixnd.dedup.stages.scan.blocks import Layout
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import in_bulk, read_partition, shuffling, vectors
from sixnd.dedup.work.task import Facts, Stored, Task

_USED, _BUCKETS = range(2)
_AHEAD = 16  # keys whose slots are on their way to the cache


@kernel("uint64[] int64[] int64[][]! int64[]! int64[]! int64[]!")
def _fill(
    keys: Array, positions: Array, table: Array, totals: Array, members: Array, buckets: Array
) -> int:
    """Add keys to the table, list the memberships that they reveal, and return how many.

    A slot holds a key and 0 if free, its one text's position + 1, or its bucket's number inverted.
    """
    mask, found = len(table) - 1, 0
    for index in range(len(keys)):
        prefetch(table, 2 * (np.int64(keys[min(index + _AHEAD, len(keys) - 1)]) & mask))
        key = np.int64(keys[index])
        slot = np.uint64(key & mask)
        while table[slot, 1] != 0 and table[slot, 0] != key:
            slot = np.uint64((np.int64(slot) + 1) & mask)
        state = table[slot, 1]
        if state == 0:
            table[slot, 0], table[slot, 1] = key, positions[index] + 1
            totals[_USED] += 1
            continue
        if state > 0:
            members[found], buckets[found] = state - 1, totals[_BUCKETS]
            found += 1
            state = table[slot, 1] = ~totals[_BUCKETS]
            totals[_BUCKETS] += 1
        members[found], buckets[found] = positions[index], ~state
        found += 1
    return found


def _keys(
    task: Task, partition: int, keys: Sequence[Stored], layout: Layout
) -> Iterator[pa.RecordBatch]:
    for file, start in zip(keys, layout.block_starts, strict=True):
        for batch in read_partition(task, [file], partition):
            [rows] = vectors(batch, "row")
            yield record_batch({"key": batch.column("key"), "position": rows + np.int64(start)})


def _with_room(table: Array, used: int, more: int) -> Array:
    """The table, or a larger one with its content if it would be over three quarters full."""
    if 4 * (used + more) <= 3 * len(table):
        return table
    larger = np.zeros((1 << (2 * (used + more) - 1).bit_length(), 2), np.int64)
    keys, states = table[table[:, 1] != 0].T
    unused = np.zeros(2, np.int64)
    _fill(keys.astype(np.uint64), states - 1, larger, unused, unused, unused)
    return larger


def fill_buckets(
    task: Task, partition: int, keys: Sequence[Stored], expected: int, layout: Layout, plan: Plan
) -> Facts:
    """Leave `position` and `bucket` for each membership. Memory follows the distinct keys, so a
    bucket may be of any size."""
    table = pooled(2 << (3 * expected // 2).bit_length(), np.int64).reshape(-1, 2)
    table.fill(0)
    totals = np.zeros(2, np.int64)
    with shuffling(task, "members") as shuffle:
        for batch in in_bulk(_keys(task, partition, keys, layout), plan.batch_bytes):
            table = _with_room(table, int(totals[_USED]), len(batch))
            members, buckets = pooled(4 * len(batch), np.int64).reshape(2, -1)
            key, positions = vectors(batch, "key", "position")
            if found := _fill(key, positions, table, totals, members, buckets):
                shuffle.put(
                    0, record_batch({"position": members[:found], "bucket": buckets[:found]})
                )
    return {"buckets": int(totals[_BUCKETS])}
