"""Finds, for each row, the best-ranked row with the same bytes: its original."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash

from sixnd.dedup.kernels.arrays import Array, record_batch
from sixnd.dedup.stages.exact.ranks import Ranks, ranks_of
from sixnd.dedup.stages.scan.blocks import NULL_SIZE, Layout, Scanned, Span
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import (
    Columns,
    joined,
    load,
    read_partition,
    save,
    shuffling,
    vectors,
    whole_partition,
)
from sixnd.dedup.work.task import Facts, Stored, Task

# What the sketch stage has to do for a row.
SKETCH, COUNT = 1, 2

_ROW_BYTES = 128


@dataclass(frozen=True)
class Chores:
    """A block's SKETCH and COUNT flags. Only they enter a fingerprint, and not where they lie."""

    file: Stored = field(repr=False)
    block: int = field(repr=False)
    checksum: str

    def read(self, task: Task) -> Array:
        [batch] = read_partition(task, [self.file], self.block)
        return vectors(batch, "chore")[0]


@dataclass(frozen=True)
class Copies:
    chores: tuple[Chores, ...]  # for each block
    originals: tuple[Stored, ...]  # input copies and their originals, by the original's span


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


def deal_digests(task: Task, span: Span, ranks: Ranks, partitions: int) -> None:
    """Send on each distinct digest once, so that a million copies make no partition large."""
    high, low, sizes = joined(span.indexes(task), "high", "low", "size")
    rank = np.concatenate([ranks_of(task, ranks, block) for block in span.blocks])
    rows = np.flatnonzero(sizes != NULL_SIZE)
    nearby = np.full(len(sizes), -1)
    nearby[rows] = rows[originals_among(high[rows], low[rows], rank[rows])]
    save(task, "nearby", {"original": nearby})
    rows = rows[nearby[rows] == rows]
    digests = {"high": high[rows], "low": low[rows], "rank": rank[rows]}
    with shuffling(task, "digests") as shuffle:
        shuffle.scatter(
            low[rows] % np.uint64(partitions), {**digests, "position": rows + span.start}
        )


def match_digests(task: Task, partition: int, digests: Sequence[Stored], layout: Layout) -> None:
    with shuffling(task, "matches") as shuffle:
        if rows := whole_partition(task, digests, partition):
            high, low, rank, positions = vectors(rows, "high", "low", "rank", "position")
            originals = positions[originals_among(high, low, rank)]
            copied = originals != positions
            positions, originals = positions[copied], originals[copied]
            # A reference row's tokens are counted only if an input row repeats it. A match of the
            # row with itself asks for that.
            boundary = layout.reference_rows
            wanted = np.unique(originals[(originals < boundary) & (positions >= boundary)])
            positions, originals = np.append(positions, wanted), np.append(originals, wanted)
            shuffle.scatter(
                layout.span_of(positions), {"position": positions, "original": originals}
            )


def mark_copies(
    task: Task, item: tuple[Span, Stored], matches: Sequence[Stored], layout: Layout
) -> Facts:
    span, nearby_file = item
    [nearby] = vectors(load(task, nearby_file), "original")
    positions, originals = span.positions, span.positions
    is_input = positions >= layout.reference_rows
    counted = is_input.copy()
    for batch in read_partition(task, matches, span.number):
        matched, original = vectors(batch, "position", "original")
        originals[matched - span.start] = original
        counted[matched[matched == original] - span.start] = True
    has_text = nearby >= 0
    originals = np.where(has_text, originals[nearby], positions)
    first, copied = has_text & (originals == positions), is_input & (originals != positions)
    with shuffling(task, "originals") as shuffle:
        rows: Columns = {"position": positions[copied], "original": originals[copied]}
        shuffle.scatter(layout.span_of(originals[copied]), rows)

    chores = first * np.uint8(SKETCH) | (first & counted) * np.uint8(COUNT)
    with shuffling(task, "chores") as shuffle:
        for block, some in span.split(chores):
            shuffle.put(block.number, record_batch({"chore": some}))
    return {"checksums": [xxhash.xxh3_128_hexdigest(some.data) for _, some in span.split(chores)]}


def find_copies(engine: Engine, scanned: Scanned, ranks: Ranks, plan: Plan) -> Copies:
    spans, layout = scanned.spans, scanned.layout
    partitions = plan.partitions(layout.rows * _ROW_BYTES)
    dealt = engine.run("exact: deal", deal_digests, spans, ranks, partitions)
    digests = files(dealt, "digests")
    matched = engine.run("exact: match", match_digests, range(partitions), digests, layout)
    items = list(zip(spans, files(dealt, "nearby"), strict=True))
    marked = engine.run("exact: mark", mark_copies, items, files(matched, "matches"), layout)
    chores = tuple(
        Chores(done.files["chores"], block.number, checksum)
        for span, done in zip(spans, marked, strict=True)
        for block, checksum in zip(span.blocks, done.facts["checksums"], strict=True)
    )
    return Copies(chores, files(marked, "originals"))
