"""Finds, for each item that many others equal, the first of them. An item starts at a word.

Anchors, windows and lines all go this way. A portion sends each distinct key once for every few
hundred thousand items, so that a passage with a million copies makes no partition large.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from sixnd.dedup.kernels.arrays import Array, pooled, record_batch
from sixnd.dedup.kernels.intrinsics import mix, prefetch
from sixnd.dedup.kernels.jit import helper, kernel
from sixnd.dedup.stages.passages.lines import Portion
from sixnd.dedup.stages.sketch import partition_of
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.exchange import Partition, exchange
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import Shuffle, read_partition, shuffling, vectors
from sixnd.dedup.work.task import Done, Facts, Stored, Task

NONE = -1  # in place of a first's address

ITEM_BYTES = 64  # of memory, while it is sent or matched
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # an arbitrary odd number
_AHEAD = 16


@helper
def _slot(high: Array, low: Array, item: int, slots: Array) -> int:
    return np.int64(mix(high[item] + low[item], _SPREAD)) & (len(slots) - 1)  # type: ignore[return-value]


@kernel("uint64[] uint64[] int64[] int64[] int32[]! int32[]! int64[]!")
def _group(
    high: Array,
    low: Array,
    ranks: Array,
    weights: Array,
    slots: Array,
    firsts: Array,
    totals: Array,
) -> None:
    """`slots` is an empty hash table, whose length is a power of two. A slot gets its key's best
    item so far, and `firsts` holds each item's slot until all have been seen."""
    for item in range(len(high)):
        prefetch(slots, _slot(high, low, min(item + _AHEAD, len(high) - 1), slots))
        slot = _slot(high, low, item, slots)
        best = slots[slot]
        while best != NONE and (high[best] != high[item] or low[best] != low[item]):
            slot = (slot + 1) & (len(slots) - 1)
            best = slots[slot]
        if best == NONE or ranks[item] < ranks[best]:
            slots[slot] = item
        firsts[item], totals[item] = slot, 0
    for item in range(len(high)):
        firsts[item] = slots[firsts[item]]
        totals[firsts[item]] += weights[item]


def group(high: Array, low: Array, ranks: Array, weights: Array) -> tuple[Array, Array]:
    """For each item the best-ranked with its key, and of those the earliest. For each such first,
    the sum of the weights; 0 for the others."""
    slots = pooled(1 << (2 * len(high)).bit_length(), np.int32)
    slots.fill(NONE)
    firsts, totals = pooled(len(high), np.int32), pooled(len(high), np.int64)
    _group(high, low, ranks, weights, slots, firsts, totals)
    return firsts, totals


@dataclass(frozen=True)
class Sender:
    keys: Shuffle
    nearby: Shuffle
    partitions: int

    def send(
        self, places: Array, high: Array, low: Array, ranks: Array, weights: Array | None = None
    ) -> None:
        """`places` are words of the portion, and rise from call to call. A key is in two halves."""
        weights = np.ones(len(places), np.int64) if weights is None else weights
        firsts, totals = group(high, low, ranks, weights)
        places, is_first = places.astype(np.int32), firsts == np.arange(len(firsts))
        copies, sent = np.flatnonzero(~is_first), np.flatnonzero(is_first)
        self.nearby.put(0, record_batch({"copy": places[copies], "first": places[firsts[copies]]}))
        columns = {"high": high, "low": low, "rank": ranks, "weight": totals, "row": places}
        columns = {name: values[sent] for name, values in columns.items()}
        self.keys.scatter(partition_of(columns["high"], self.partitions), columns)


@contextmanager
def sending(task: Task, partitions: int, plan: Plan) -> Iterator[Sender]:
    with (
        shuffling(task, "keys", plan.block_bytes // 2) as keys,
        shuffling(task, "nearby") as nearby,
    ):
        yield Sender(keys, nearby, partitions)


@dataclass(frozen=True)
class Firsts:
    """What a portion learns of the items that it sent."""

    nearby: Stored
    replies: Partition

    def read(self, task: Task, portion: Portion) -> Array:
        """For each word, the address of the first of the item that starts there, or NONE."""
        firsts = pooled(portion.words, np.int64)
        firsts.fill(NONE)
        for batch in self.replies.read(task):
            addresses, theirs = vectors(batch, "address", "first")
            firsts[addresses - portion.start] = theirs
        for batch in read_partition(task, [self.nearby], 0):
            copies, sent = vectors(batch, "copy", "first")
            firsts[copies] = firsts[sent]
        return firsts


def match_keys(task: Task, keys: Partition, most: int, starts: Array) -> Facts:
    with shuffling(task, "replies") as shuffle:
        if not (items := keys.whole(task)):
            return {"weight": 0}
        firsts, totals = group(*vectors(items, "high", "low", "rank", "weight"))
        [addresses], common = vectors(items, "position"), np.flatnonzero(totals[firsts] > most)
        replies = {"address": addresses[common], "first": addresses[firsts[common]]}
        sizes = np.diff(np.searchsorted(replies["address"], starts), append=len(common))
        shuffle.put_sorted(np.arange(len(starts)).repeat(sizes), record_batch(replies))
    return {"weight": int(totals[totals > most].sum())}


def find_firsts(
    engine: Engine,
    stage: str,
    portions: Sequence[Portion],
    sent: Sequence[Done],
    partitions: int,
    most: int,
    plan: Plan,
) -> tuple[list[Firsts], int]:
    """Match what each portion sent. Only keys whose weights add up to more than `most` have a
    first, and their weight in all is returned too."""
    starts = [portion.start for portion in portions]
    keys = exchange(engine, stage, files(sent, "keys"), partitions, plan, starts)
    matched = engine.run(f"{stage}: match", match_keys, keys, most, np.array(starts, np.int64))
    replies = exchange(engine, stage, files(matched, "replies"), len(portions), plan)
    weight = sum(done.facts["weight"] for done in matched)
    return [*map(Firsts, files(sent, "nearby"), replies)], weight
