"""Breaks up components that are too large for one task.

Most rows of such a component only share a bucket by chance. Each bucket is therefore split, on all
workers, into the groups of rows whose parity bitmaps allow them to be twins. Twins always stay
together, so the answer is the same, and what remains connected is mostly true clusters.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.kernels.arrays import (
    Array,
    from_lists,
    from_numpy,
    record_batch,
    spread,
    to_numpy,
)
from sixnd.dedup.engine.kernels.jit import kernel
from sixnd.dedup.engine.outsized import in_turn
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import in_bulk, read_partition, shuffling, vectors
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.near.candidates.components import Packing, Places
from sixnd.dedup.stages.near.candidates.memberships import ALIKE, CAPPED, LARGE, Memberships
from sixnd.dedup.stages.near.candidates.rounds import Pack
from sixnd.dedup.stages.near.candidates.terms import Terms
from sixnd.dedup.stages.near.compared import Compared
from sixnd.dedup.stages.near.sets import build_sets, may_reach, set_chunks
from sixnd.dedup.stages.near.sketch import partition_of
from sixnd.dedup.stages.scan.blocks import Block, Numbering, Scanned
from sixnd.dedup.text.codes import Words

# A longer text sends no bitmap, and stays with every row of its buckets.
_MOST_SHINGLES = 2**13
_PROBE_BYTES = 40  # besides the bitmap, which has up to a byte for each shingle
_MOST_GROWTH = 6
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROWS_AT_ONCE = 2**15


def set_aside(
    task: Task,
    item: tuple[Memberships, Places],
    giants: Sequence[int],
    numbering: Numbering,
    plan: Plan,
) -> Facts:
    """Leave by block the memberships that are to be split, and by range the `others`."""
    memberships, places = item
    row_range = memberships.row_range
    in_giant = np.zeros(len(row_range.positions), np.bool_)
    rows, packs, _ = places.read(task)
    in_giant[rows] = np.isin(packs, giants)
    with (
        shuffling(task, "aside", plan.block_bytes) as aside,
        shuffling(task, "others") as others,
    ):
        for batch in memberships.read(task, plan.batch_bytes):
            positions, kinds = vectors(batch, "position", "kind")
            chosen = in_giant[positions - row_range.start] & (kinds & (LARGE | CAPPED) == 0)
            some = batch.drop_columns("leader").filter(from_numpy(chosen))
            aside.scatter(numbering.block_of(positions[chosen]), some)
            others.put(row_range.number, batch.filter(from_numpy(~chosen)))
    return {"blocks": [block.number for block, some in row_range.split(in_giant) if some.any()]}


def _bitmaps(task: Task, texts: Words, rows: Array, ngram: int) -> tuple[Array, pa.Array]:
    """The sizes and bitmaps of these rows' sets."""
    all_sizes, lengths, words = [], [np.zeros(1, np.int64)], []
    for _, chunk in set_chunks(task, texts, rows, ngram):
        sets, bounds, sizes = build_sets(chunk)
        all_sizes.append(sizes)
        lengths.append((np.diff(bounds) - sizes) * (sizes <= _MOST_SHINGLES))
        words.append(sets[spread(bounds[:-1] + sizes, lengths[-1])])
    lists = from_lists(np.cumsum(np.concatenate(lengths)), np.concatenate(words))
    return np.concatenate(all_sizes).astype(np.int32), lists


def shuffle_bitmaps(
    task: Task, item: tuple[Block, Stored], terms: Terms, partitions: int, plan: Plan
) -> None:
    """Send each membership to its bucket, with its row's `size` and `bitmap`."""
    block, aside = item
    wanted = np.zeros(block.content.count, np.bool_)
    for batch in read_partition(task, [aside], block.number):
        wanted[vectors(batch, "position")[0] - block.start] = True
    with shuffling(task, "bitmaps", plan.block_bytes) as shuffle:
        if not wanted.any():
            return
        with in_turn(block.content.longest_bytes, plan):
            compared = Compared.of(task, block.content)
            sizes, bitmaps = _bitmaps(task, compared.words, np.flatnonzero(wanted), terms.ngram)
        places, step = np.cumsum(wanted) - 1, plan.block_bytes // (bitmaps.nbytes // len(sizes))
        for batch in in_bulk(read_partition(task, [aside], block.number), plan.batch_bytes):
            for start in range(0, len(batch), step + 1):
                some = batch.slice(start, step + 1)
                positions, keys, kinds = vectors(some, "position", "key", "kind")
                rows = places[positions - block.start]
                # Examples can be twins though their whole texts are not alike.
                stays = (kinds != ALIKE) & bool(compared.parts)
                size = np.where(stays, np.int32(_MOST_SHINGLES + 1), sizes[rows])
                some = some.append_column("size", from_numpy(size))
                some = some.append_column("bitmap", bitmaps.take(from_numpy(rows)))
                shuffle.scatter(partition_of(keys, partitions), some)


@kernel("uint64[] int32[] int64[] uint64[] float64 int64 int64 int32[]!")
def _group(
    keys: Array,
    sizes: Array,
    starts: Array,
    bitmaps: Array,
    threshold: float,
    first: int,
    least: int,
    groups: Array,
) -> int:
    """Give rows that may be twins, and the rows that chains of them join, one of their indices.

    `keys`, `sizes`, `starts` and `groups` go by row. Equal keys lie together, a size is that of the
    row's set, and its bitmap begins at its start in `bitmaps`. It does whole buckets,
    from row `first` until it has done `least` rows, and returns where it stopped.
    """
    start = row = first
    while row < len(keys) and (row < first + least or keys[row] == keys[start]):
        if keys[row] != keys[start]:
            start = row
        group, size = np.int32(row), int(sizes[row])
        for other in range(start, row):
            at = np.uint64(other)
            theirs, other_size = groups[at], int(sizes[at])
            if theirs != group and (
                max(size, other_size) > _MOST_SHINGLES
                or may_reach(bitmaps, starts[row], size, starts[at], other_size, threshold)
            ):
                if group != row:
                    for member in range(start, row):
                        if groups[np.uint64(member)] == group:
                            groups[np.uint64(member)] = theirs
                group = theirs
        groups[row] = group
        row += 1
    return row


def split_buckets(task: Task, probes: Partition, threshold: float, numbering: Numbering) -> None:
    """Leave by range the memberships of the groups of two or more."""
    with shuffling(task, "memberships") as shuffle:
        if (rows := probes.whole(task)) is None:
            return
        rows = rows.take(from_numpy(np.argsort(vectors(rows, "key")[0])))
        positions, keys, kinds, sizes = vectors(rows, "position", "key", "kind", "size")
        lists, groups, done = rows.column("bitmap"), np.empty(len(rows), np.int32), 0
        bitmaps = to_numpy(lists.offsets), to_numpy(lists.values)
        while done < len(rows):
            task.check()
            done = _group(keys, sizes, *bitmaps, threshold, done, _ROWS_AT_ONCE, groups)
        chosen = np.flatnonzero(np.bincount(groups)[groups] > 1)
        leaders = positions[groups[chosen]]
        columns = {
            "position": positions[chosen],
            "key": keys[chosen] + (leaders.astype(np.uint64) + np.uint64(1)) * _GOLDEN,
            "leader": leaders,
            "kind": kinds[chosen],
        }
        shuffle.scatter(numbering.range_of(columns["position"]), record_batch(columns))


def _probe_bytes(pack: Pack) -> int:
    bitmap_bytes = min(pack.shingles // pack.candidates, _MOST_SHINGLES // 2)
    return pack.memberships * (_PROBE_BYTES + bitmap_bytes)


def worth_splitting(pack: Pack, plan: Plan) -> bool:
    """A long crowded row has both a long bitmap and many prefix buckets to send it to, which would
    cost more than verifying its pack whole."""
    return pack.size_bytes > max(plan.candidate_bytes, _probe_bytes(pack) // _MOST_GROWTH)


def split_giants(
    context: Context,
    scanned: Scanned,
    memberships: Sequence[Memberships],
    packing: Packing,
    giants: Sequence[Pack],
    terms: Terms,
) -> list[Memberships]:
    engine, plan = context.engine, context.plan
    numbering, numbers = scanned.numbering, [pack.number for pack in giants]
    ranges = list(zip(memberships, packing.places, strict=True))
    divided = engine.run("candidates: giants", set_aside, ranges, numbers, numbering, plan)
    blocks = [
        (scanned.blocks[number], done.files["aside"])
        for done in divided
        for number in done.facts["blocks"]
    ]
    partitions = plan.partitions(sum(map(_probe_bytes, giants)))
    sent = engine.run("candidates: bitmaps", shuffle_bitmaps, blocks, terms, partitions, plan)
    probes = exchange(engine, "candidates", files(sent, "bitmaps"), partitions, plan)
    split = engine.run("candidates: split", split_buckets, probes, terms.threshold, numbering)
    written = files(divided, "others") + files(split, "memberships")
    by_range = exchange(engine, "candidates", written, len(ranges), plan)
    return list(map(Memberships, scanned.ranges, by_range))
