"""Brings each batch the shingle sets of its texts, in the order of their seats."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sixnd.dedup.kernels.arrays import Array, from_numpy, record_batch, to_numpy
from sixnd.dedup.stages.candidates.stage import Candidates
from sixnd.dedup.stages.exact.ranks import Ranks, ranks_of
from sixnd.dedup.stages.scan.blocks import Block, Layout, Scanned
from sixnd.dedup.stages.verify.sets import build_sets
from sixnd.dedup.text.shingles import Shingles
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.outsized import in_turn
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import read_partition, shuffling, vectors, whole_partition
from sixnd.dedup.work.task import Stored, Task

# Opening a block costs about as much as writing and reading the sets of this many shingles.
_VISIT_SHINGLES = 2**15
_WORDS_AT_ONCE = 2**19


@dataclass(frozen=True)
class Seated:
    """Texts in consecutive seats, whose sets have been put end to end."""

    positions: Array
    ranks: Array
    sizes: Array
    starts: Array


def _chunks(
    task: Task, block: Block, positions: Array, ngram: int
) -> Iterator[tuple[slice, Shingles]]:
    words = block.spill.load_words(task)
    return Shingles.of(words, ngram, positions - block.start).chunks(_WORDS_AT_ONCE)


@dataclass(frozen=True)
class Dealt:
    """Sets that a pass over the blocks wrote out, so that all reading is sequential."""

    files: tuple[Stored, ...]

    def bring(self, task: Task, number: int, _: Layout, sets: Array) -> Iterator[Seated]:
        filled = 0
        for batch in read_partition(task, self.files, number):
            lists = batch.column("set")
            bounds = to_numpy(lists.offsets)
            values = to_numpy(lists.values)[bounds[0] : bounds[-1]]
            sets[filled : filled + len(values)] = values
            positions, ranks, sizes = vectors(batch, "position", "rank", "size")
            yield Seated(positions, ranks, sizes, bounds[:-1] + (filled - bounds[0]))
            filled += len(values)


@dataclass(frozen=True)
class InPlace:
    """Sets that each batch builds for itself, from blocks that are in the page cache anyway.
    The texts' ranks must be their positions."""

    blocks: tuple[Block, ...]
    seated: Stored
    ngram: int

    def bring(self, task: Task, number: int, layout: Layout, sets: Array) -> Iterator[Seated]:
        filled = 0
        for batch in read_partition(task, [self.seated], number):
            [positions] = vectors(batch, "position")
            numbers, starts = np.unique(layout.block_of(positions), return_index=True)
            for block, some in zip(numbers.tolist(), np.split(positions, starts[1:]), strict=True):
                for rows, chunk in _chunks(task, self.blocks[block], some, self.ngram):
                    _sets, bounds, sizes = build_sets(chunk, sets[filled:])
                    yield Seated(some[rows], some[rows], sizes, bounds[:-1] + filled)
                    filled += int(bounds[-1])


def deal_sets(
    task: Task, block: Block, places: Stored, ranks: Ranks, ngram: int, plan: Plan
) -> None:
    """Leave the `position`, `rank`, `size` and `set` of a block's candidates, by batch."""
    with in_turn(block.spill.longest_bytes, plan), shuffling(task, "sets") as shuffle:
        if placed := whole_partition(task, [places], block.number):
            positions, batches = vectors(placed, "position", "batch")
            order = np.argsort(batches, kind="stable")
            positions, batches = positions[order], batches[order]
            rank = ranks_of(task, ranks, block)[positions - block.start]
            for rows, chunk in _chunks(task, block, positions, ngram):
                sets, bounds, sizes = build_sets(chunk)
                lists = pa.LargeListArray.from_arrays(from_numpy(bounds), from_numpy(sets))
                columns = {"position": positions[rows], "rank": rank[rows], "size": sizes}
                shuffle.put_sorted(batches[rows], record_batch({**columns, "set": lists}))


def gather(
    engine: Engine, scanned: Scanned, candidates: Candidates, ranks: Ranks, ngram: int, plan: Plan
) -> Dealt | InPlace:
    """Choose the cheaper way. Both give the same sets."""
    sizes = [batch.shingles for batch in candidates.batches]
    few_visits = candidates.visits * _VISIT_SHINGLES <= sum(sizes)
    # One giant batch would keep one worker busy with what all could share.
    balanced = max(sizes) * engine.workers.count <= 2 * sum(sizes)
    if engine.work.in_cache and not ranks and few_visits and balanced:
        return InPlace(scanned.blocks, candidates.seated, ngram)
    shared = candidates.places, ranks, ngram, plan
    done = engine.run("verify: gather", deal_sets, scanned.blocks, *shared)
    return Dealt(files(done, "sets"))
