"""The order in which the rule goes through the rows: a sample sort, for --keep other than first.

A rank is a number that is smaller for a better row. Ranks are distinct but not consecutive.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sixnd.dedup.kernels.arrays import Array, from_numpy, record_batch, to_numpy
from sixnd.dedup.stages.scan.blocks import Block, Layout, Scanned
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import load, read_partition, save, shuffling, vectors, whole_partition
from sixnd.dedup.work.task import Stored, Task

# The files that hold the input rows' ranks; none where a row's rank is its position.
Ranks = tuple[Stored, ...]

_KEYS = ("missing", "number", "rest", "label")
_ROW_BYTES = 128
_SAMPLES_PER_PARTITION = 64
_PARTITION_SHIFT = 44  # above any position, so that references keep theirs and rank first


def _keys(task: Task, block: Block) -> pa.RecordBatch:
    index = load(task, block.spill.index)
    return record_batch(
        {name: index.column(name) for name in _KEYS} | {"position": block.positions}
    )


def _order(keys: pa.RecordBatch, direction: str) -> Array:
    values = [(name, direction) for name in _KEYS[1:]]
    sort_keys = [("missing", "ascending"), *values, ("position", "ascending")]
    return to_numpy(pc.sort_indices(keys, sort_keys)).astype(np.int64)


def choose_dividers(task: Task, blocks: Sequence[Block], direction: str, partitions: int) -> None:
    """Pick rows that cut the ranking into partitions of about equal size."""
    rows = sum(block.spill.count for block in blocks)
    share = min(1, partitions * _SAMPLES_PER_PARTITION / rows)
    chance = np.random.default_rng(0)
    sample = pa.concat_batches(
        [_keys(task, b).filter(from_numpy(chance.random(b.spill.count) < share)) for b in blocks]
    )
    step = max(len(sample) // partitions, 1)
    chosen = sample.take(from_numpy(_order(sample, direction)[step::step][: partitions - 1]))
    save(task, "dividers", dict(zip(chosen.schema.names, chosen.columns, strict=True)))


def deal_keys(task: Task, block: Block, direction: str, dividers: Stored) -> None:
    keys = _keys(task, block)
    cuts = load(task, dividers).replace_schema_metadata()
    order = _order(pa.concat_batches([keys, cuts]), direction)
    is_row = order < len(keys)
    with shuffling(task, "keys") as shuffle:
        shuffle.put_sorted(np.cumsum(~is_row)[is_row], keys.take(from_numpy(order[is_row])))


def rank_partition(
    task: Task, partition: int, direction: str, keys: Sequence[Stored], layout: Layout
) -> None:
    with shuffling(task, "ranks") as shuffle:
        if rows := whole_partition(task, keys, partition):
            positions = to_numpy(rows.column("position"))[_order(rows, direction)]
            ranks = np.arange(len(rows)) + (partition + 1 << _PARTITION_SHIFT)
            shuffle.scatter(layout.block_of(positions), {"position": positions, "rank": ranks})


def rank_rows(engine: Engine, scanned: Scanned, keep: str, plan: Plan) -> Ranks:
    blocks = [block for block in scanned.blocks if not block.spill.source.reference]
    if keep == "first" or not blocks:
        return ()
    direction = "ascending" if keep.startswith("min:") else "descending"
    index_bytes = sum(block.spill.index.size for block in blocks)
    partitions = plan.partitions(max(scanned.layout.rows * _ROW_BYTES, index_bytes))
    [sampled] = engine.run("rank: sample", choose_dividers, [blocks], direction, partitions)
    dealt = engine.run("rank: deal", deal_keys, blocks, direction, sampled.files["dividers"])
    shared = direction, files(dealt, "keys"), scanned.layout
    return files(engine.run("rank: sort", rank_partition, range(partitions), *shared), "ranks")


def ranks_of(task: Task, ranks: Ranks, block: Block) -> Array:
    """The rank of each of the block's rows."""
    result = block.positions
    for batch in read_partition(task, ranks, block.number):
        positions, values = vectors(batch, "position", "rank")
        result[positions - block.start] = values
    return result
