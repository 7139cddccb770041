"""Finds, for each row, the best-ranked row with the same bytes: its original."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dedup.arrays import Array
from dedup.exact.ranks import Ranks, ranks_of
from dedup.scan.blocks import NULL_SIZE, Block, Layout, Scanned
from dedup.work.engine import Engine, files
from dedup.work.plan import Plan
from dedup.work.sections import dealing, load, save, section, vectors, whole_section
from dedup.work.task import Stored, Task

# What the sketch stage has to do for a row.
SKETCH, COUNT = 1, 2

_ROW_BYTES = 64


@dataclass(frozen=True)
class Copies:
    chores: tuple[Stored, ...]  # for each block, SKETCH and COUNT flags by row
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


def deal_digests(task: Task, block: Block, ranks: Ranks, partitions: int) -> None:
    """Send on each distinct digest once, so that a million copies make no partition large."""
    high, low, sizes = vectors(load(task, block.spill.index), "high", "low", "size")
    rank, rows = ranks_of(task, ranks, block), np.flatnonzero(sizes != NULL_SIZE)
    nearby = np.full(len(sizes), -1)
    nearby[rows] = rows[originals_among(high[rows], low[rows], rank[rows])]
    save(task, "nearby", {"original": nearby})
    rows = rows[nearby[rows] == rows]
    digests = {"high": high[rows], "low": low[rows], "rank": rank[rows]}
    with dealing(task, "digests") as dealer:
        dealer.deal(low[rows] % np.uint64(partitions), {**digests, "position": rows + block.start})


def match_digests(task: Task, partition: int, digests: Sequence[Stored], layout: Layout) -> None:
    with dealing(task, "matches") as dealer:
        if rows := whole_section(task, digests, partition):
            high, low, rank, positions = vectors(rows, "high", "low", "rank", "position")
            originals = positions[originals_among(high, low, rank)]
            copied = originals != positions
            positions, originals = positions[copied], originals[copied]
            # A reference row's tokens are counted only if an input row repeats it. A match of the
            # row with itself asks for that.
            boundary = layout.reference_rows
            wanted = np.unique(originals[(originals < boundary) & (positions >= boundary)])
            positions, originals = np.append(positions, wanted), np.append(originals, wanted)
            dealer.deal(layout.block_of(positions), {"position": positions, "original": originals})


def mark_copies(
    task: Task, item: tuple[Block, Stored], matches: Sequence[Stored], layout: Layout
) -> None:
    block, nearby_file = item
    [nearby] = vectors(load(task, nearby_file), "original")
    positions, originals = block.positions, block.positions
    wanted = np.full(len(positions), not block.spill.reference)
    for batch in section(task, matches, block.number):
        matched, original = vectors(batch, "position", "original")
        originals[matched - block.start] = original
        wanted[matched[matched == original] - block.start] = True
    has_text = nearby >= 0
    originals = np.where(has_text, originals[nearby], positions)
    first = has_text & (originals == positions)
    chores = first * np.uint8(SKETCH) | (first & wanted) * np.uint8(COUNT)
    save(task, "chores", {"chore": chores})
    copied = (originals != positions) & (not block.spill.reference)
    with dealing(task, "originals") as dealer:
        rows = {"position": positions[copied], "original": originals[copied]}
        dealer.deal(layout.span_of(originals[copied]), {**rows})


def find_copies(engine: Engine, scanned: Scanned, ranks: Ranks, plan: Plan) -> Copies:
    blocks, layout = scanned.blocks, scanned.layout
    partitions = plan.partitions(layout.rows * _ROW_BYTES)
    dealt = engine.run("exact: deal", deal_digests, blocks, ranks, partitions)
    digests = files(dealt, "digests")
    matched = engine.run("exact: match", match_digests, range(partitions), digests, layout)
    items = list(zip(blocks, files(dealt, "nearby"), strict=True))
    marked = engine.run("exact: mark", mark_copies, items, files(matched, "matches"), layout)
    return Copies(files(marked, "chores"), files(marked, "originals"))
