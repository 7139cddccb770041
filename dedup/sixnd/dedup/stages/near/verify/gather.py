"""Brings each pack the shingle sets of its candidates, in their order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.fingerprint import NOT_IN_KEY, fingerprint
from sixnd.dedup.engine.kernels.arrays import Array, from_lists, record_batch, to_numpy
from sixnd.dedup.engine.outsized import in_turn
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import joined, read_partition, shuffling, vectors
from sixnd.dedup.engine.task import Stored, Task
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.near.candidates.stage import Candidates
from sixnd.dedup.stages.near.candidates.terms import Terms
from sixnd.dedup.stages.near.compared import Compared
from sixnd.dedup.stages.near.sets import build_sets, set_chunks
from sixnd.dedup.stages.scan.blocks import Block, Numbering, Scanned

# The sizes and bounds of some consecutive candidates' sets, which have been put end to end.
Brought = Iterator[tuple[Array, Array]]

_BLOCKS_AT_ONCE = 3


def _build(
    task: Task, compared: Compared, rows: Array, ngram: int, into: Array | None = None
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Some rows at a time: which, and their `build_sets` with the evidence in the gaps."""
    for some, chunk in set_chunks(task, compared.words, rows, ngram):
        gaps = compared.evidence_sizes(rows[some])
        sets, bounds, sizes = build_sets(chunk, into, gaps)
        if compared.careful:
            compared.put_evidence(rows[some], bounds[1:] - gaps, sets)
        yield some, sets, bounds, sizes
        into = None if into is None else into[len(sets) :]


@dataclass(frozen=True)
class Shuffled:
    """Sets that a pass over the blocks wrote out, so that all reading is sequential."""

    partition: Partition

    def bring(self, task: Task, _: Numbering, sets: Array) -> Brought:
        filled = 0
        for batch in self.partition.read(task):
            lists = batch.column("set")
            bounds = to_numpy(lists.offsets)
            values = to_numpy(lists.values)[bounds[0] : bounds[-1]]
            sets[filled : filled + len(values)] = values
            yield vectors(batch, "size")[0], bounds + (filled - bounds[0])
            filled += len(values)


@dataclass(frozen=True)
class InPlace:
    """Sets that a pack builds for itself, from blocks that are cheap to read again."""

    blocks: Sequence[Block] = field(metadata=NOT_IN_KEY)
    digest: str  # of the blocks
    rows: Partition
    ngram: int

    def bring(self, task: Task, numbering: Numbering, sets: Array) -> Brought:
        def visit(positions: Array) -> tuple[Compared, Array]:
            block = self.blocks[int(numbering.block_of(positions[:1])[0])]
            return Compared.of(task, block.content), positions - block.start

        filled = 0
        for batch in self.rows.read(task):
            [positions] = vectors(batch, "position")
            starts = np.unique(numbering.block_of(positions), return_index=True)[1]
            for visited in task.ahead(visit, np.split(positions, starts[1:]), _BLOCKS_AT_ONCE):
                for *_, bounds, sizes in _build(task, *visited, self.ngram, sets[filled:]):
                    yield sizes, bounds + filled
                    filled += int(bounds[-1])
                del visited  # before the next block is read


def shuffle_sets(task: Task, item: tuple[Block, Stored], terms: Terms, plan: Plan) -> None:
    """Leave the `size` and `set` of a block's candidates, by pack."""
    block, places = item
    with in_turn(block.content.longest_bytes, plan), shuffling(task, "sets") as shuffle:
        if batches := [*read_partition(task, [places], block.number)]:
            positions, packs = joined(batches, "position", "pack")
            order = np.argsort(packs, kind="stable")
            compared, wanted = Compared.of(task, block.content), positions[order] - block.start
            for rows, sets, bounds, sizes in _build(task, compared, wanted, terms.ngram):
                lists = from_lists(bounds, sets)
                shuffle.put_sorted(packs[order[rows]], record_batch({"size": sizes, "set": lists}))


def gather(
    context: Context, scanned: Scanned, candidates: Candidates, terms: Terms
) -> Sequence[Shuffled | InPlace]:
    """Choose the cheaper way for all the packs. Both give the same sets."""
    engine, plan = context.engine, context.plan
    packing = candidates.packing
    sizes = [pack.shingles for pack in packing.packs]
    if engine.work.scratch.local:
        cheaper = engine.work.in_cache and candidates.visits * plan.visit_shingles <= sum(sizes)
    else:  # a few packs may each fetch all the words, sooner than the sets go to a store and back
        words_bytes = sum(b.content.words.size for b in scanned.blocks if b.content.words)
        cheaper = len(sizes) * words_bytes <= 2 * 8 * sum(sizes)
    # One giant pack would keep one worker busy with what all could share.
    balanced = max(sizes) * engine.width("verify") <= 2 * sum(sizes)
    if cheaper and balanced:
        digest = fingerprint(scanned.blocks)
        return [InPlace(scanned.blocks, digest, rows, terms.ngram) for rows in candidates.rows]
    pairs = zip(scanned.ranges, candidates.by_block, strict=True)
    items = [(block, places) for row_range, places in pairs for block in row_range.blocks]
    done = engine.run("verify: gather", shuffle_sets, items, terms, plan)
    sets = exchange(engine, "verify", files(done, "sets"), packing.partitions, plan)
    return [*map(Shuffled, sets)]
