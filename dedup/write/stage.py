"""Writes each shard's survivors, its part of the removal table, and the ledger of its rows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dedup import corpus
from dedup.arrays import Array, from_bytes, from_numpy, record_batch, to_numpy
from dedup.findings.ledger import KEPT, LEDGER, NEAR, REFERENCE
from dedup.scan.blocks import NULL_SIZE, Block, Layout, Scanned
from dedup.work.engine import Engine
from dedup.work.plan import Plan
from dedup.work.sections import dealing, load, section, vectors, whole_section
from dedup.work.task import Done, Facts, Stored, Task
from dedup.write.removals import Removals, index_column

# A shard is written by several tasks only if it would otherwise keep one worker busy for long.
_TASKS_PER_WORKER = 4
_MOST_BLOCKS = 32


@dataclass(frozen=True)
class Part:
    """Consecutive blocks of one shard."""

    shard: corpus.Shard
    blocks: tuple[Block, ...]
    reference: bool
    alone: bool  # it is the whole shard, so it needs no joining
    removed_name: str


@dataclass(frozen=True)
class Written:
    totals: Array  # rows, tokens and bytes, each by fate
    nulls: int
    ledgers: tuple[Stored, ...]  # for each block, the file that has its ledger as a section
    with_survivors: tuple[corpus.Shard, ...]


def data_name(shard: corpus.Shard) -> str:
    return f"data/{shard.name}"


def plan_parts(scanned: Scanned, workers: int) -> list[Part]:
    most = min(max(len(scanned.blocks) // (_TASKS_PER_WORKER * workers), 1), _MOST_BLOCKS)
    by_shard = {n: tuple(b) for n, b in groupby(scanned.blocks, lambda block: block.shard_number)}
    parts, written = [], 0
    digits = max(5, len(str(len(scanned.blocks) + len(scanned.shards))))
    for number, shard in enumerate(scanned.shards):
        blocks, reference = by_shard.get(number, ()), number < scanned.reference_shards
        for start in range(0, max(len(blocks), 1), most):
            name = f"removed/part-{written:0{digits}d}.parquet"
            parts.append(
                Part(shard, blocks[start : start + most], reference, len(blocks) <= most, name)
            )
            written += not reference
    return parts


def _strings(values: Sequence[str], chosen: Array) -> pa.Array:
    distinct, codes = np.unique(chosen, return_inverse=True)
    encoded = from_bytes([values[index].encode(errors="replace") for index in distinct.tolist()])
    return encoded.cast(pa.string()).take(from_numpy(codes))


def removal_schema(id_type: pa.DataType) -> pa.Schema:
    place = [("shard", pa.string()), ("row", pa.int64()), ("id", id_type)]
    twin = [(f"kept_{name}", kind) for name, kind in place]
    rest = [("jaccard", pa.float64()), ("tokens", pa.int64())]
    return pa.schema([*place, ("reason", pa.string()), *twin, *rest])


def _removal_table(
    removed: pa.RecordBatch, block: Block, ids: pa.Array, layout: Layout
) -> pa.RecordBatch:
    positions, twins, fates = vectors(removed, "position", "twin", "fate")

    def place(positions: Array) -> list[pa.Array]:
        shards, rows = layout.shard_and_row(positions)
        return [_strings(layout.shard_names, shards), from_numpy(rows)]

    reasons = _strings(["exact", "near"], (fates == NEAR).astype(int))
    columns = [*place(positions), ids.take(from_numpy(positions - block.start)), reasons]
    columns += [*place(twins), *removed.select(["twin_id", "jaccard", "tokens"]).columns]
    return pa.RecordBatch.from_arrays(columns, schema=removal_schema(ids.type))


def _ledger(
    task: Task,
    block: Block,
    index: pa.RecordBatch,
    removed: pa.RecordBatch | None,
    files: tuple[Stored, Stored],
    layout: Layout,
) -> pa.RecordBatch:
    counts, absorbed = files
    count = block.spill.count
    columns = {name: np.zeros(count, np.int64) for name in ("absorbed", "absorbed_tokens")}
    for batch in section(task, [absorbed], block.number):
        rows = to_numpy(batch.column("position")) - block.start
        columns["absorbed"][rows], columns["absorbed_tokens"][rows] = vectors(
            batch, "rows", "tokens"
        )
    columns |= {
        "position": block.positions,
        "fate": np.full(count, REFERENCE if block.spill.reference else KEPT, np.int8),
        "tokens": vectors(load(task, counts), "tokens")[0].copy(),
        "twin": np.full(count, -1),
        "jaccard": np.zeros(count),
    }
    twin_groups = pa.nulls(1, pa.large_string())
    places = np.zeros(count, np.int64)
    if removed:
        rows = to_numpy(removed.column("position")) - block.start
        for name in ("fate", "tokens", "twin", "jaccard"):
            columns[name][rows] = to_numpy(removed.column(name))
        twin_groups = pa.concat_arrays([twin_groups, removed.column("twin_group")])
        places[rows] = np.arange(1, len(rows) + 1)
    labels = {
        "group": index_column(index, "group", pa.large_string()),
        "twin_group": twin_groups.take(from_numpy(places)),
        "twin_is_reference": (columns["twin"] >= 0) & (columns["twin"] < layout.reference_rows),
    }
    return record_batch(columns | labels).select(LEDGER.names)


def write_part(
    task: Task,
    item: tuple[Part, Sequence[tuple[Stored, Stored]]],
    removals: Sequence[Stored],
    id_type: pa.DataType,
    writing: bool,
    layout: Layout,
    plan: Plan,
) -> Facts:
    part, block_files = item
    writing = writing and not part.reference
    totals, nulls, masks = np.zeros((3, REFERENCE + 1), np.int64), 0, []
    with ExitStack() as stack:
        ledgers = stack.enter_context(dealing(task, "ledger"))
        if writing:
            path = stack.enter_context(task.create("removed", part.removed_name))
            sink = stack.enter_context(pa.OSFile(path, "wb"))
            table = stack.enter_context(
                pq.ParquetWriter(sink, removal_schema(id_type), compression="zstd")
            )
        for block, files in zip(part.blocks, block_files, strict=True):
            index = load(task, block.spill.index)
            if removed := whole_section(task, removals, block.number):
                removed = removed.take(from_numpy(np.argsort(to_numpy(removed.column("position")))))
                if writing:
                    ids = index_column(index, "id", id_type)
                    table.write_batch(_removal_table(removed, block, ids, layout))
            ledger = _ledger(task, block, index, removed, files, layout)
            ledgers.put(block.number, ledger)
            (fates, tokens), [sizes] = vectors(ledger, "fate", "tokens"), vectors(index, "size")
            amounts = np.ones_like(tokens), tokens, np.maximum(sizes, 0)
            for total, values in zip(totals, amounts, strict=True):
                np.add.at(total, fates, values)
            nulls += 0 if part.reference else int((sizes == NULL_SIZE).sum())
            masks.append(fates == KEPT)

    def survivors() -> Iterator[tuple[pa.RecordBatch, Array]]:
        for block, mask in zip(part.blocks, masks, strict=True):
            start = 0
            for batch in block.spill.batches(task):
                yield batch, mask[start : start + len(batch)]
                start += len(batch)

    if writing:
        with task.create("data", data_name(part.shard) if part.alone else None) as path:
            corpus.write(part.shard, survivors(), path, row_group_bytes=plan.block_bytes)
    return {"totals": totals.tolist(), "nulls": nulls}


def join_parts(task: Task, item: tuple[corpus.Shard, Sequence[Stored]]) -> None:
    shard, parts = item

    def paths() -> Iterator[str]:
        for part in parts:
            task.check()
            with task.work.scratch.fetched(part.name) as path:
                yield path

    with task.create("data", data_name(shard)) as path:
        corpus.join(shard, paths(), path)


def write_survivors(
    engine: Engine,
    scanned: Scanned,
    parts: Sequence[Part],
    counts: Sequence[Stored],
    removals: Removals,
    plan: Plan,
) -> Written:
    writing = engine.work.out is not None
    items = [
        (part, [(counts[b.number], removals.absorbed[b.number]) for b in part.blocks])
        for part in parts
    ]
    shared = removals.rows, scanned.id_type, writing, scanned.layout, plan
    results = engine.run("write" if writing else "total", write_part, items, *shared)
    done = list(zip(parts, results, strict=True))

    split: dict[corpus.Shard, list[Done]] = {}
    for part, result in done:
        if writing and not part.alone and not part.reference:
            split.setdefault(part.shard, []).append(result)
    if split:
        joins = [(shard, [r.files["data"] for r in some]) for shard, some in split.items()]
        engine.run("write: join", join_parts, joins)
    return Written(
        totals=np.sum([result.facts["totals"] for result in results], axis=0),
        nulls=sum(result.facts["nulls"] for result in results),
        ledgers=tuple(result.files["ledger"] for part, result in done for _ in part.blocks),
        with_survivors=tuple({p.shard: None for p, r in done if r.facts["totals"][0][KEPT]}),
    )
