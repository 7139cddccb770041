"""Writes each shard's survivors."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pyarrow as pa

from sixnd.dedup import corpus
from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.stages.ledger.schema import KEPT
from sixnd.dedup.stages.scan.blocks import Block, Scanned
from sixnd.dedup.stages.scan.rows import reading, runs, warm_rows
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.outsized import in_turn
from sixnd.dedup.work.plan import TASKS_PER_WORKER, Plan
from sixnd.dedup.work.shuffle import read_partition, vectors
from sixnd.dedup.work.task import Stored, Task

# A shard is written by several tasks only if it would otherwise keep one worker busy for long.
_MOST_BLOCKS = 32

# Consecutive blocks of a shard, the file of each one's fates, and whether they are all of it.
Part = tuple[corpus.Shard, Sequence[Block], dict[int, Stored], bool]


def data_name(shard: corpus.Shard) -> str:
    return f"data/{shard.name}"


def write_part(task: Task, part: Part, plan: Plan) -> None:
    shard, blocks, fates, whole = part

    def survivors() -> Iterator[tuple[pa.RecordBatch, Array]]:
        for run in runs(blocks):
            with reading(task, run[0].spill, plan, whole=True) as reader:
                for block in run:
                    [settled] = read_partition(task, [fates[block.number]], block.number)
                    kept = vectors(settled, "fate")[0] == KEPT
                    for batch in reader.batches(block.spill):
                        yield batch, kept[: len(batch)]
                        kept = kept[len(batch) :]
                    # The output then takes the block's place, on the disk and in the page cache.
                    task.spend(*block.spill.expendable)

    longest = max((block.spill.longest_bytes for block in blocks), default=0)
    with in_turn(longest, plan), task.create("data", data_name(shard) if whole else None) as path:
        corpus.write(shard, survivors(), path, row_group_bytes=plan.block_bytes)


def join_parts(task: Task, item: tuple[corpus.Shard, Sequence[Stored]]) -> None:
    shard, parts = item

    def paths() -> Iterator[str]:
        for part in parts:
            task.check()
            with task.work.scratch.fetched(part.name) as path:
                yield path

    with task.create("data", data_name(shard)) as path:
        corpus.join(shard, paths(), path)


def _parts(scanned: Scanned, fates: Sequence[Stored], workers: int) -> Iterator[Part]:
    most = min(max(len(scanned.blocks) // (TASKS_PER_WORKER * workers), 1), _MOST_BLOCKS)
    by_shard = {n: list(some) for n, some in groupby(scanned.blocks, lambda b: b.shard_number)}
    for number in range(scanned.reference_shards, len(scanned.shards)):
        parts: list[list[Block]] = [[]]
        for run in runs(by_shard.get(number, [])):
            if parts[-1] and len(parts[-1]) + len(run) > most:
                parts.append([])
            parts[-1] += run
        for part in parts:
            their_fates = {block.number: fates[block.number] for block in part}
            yield scanned.shards[number], part, their_fates, len(parts) == 1


def write_survivors(engine: Engine, scanned: Scanned, fates: Sequence[Stored], plan: Plan) -> None:
    parts = list(_parts(scanned, fates, engine.workers.count))

    def warm(part: Part) -> None:
        for block in part[1][:1]:
            warm_rows(engine.work, block.spill)

    results = engine.run_warming("write", warm, write_part, parts, plan)
    split: dict[corpus.Shard, list[Stored]] = {}
    for (shard, _, _, whole), done in zip(parts, results, strict=True):
        if not whole:
            split.setdefault(shard, []).append(done.files["data"])
    if split:
        engine.run("write: join", join_parts, list(split.items()))
