"""Finds, for each row, the best-ranked row with the same bytes: its original."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash

from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.fingerprint import NOT_IN_KEY
from sixnd.dedup.engine.kernels.arrays import Array, distinct, record_batch
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import joined, load, read_partition, save, shuffling, vectors
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.dropped import Dropped, marked, within
from sixnd.dedup.stages.exact.ranks import Ranks, ranks_of
from sixnd.dedup.stages.scan.blocks import NULL_SIZE, Numbering, RowRange, Scanned, match_any_label

# What the sketch stage has to do for a row.
SKETCH, COUNT = 1, 2

_ROW_BYTES = 128
_LAST_RANK = 2**63 - 1
# In place of its original, a row that is compared with none has one of these.
_NO_TEXT, _DROPPED = -1, -2


@dataclass(frozen=True)
class Flags:
    """A block's SKETCH and COUNT flags."""

    file: Stored = field(metadata=NOT_IN_KEY)
    block: int = field(metadata=NOT_IN_KEY)
    checksum: str

    def read(self, task: Task) -> Array:
        [batch] = read_partition(task, [self.file], self.block)
        return vectors(batch, "flags")[0]


@dataclass(frozen=True)
class Copies:
    flags: tuple[Flags, ...]  # for each block
    originals: tuple[Stored, ...]  # for each range, the `position` and `original` of input copies


def originals_among(high: Array, low: Array, ranks: Array) -> Array:
    """For each digest, the index of the best-ranked one that equals it."""
    order = np.argsort(high)
    repeated = np.diff(high[order]) == 0
    suspects = (
        order[np.append(repeated, False) | np.append(False, repeated)] if len(high) else order
    )
    suspects = suspects[np.lexsort((ranks[suspects], low[suspects], high[suspects]))]
    starts = np.ones(len(suspects), bool)
    starts[1:] = (np.diff(high[suspects]) != 0) | (np.diff(low[suspects]) != 0)
    originals = np.arange(len(high))
    originals[suspects] = suspects[starts][np.cumsum(starts) - 1]
    return originals


def shuffle_digests(
    task: Task, item: tuple[RowRange, Ranks, Sequence[Dropped]], partitions: int
) -> None:
    """Send on each distinct digest once, so that a million copies make no partition large."""
    row_range, ranks, dropped = item
    high, low, sizes = joined(row_range.indexes(task), "high", "low", "size")
    pairs = zip(ranks, row_range.blocks, strict=True)
    rank = np.concatenate([ranks_of(task, *pair) for pair in pairs])
    contents = [block.content for block in row_range.blocks]
    labels = [content.digests(task, "label_digest")[0] for content in contents]
    any_label = np.concatenate([*map(match_any_label, labels, (each.role for each in contents))])
    label = np.concatenate(labels)
    nearby = np.where(sizes == NULL_SIZE, _NO_TEXT, 0)
    nearby[marked(task, dropped, row_range)] = _DROPPED
    rows = np.flatnonzero(nearby == 0)
    nearby[rows] = rows[originals_among(high[rows], (low ^ label)[rows], rank[rows])]
    save(task, "nearby", {"original": nearby})
    original = nearby[rows]
    rows = rows[(original == rows) | any_label[rows] & ~any_label[original]]
    digests = {"high": high[rows], "low": low[rows], "rank": rank[rows]}
    digests |= {"label": label[rows], "any_label": any_label[rows].view(np.uint8)}
    with shuffling(task, "digests") as shuffle:
        shuffle.scatter(
            low[rows] % np.uint64(partitions), {**digests, "position": rows + row_range.start}
        )


def match_digests(task: Task, digests: Partition, numbering: Numbering) -> None:
    with shuffling(task, "matches") as shuffle:
        if rows := digests.whole(task):
            high, low, rank, positions = vectors(rows, "high", "low", "rank", "position")
            label, any_label = vectors(rows, "label", "any_label")
            originals = positions[originals_among(high, low ^ label, rank)]
            boundary = numbering.reference_rows
            if any_label.any() and label.any():
                leak = originals_among(high, low, np.where(any_label, rank, _LAST_RANK))
                leaked = (any_label[leak] > 0) & (originals >= boundary)
                originals = np.where(leaked, originals[leak], originals)
            copied = originals != positions
            positions, originals = positions[copied], originals[copied]
            # A reference row's tokens are counted only if an input row repeats it. A match of the
            # row with itself asks for that.
            wanted = distinct(originals[(originals < boundary) & (positions >= boundary)])
            positions, originals = np.append(positions, wanted), np.append(originals, wanted)
            shuffle.scatter(
                numbering.range_of(positions), {"position": positions, "original": originals}
            )


def mark_copies(
    task: Task, item: tuple[RowRange, Stored, Partition, Sequence[Dropped]], numbering: Numbering
) -> Facts:
    row_range, nearby_file, matches, listed = item
    [nearby] = vectors(load(task, nearby_file), "original")
    positions, originals, start = row_range.positions, row_range.positions, row_range.start
    is_input = positions >= numbering.reference_rows
    wanted = is_input.copy()
    for batch in matches.read(task):
        matched, original = vectors(batch, "position", "original")
        originals[matched - start] = original
        wanted[matched[matched == original] - start] = True
    compared = nearby >= 0
    originals[compared] = originals[nearby[compared]]
    first, copied = compared & (originals == positions), is_input & (originals != positions)
    stays = copied & marked(task, listed, row_range)
    copied &= ~stays
    save(task, "originals", {"position": positions[copied], "original": originals[copied]})

    # A copy has its original's tokens, unless they are counted on another column.
    counted = first & wanted | (nearby == _DROPPED) | stays
    indexes = row_range.indexes(task)
    if all("counted_size" in index.schema.names for index in indexes):
        counted = is_input & (joined(indexes, "counted_size")[0] != NULL_SIZE)
    # A held-out row with parts or a label matches more than a reference that it copies does.
    for (block, some), index in zip(row_range.split(first), indexes, strict=True):
        if block.content.held_out and "media" in index.schema.names:
            some |= compared[block.positions - start]
    by_block = [*row_range.split(first * np.uint8(SKETCH) | counted * np.uint8(COUNT))]
    with shuffling(task, "flags") as shuffle:
        for block, some in by_block:
            shuffle.put(block.number, record_batch({"flags": some}))
    return {"checksums": [xxhash.xxh3_128_hexdigest(some.data) for _, some in by_block]}


def find_copies(
    context: Context,
    scanned: Scanned,
    ranks: Ranks,
    dropped: Sequence[Dropped],
    listed: Sequence[Dropped] = (),
) -> Copies:
    """Rows that are `dropped` already take no part, so are nobody's original or twin. A copy
    that is `listed` stays."""
    engine, plan = context.engine, context.plan
    ranges, numbering = scanned.ranges, scanned.numbering
    partitions = plan.partitions(numbering.rows * _ROW_BYTES)
    items = [(each, each.pick(ranks), within(dropped, each)) for each in ranges]
    sent = engine.run("exact: shuffle", shuffle_digests, items, partitions)
    digests = exchange(engine, "exact", files(sent, "digests"), partitions, plan)
    matched = engine.run("exact: match", match_digests, digests, numbering)
    matches = exchange(engine, "exact", files(matched, "matches"), len(ranges), plan)
    staying = [within(listed, each) for each in ranges]
    joins = list(zip(ranges, files(sent, "nearby"), matches, staying, strict=True))
    results = engine.run("exact: mark", mark_copies, joins, numbering)
    flags = tuple(
        Flags(done.files["flags"], block.number, checksum)
        for row_range, done in zip(ranges, results, strict=True)
        for block, checksum in zip(row_range.blocks, done.facts["checksums"], strict=True)
    )
    return Copies(flags, files(results, "originals"))
