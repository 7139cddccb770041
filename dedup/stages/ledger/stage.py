"""Settles every row's fate: the removal table, the ledger, and the totals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sixnd.dedup.kernels.arrays import Array, from_bytes, from_numpy, record_batch, to_numpy
from sixnd.dedup.stages.ledger.schema import KEPT, LEDGER, NEAR, REFERENCE
from sixnd.dedup.stages.ledger.twins import Removals, ids_and_groups, tokens_in
from sixnd.dedup.stages.scan.blocks import NULL_SIZE, Layout, Scanned, Span
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.shuffle import Columns, joined, load, read_partition, save, shuffling, vectors
from sixnd.dedup.work.task import Facts, Stored, Task


@dataclass(frozen=True)
class Accounts:
    totals: Array  # rows, tokens and bytes, each by fate
    nulls: int
    ledgers: tuple[Stored, ...]  # for each span
    fates: tuple[Stored, ...]  # for each block, the file that has its rows' fates as a section
    with_survivors: frozenset[int]  # shards, by number


def removal_names(scanned: Scanned) -> list[str]:
    """A file for each span, and one even for an empty corpus, so that the table always opens."""
    digits = max(5, len(str(len(scanned.spans))))
    return [f"removed/part-{n:0{digits}d}.parquet" for n in range(max(len(scanned.spans), 1))]


def _strings(values: Sequence[str], chosen: Array) -> pa.Array:
    distinct, codes = np.unique(chosen, return_inverse=True)
    encoded = from_bytes([values[index].encode(errors="replace") for index in distinct.tolist()])
    return encoded.cast(pa.string()).take(from_numpy(codes))


def _write_table(task: Task, name: str, columns: Columns) -> None:
    with task.create("removed", name) as path, pa.OSFile(path, "wb") as sink:
        pq.write_table(pa.Table.from_batches([record_batch(columns)]), sink, compression="zstd")


def _removal_table(
    ledger: Columns, rows: Array, ids: pa.Array, twin_ids: pa.Array, layout: Layout
) -> Columns:
    def place(prefix: str, positions: Array, names: pa.Array) -> Columns:
        shards, numbers = layout.shard_and_row(positions)
        shard_names = _strings(layout.shard_names, shards)
        return {f"{prefix}shard": shard_names, f"{prefix}row": numbers, f"{prefix}id": names}

    return {
        **place("", ledger["position"][rows], ids.take(from_numpy(rows))),
        "reason": _strings(["exact", "near"], (ledger["fate"][rows] == NEAR).astype(int)),
        **place("kept_", ledger["twin"][rows], twin_ids.take(from_numpy(rows))),
        "jaccard": ledger["jaccard"][rows],
        "tokens": ledger["tokens"][rows],
    }


def _blank_ledger(positions: Array, tokens: Array, layout: Layout) -> Columns:
    return {
        "position": positions,
        "fate": np.where(positions < layout.reference_rows, REFERENCE, KEPT).astype(np.int8),
        "tokens": tokens,
        "twin": np.full(len(positions), -1),
        "jaccard": np.zeros(len(positions)),
    }


def _enter(removed: list[pa.RecordBatch], ledger: Columns, id_type: pa.DataType) -> list[pa.Array]:
    """Enter removals in the ledger, and return each row's twin's id and group."""
    places, taken = np.zeros(len(ledger["position"]), np.int64), 1
    for batch in removed:
        rows = to_numpy(batch.column("position")) - ledger["position"][0]
        for name in ("fate", "tokens", "twin", "jaccard"):
            ledger[name][rows] = to_numpy(batch.column(name))
        places[rows], taken = np.arange(taken, taken + len(rows)), taken + len(rows)
    return [
        pa.concat_arrays([pa.nulls(1, kind), *(b.column(name) for b in removed)]).take(
            from_numpy(places)
        )
        for name, kind in (("twin_id", id_type), ("twin_group", pa.large_string()))
    ]


def settle_span(
    task: Task,
    item: tuple[Span, Sequence[Stored], Stored, str | None],
    removals: Sequence[Stored],
    id_type: pa.DataType,
    layout: Layout,
) -> Facts:
    span, counts, absorbed, table_name = item
    indexes = span.indexes(task)
    ids, groups = ids_and_groups(indexes, id_type)
    ledger = _blank_ledger(span.positions, tokens_in(task, counts), layout)
    twin_ids, twin_groups = _enter(
        list(read_partition(task, removals, span.number)), ledger, id_type
    )
    fates, removed = ledger["fate"], ledger["twin"] >= 0
    if table_name:
        rows = np.flatnonzero(removed)
        _write_table(task, table_name, _removal_table(ledger, rows, ids, twin_ids, layout))
    ledger["absorbed"], ledger["absorbed_tokens"] = vectors(load(task, absorbed), "rows", "tokens")
    ledger["group"], ledger["twin_group"] = groups, twin_groups
    ledger["twin_is_reference"] = removed & (ledger["twin"] < layout.reference_rows)
    save(task, "ledger", {name: ledger[name] for name in LEDGER.names})
    with shuffling(task, "fates") as shuffle:
        for block, some in span.split(fates):
            shuffle.put(block.number, record_batch({"fate": some}))

    [sizes] = joined(indexes, "size")
    amounts = np.ones_like(sizes), ledger["tokens"], np.maximum(sizes, 0)
    return {
        "totals": [[int(a[fates == fate].sum()) for fate in range(REFERENCE)] for a in amounts],
        "nulls": int((sizes[fates == KEPT] == NULL_SIZE).sum()),
        "shards": sorted({b.shard_number for b, some in span.split(fates) if KEPT in some}),
    }


def settle_nothing(task: Task, name: str, id_type: pa.DataType, layout: Layout) -> None:
    none, ids = np.zeros(0, np.int64), pa.nulls(0, id_type)
    ledger = _blank_ledger(none, none, layout)
    _write_table(task, name, _removal_table(ledger, none, ids, ids, layout))


def settle(
    engine: Engine, scanned: Scanned, counts: Sequence[Stored], removals: Removals
) -> Accounts:
    names, spans = removal_names(scanned), scanned.spans
    if engine.work.out and not spans:
        engine.run("removals: table", settle_nothing, names, scanned.id_type, scanned.layout)
    items = [
        (
            span,
            [counts[block.number] for block in span.blocks],
            absorbed,
            name if engine.work.out else None,
        )
        for span, absorbed, name in zip(spans, removals.absorbed, names, strict=False)
    ]
    shared = removals.rows, scanned.id_type, scanned.layout
    done = engine.run("removals: settle", settle_span, items, *shared)
    return Accounts(
        totals=sum((np.array(d.facts["totals"]) for d in done), np.zeros((3, REFERENCE), np.int64)),
        nulls=sum(each.facts["nulls"] for each in done),
        ledgers=files(done, "ledger"),
        fates=tuple(done[span.number].files["fates"] for span in spans for _ in span.blocks),
        with_survivors=frozenset(shard for each in done for shard in each.facts["shards"]),
    )
