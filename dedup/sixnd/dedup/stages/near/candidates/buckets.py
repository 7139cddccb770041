"""A bucket is the rows that share a key. Only buckets of two or more are kept."""

from collections.abc import Sequence

import numpy as np

from sixnd.dedup.engine.arena import Arena, arena
from sixnd.dedup.engine.exchange import Partition
from sixnd.dedup.engine.kernels.arrays import Array, pooled
from sixnd.dedup.engine.kernels.intrinsics import prefetch
from sixnd.dedup.engine.kernels.jit import kernel
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.shuffle import in_bulk, joined, load, shuffling, vectors
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.stages.near.candidates.memberships import ALIKE, CAPPED, LARGE, LONG, PREFIX
from sixnd.dedup.stages.near.candidates.terms import Terms
from sixnd.dedup.stages.near.keys import BOTH_SIDES, ONE_SIDE, SAME_WORDS
from sixnd.dedup.stages.near.sketch import partition_of
from sixnd.dedup.stages.scan.blocks import Numbering

_USED, _BUCKETS = range(2)
_FEW_ROWS = 8
_AHEAD = 16  # keys whose slots are on their way to the cache
# An entry is a position, shifted past its `side` or `long` and a flag for a bucket's later members.
_LATE, _SHIFT = 8, 4


@kernel("uint64[] int64[] int64[][]! int64[]! int64[][]!")
def _fill(keys: Array, entries: Array, table: Array, totals: Array, lists: Array) -> int:
    """Add keys to the table, list the memberships that they reveal, and return how many.

    An entry is any number from 0 that stands for a row. `table` has a power of two of slots, and
    room for every key. A slot holds a key and 0 if free, its one entry + 1, or its bucket's number
    inverted. `totals` counts the slots in use and the buckets. `lists` has three rows, twice as
    long as `keys`: for the memberships' entries, their buckets, and the keys of the new buckets.
    """
    members, buckets, names = lists[0], lists[1], lists[2]
    mask, found, before = len(table) - 1, 0, totals[_BUCKETS]
    for index in range(len(keys)):
        prefetch(table, 2 * (np.int64(keys[min(index + _AHEAD, len(keys) - 1)]) & mask))
        key = np.int64(keys[index])
        slot = np.uint64(key & mask)
        while table[slot, 1] != 0 and table[slot, 0] != key:
            slot = np.uint64((np.int64(slot) + 1) & mask)
        state = table[slot, 1]
        if state == 0:
            table[slot, 0], table[slot, 1] = key, entries[index] + 1
            totals[_USED] += 1
            continue
        if state > 0:
            members[found], buckets[found] = state - 1, totals[_BUCKETS]
            found += 1
            names[totals[_BUCKETS] - before] = key
            state = table[slot, 1] = ~totals[_BUCKETS]
            totals[_BUCKETS] += 1
        members[found], buckets[found] = entries[index], ~state
        found += 1
    return found


def _with_room(table: Array, used: int, more: int) -> Array:
    """The table, or a larger one with its content if it would be over three quarters full."""
    if 4 * (used + more) <= 3 * len(table):
        return table
    larger = np.zeros((1 << (2 * (used + more) - 1).bit_length(), 2), np.int64)
    keys, states = table[table[:, 1] != 0].T
    unused = np.zeros((3, 2), np.int64)  # the keys are distinct, so nothing is listed
    _fill(keys.astype(np.uint64), states - 1, larger, unused[0], unused)
    return larger


def _find_members(
    task: Task, keys: Partition, expected: int, arrays: Arena, plan: Plan
) -> tuple[list[Array], Array, bool]:
    """Return the members, the buckets' keys, and whether those are prefixes. Members come as pairs
    of vectors: entries and buckets. The table follows the distinct keys and the members
    are in the arena, so a bucket may be of any size."""
    table = pooled(2 << (3 * expected // 2).bit_length(), np.int64).reshape(-1, 2)
    table.fill(0)
    totals, prefixes, members = np.zeros(2, np.int64), False, []
    names = [np.zeros(0, np.uint64)]
    for batch in in_bulk(keys.read(task), plan.batch_bytes):
        table = _with_room(table, int(totals[_USED]), len(batch))
        found = pooled(6 * len(batch), np.int64).reshape(3, -1)
        prefixes = "long" in batch.schema.names
        key, positions, tags = vectors(batch, "key", "position", "long" if prefixes else "side")
        entries = positions << _SHIFT | tags
        before = totals[_BUCKETS]
        count = _fill(key, entries, table, totals, found)
        names.append(found[2, : totals[_BUCKETS] - before].astype(np.uint64))
        members.append(arrays.empty(2 * count, np.int64).reshape(2, count))
        members[-1][:] = found[:2, :count]
    return members, np.concatenate(names), prefixes


@kernel("int64[]! int64[] int64 int64[][]!")
def _tally(entries: Array, buckets: Array, early: int, totals: Array) -> None:
    """Flag as late all but the first members of each bucket. `totals` has four rows, by bucket: its
    size, its members that are `long`, the sides that it has, and the position of its first."""
    for index in range(len(entries)):
        entry, bucket = entries[index], buckets[index]
        if not totals[0, bucket]:
            totals[3, bucket] = entry >> _SHIFT
        entries[index] |= _LATE * (totals[0, bucket] >= early)
        totals[0, bucket] += 1
        totals[1, bucket] += entry & 1
        totals[2, bucket] |= entry & _LATE - 1


def _band_kinds(sizes: Array, sides: Array, terms: Terms) -> Array:
    """Rows with the same words may have no rare shingle, and few of them are kept, so a crowd of
    those is also met as it is. So are a few short documents, which need no narrow keys then."""
    crowded = np.where(sides & SAME_WORDS, CAPPED, LARGE if terms.by_rule else LARGE | CAPPED)
    few = (sides == ONE_SIDE) & (sizes <= min(_FEW_ROWS, terms.bucket_limit))
    searched = (sides & BOTH_SIDES == BOTH_SIDES) | few
    return np.where(searched, crowded * (sizes > terms.whole_rows), ALIKE)


def fill_buckets(
    task: Task, keys: Partition, expected: int, terms: Terms, numbering: Numbering, plan: Plan
) -> Facts:
    """Leave by range the `memberships`, and those that are to be made `narrow`."""
    with (
        arena(task, plan.candidate_bytes) as arrays,
        shuffling(task, "memberships", plan.block_bytes) as shuffle,
        shuffling(task, "narrow", plan.batch_bytes) as narrow,
    ):
        found, names, prefixes = _find_members(task, keys, expected, arrays, plan)
        sizes, longs, sides, leaders = totals = np.zeros((4, len(names)), np.int64)
        for entries, buckets in found:
            _tally(entries, buckets, terms.bucket_limit, totals)
        if prefixes:  # a pair needs a short prefix, so those bound the work
            large, capped = sizes > terms.whole_rows, sizes - longs > terms.whole_rows
            kinds = PREFIX | large * LARGE | capped * CAPPED
        else:
            kinds = _band_kinds(sizes, sides, terms)
        narrowed = (kinds == ALIKE) & (sides == ONE_SIDE)

        for entries, buckets in found:
            positions, kind, chosen = entries >> _SHIFT, kinds[buckets], narrowed[buckets]
            rows = {"position": positions[chosen], "key": names[buckets[chosen]]}
            narrow.scatter(numbering.range_of(rows["position"]), rows)
            if prefixes:
                kind, useful = kind | (entries & 1) * LONG, (sizes > longs)[buckets]
            else:
                useful = (kind != ALIKE) | (entries & _LATE == 0)
            positions, buckets, kind = positions[useful], buckets[useful], kind[useful]
            rows = {"position": positions, "key": names[buckets], "leader": leaders[buckets]}
            shuffle.scatter(numbering.range_of(positions), rows | {"kind": kind.astype(np.uint8)})
    uncounted = (kinds == ALIKE) & (sizes > terms.bucket_limit)
    return {
        "memberships": int(sizes.sum()),  # at most
        "large": int(np.count_nonzero(kinds & (LARGE | CAPPED))),
        "narrow": int(sizes[narrowed].sum()),
        "uncounted": bool(uncounted.any()),
    }


def narrow_keys(
    task: Task, item: tuple[int, Sequence[Stored], Partition], partitions: int, plan: Plan
) -> None:
    """Salt the keys of a range's short documents that are in a crowd of such."""
    start, counts, members = item
    [salts] = joined([load(task, file) for file in counts], "salt")
    with shuffling(task, "keys", plan.block_bytes) as shuffle:
        for batch in in_bulk(members.read(task), plan.batch_bytes):
            positions, keys = vectors(batch, "position", "key")
            keys, sides = keys ^ salts[positions - start], np.full(len(keys), BOTH_SIDES, np.uint8)
            shuffle.scatter(
                partition_of(keys, partitions), {"key": keys, "position": positions, "side": sides}
            )
