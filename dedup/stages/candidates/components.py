"""Texts that no chain of buckets connects never affect one another, so connected components are
packed into batches that are verified apart. This one task sees two integers for each row.

Within its batch a text has a seat, numbered in corpus order, and a bucket has a shelf: a count,
then room for the seats of its kept texts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.kernels.jit import helper, kernel
from sixnd.dedup.stages.scan.blocks import Layout
from sixnd.dedup.work.arena import arena
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import load, read_partition, shuffling, vectors
from sixnd.dedup.work.task import Facts, Stored, Task

_SEAT_BITS = 32
_SEAT_BYTES = 256  # the verifier's records of a text and its memberships, roughly


@dataclass(frozen=True)
class Members:
    """One partition of the buckets."""

    file: Stored
    buckets: int

    def read(self, task: Task) -> Iterator[list[Array]]:
        return (
            vectors(batch, "position", "bucket") for batch in read_partition(task, [self.file], 0)
        )


@helper
def _root(parents: Array, position: int) -> int:
    """`parents` holds each parent + 1, and 0 for a text that is in no bucket."""
    while parents[position] - 1 != position:
        parents[position] = parents[parents[position] - 1]
        position = parents[position] - 1
    return position


@kernel("int64[] int64[] int64[]! int64[]!")
def _unite(positions: Array, buckets: Array, leaders: Array, parents: Array) -> None:
    """Join each member to its bucket's first. A component's root is its lowest position."""
    for index in range(len(positions)):
        position, bucket = positions[index], buckets[index]
        if parents[position] == 0:
            parents[position] = position + 1
        if leaders[bucket] < 0:
            leaders[bucket] = position
        ours, theirs = _root(parents, position), _root(parents, leaders[bucket])
        parents[max(ours, theirs)] = min(ours, theirs) + 1


@kernel("int64[] int64[] int64[]! int64[]!")
def _weigh(positions: Array, weights: Array, parents: Array, loads: Array) -> None:
    for index in range(len(positions)):
        loads[_root(parents, positions[index])] += weights[index]


@kernel("int64[] int64 int64[]! int64[]! int64[]! int64[]!")
def _seat(
    positions: Array, capacity: int, parents: Array, places: Array, seats: Array, filling: Array
) -> None:
    """Replace the loads in `places` with batch and seat. `filling`: the open batch, its load."""
    for index in range(len(positions)):
        position = positions[index]
        root = _root(parents, position)
        if root == position:
            if filling[1] > 0 and filling[1] + places[root] > capacity:
                filling[0], filling[1] = filling[0] + 1, 0
            filling[1] += places[root]
            batch = filling[0]
        else:
            batch = places[root] >> _SEAT_BITS
        places[position] = batch << _SEAT_BITS | seats[batch]
        seats[batch] += 1


def _shelve(batches: Array, sizes: Array, used: Array) -> Array:
    """Give each bucket an offset among its batch's shelves, after the `used` ones."""
    order = np.argsort(batches.astype(np.min_scalar_type(len(used))), kind="stable")
    totals = np.bincount(batches, sizes, len(used)).astype(np.int64)
    offsets = np.empty(len(sizes), np.int64)
    offsets[order] = np.cumsum(sizes[order]) - sizes[order]
    offsets += (used - (np.cumsum(totals) - totals))[batches]
    used += totals
    return offsets


def pack_components(
    task: Task,
    partitions: Sequence[Members],
    counts: Sequence[Stored],
    bucket_limit: int,
    layout: Layout,
    plan: Plan,
) -> Facts:
    """Leave `places` (position and batch, by block), and by batch `seated` (position) and `shelves`
    (seat and shelf). Count the visits that batches would pay to blocks for their texts."""
    with arena(task, 2 * plan.arena_bytes) as arrays:
        parents, places = arrays.zeros(layout.rows, np.int64), arrays.zeros(layout.rows, np.int64)
        for members in partitions:
            leaders = np.full(members.buckets, -1)
            for positions, buckets in members.read(task):
                _unite(positions, buckets, leaders, parents)

        def candidates() -> Iterator[tuple[Array, Array]]:
            for file, start in zip(counts, layout.block_starts, strict=True):
                [shingles] = vectors(load(task, file), "shingles")
                rows = np.flatnonzero(parents[start : start + len(shingles)])
                yield rows + start, shingles[rows]

        total_bytes = 0
        for positions, shingles in candidates():
            weights = 8 * shingles + _SEAT_BYTES
            _weigh(positions, weights, parents, places)
            total_bytes += int(weights.sum())

        # Two batches in a row hold more than the capacity, which bounds their number.
        seats, shingles_in, shelves_in, members_in = np.zeros(
            (4, 2 * total_bytes // plan.candidate_bytes + 2), np.int64
        )
        filling, visits, buffer_bytes = np.zeros(2, np.int64), 0, plan.block_bytes // 4
        with (
            shuffling(task, "places", buffer_bytes) as shuffle,
            shuffling(task, "seated", buffer_bytes) as seated,
        ):
            for positions, shingles in candidates():
                _seat(positions, plan.candidate_bytes, parents, places, seats, filling)
                batches = places[positions] >> _SEAT_BITS
                np.add.at(shingles_in, batches, shingles)
                shuffle.scatter(
                    layout.block_of(positions), {"position": positions, "batch": batches}
                )
                seated.scatter(batches, {"position": positions})
                visits += len(np.unique(batches))

        with shuffling(task, "shelves", buffer_bytes) as shuffle:
            for members in partitions:
                sizes, homes = np.zeros((2, members.buckets), np.int64)
                for positions, buckets in members.read(task):
                    np.add.at(sizes, buckets, 1)
                    homes[buckets] = places[positions] >> _SEAT_BITS
                np.add.at(members_in, homes, sizes)
                shelves = _shelve(homes, np.minimum(sizes, bucket_limit) + 1, shelves_in)
                for positions, buckets in members.read(task):
                    seat = places[positions].astype(np.int32)
                    shuffle.scatter(homes[buckets], {"seat": seat, "shelf": shelves[buckets]})
    totals = np.stack([seats, shingles_in, members_in, shelves_in], axis=1)
    return {"batches": totals[seats > 0].tolist(), "visits": visits}
