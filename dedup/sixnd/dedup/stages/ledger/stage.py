"""Settles every row's status: the ledger, the removal table, and the totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from sixnd.dedup.engine.exchange import Partition
from sixnd.dedup.engine.kernels.arrays import Array, distinct, from_numpy, record_batch, to_numpy
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import Vectors, joined, load, save, shuffling, vectors
from sixnd.dedup.engine.task import Facts, Stored, Task
from sixnd.dedup.output.names import REMOVED
from sixnd.dedup.results.reasons import CUT, REASONS, Tally
from sixnd.dedup.results.sources import SKETCH_BITS, SKETCH_DIGESTS, sketch_of
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.dropped import Dropped, within
from sixnd.dedup.stages.ledger.schema import KEPT, LEDGER, REFERENCE, STATUSES, status_of
from sixnd.dedup.stages.ledger.table import part_name, removal_table, write_table
from sixnd.dedup.stages.ledger.twins import Removals, ids_and_groups, tokens_in
from sixnd.dedup.stages.scan.blocks import NULL_SIZE, Numbering, RowRange, Scanned


@dataclass(frozen=True)
class Ledger:
    rows: Tally
    tokens: Tally
    bytes: Tally
    nulls: int
    files: tuple[Stored, ...]  # for each range
    statuses: tuple[Stored, ...]  # for each block, the file that has its `status` as a partition
    with_survivors: frozenset[int]  # shards, by number
    absorbed: Counter[int]  # the rows removed in favour of each reference or held-out shard's
    sources: dict[str, tuple[Tally, ...]]  # the rows, tokens and bytes of each
    sketch: str


@dataclass(frozen=True)
class Entries:
    """All that goes into the ledger of one range."""

    row_range: RowRange
    counts: Sequence[Stored]
    removals: Partition
    absorbed: Stored
    dropped: Sequence[Dropped]
    trimmed: Sequence[Stored | None]
    table_name: str | None


def _blank(positions: Array, tokens: Array, id_type: pa.DataType, numbering: Numbering) -> Vectors:
    return {
        "position": positions,
        "status": np.where(positions < numbering.reference_rows, REFERENCE, KEPT).astype(np.int8),
        "tokens": tokens,
        "score": np.zeros(len(positions)),
        **{name: np.full(len(positions), -1) for name in ("twin", "source", "item")},
        **{name: pa.nulls(len(positions), id_type) for name in ("id", "twin_id")},
    }


def _enter_twins(removed: list[pa.RecordBatch], ledger: Vectors) -> None:
    places, taken = np.zeros(len(ledger["position"]), np.int64), 1
    for batch in removed:
        rows = to_numpy(batch.column("position")) - ledger["position"][0]
        for name in ("status", "tokens", "twin", "score"):
            ledger[name][rows] = to_numpy(batch.column(name))
        places[rows], taken = np.arange(taken, taken + len(rows)), taken + len(rows)
    for name in ("id", "group"):
        columns = [batch.column(f"twin_{name}") for batch in removed]
        own: pa.Array = ledger[name]
        values = pa.concat_arrays([pa.nulls(1, own.type), *columns])
        ledger[f"twin_{name}"] = values.take(from_numpy(places))


def _enter_dropped(task: Task, entries: Entries, ledger: Vectors) -> list[str]:
    """Return the names that the `source` column stands for."""
    names: list[str] = []
    for dropped in entries.dropped:
        for rows, sources, items in dropped.read(task, entries.row_range):
            ledger["status"][rows], ledger["item"][rows] = status_of(dropped.reason), items
            ledger["source"][rows] = np.where(sources < 0, -1, sources + len(names))
        names += dropped.sources
    return names


def _enter_trimmed(task: Task, entries: Entries, ledger: Vectors) -> None:
    row_range = entries.row_range
    ledger["cut_tokens"], ledger["cut_bytes"] = np.zeros((2, len(ledger["position"])), np.int64)
    for block, file in zip(row_range.blocks, entries.trimmed, strict=True):
        if file:
            rows, tokens, sizes = vectors(load(task, file), "row", "tokens", "bytes")
            rows = rows + (block.start - row_range.start)
            ledger["cut_tokens"][rows], ledger["cut_bytes"][rows] = tokens, sizes


def _totals(
    ledger: Vectors, indexes: Sequence[pa.RecordBatch], numbering: Numbering, starts: Sequence[int]
) -> Facts:
    """The totals are of each stretch of rows that it has some of. Stretches have these `starts`."""
    statuses, (sizes, digests) = ledger["status"], joined(indexes, "size", "high")
    digests = digests[(statuses == KEPT) & (sizes != NULL_SIZE)] >> np.uint64(64 - SKETCH_BITS)
    nulls = int((sizes[statuses == KEPT] == NULL_SIZE).sum())
    if all("counted_size" in index.schema.names for index in indexes):
        [sizes] = joined(indexes, "counted_size")
    amounts = np.ones_like(sizes), ledger["tokens"], np.maximum(sizes, 0)
    shards, _ = numbering.shard_and_row(ledger["position"])
    absorbed = np.bincount(shards - shards[0], ledger["absorbed"] * (statuses == REFERENCE))
    stretches = np.searchsorted(starts, ledger["position"], "right") - 1
    first, stretches = int(stretches[0]), stretches - stretches[0]
    totals = np.zeros((3, (stretches[-1] + 1) * STATUSES), np.int64)
    trimmed = 0, ledger["cut_tokens"], ledger["cut_bytes"]
    for total, amount, cut in zip(totals, amounts, trimmed, strict=True):
        np.add.at(total, stretches * STATUSES + statuses, amount.astype(np.int64) - cut)
        np.add.at(total, stretches * STATUSES + status_of(CUT), cut)
    return {
        "totals": [*enumerate(totals.reshape(3, -1, STATUSES).swapaxes(0, 1).tolist(), first)],
        "digests": distinct(digests)[:SKETCH_DIGESTS].tolist(),
        "nulls": nulls,
        "shards": distinct(shards[statuses <= REFERENCE]).tolist(),
        "absorbed": [[int(shards[0] + n), int(absorbed[n])] for n in np.flatnonzero(absorbed)],
    }


def settle_range(
    task: Task, entries: Entries, id_type: pa.DataType, numbering: Numbering, starts: Sequence[int]
) -> Facts:
    row_range = entries.row_range
    indexes = row_range.indexes(task)
    ledger = _blank(row_range.positions, tokens_in(task, entries.counts), id_type, numbering)
    ledger["id"], ledger["group"] = ids_and_groups(indexes, id_type)
    _enter_twins(list(entries.removals.read(task)), ledger)
    sources = _enter_dropped(task, entries, ledger)
    _enter_trimmed(task, entries, ledger)
    absorbed = load(task, entries.absorbed)
    ledger["absorbed"], ledger["absorbed_tokens"] = vectors(absorbed, "rows", "tokens")
    ledger["twin_is_reference"] = numbering.is_reference(ledger["twin"])

    if entries.table_name:
        write_table(task, entries.table_name, removal_table(ledger, sources, numbering))
    save(task, "ledger", {name: ledger[name] for name in LEDGER.names})
    with shuffling(task, "statuses") as shuffle:
        for block, some in row_range.split(ledger["status"]):
            shuffle.put(block.number, record_batch({"status": some}))
    return _totals(ledger, indexes, numbering, starts)


def settle_nothing(task: Task, name: str, id_type: pa.DataType, numbering: Numbering) -> None:
    """Even an empty corpus gets a removal table that opens."""
    none = np.zeros(0, np.int64)
    write_table(task, name, removal_table(_blank(none, none, id_type, numbering), (), numbering))


def _tally(amounts: Sequence[int]) -> Tally:
    removed = {reason.name: amounts[status_of(reason)] for reason in REASONS}
    return Tally(input=amounts[KEPT] + sum(removed.values()), kept=amounts[KEPT], **removed)


def settle(
    context: Context,
    scanned: Scanned,
    counts: Sequence[Stored],
    removals: Removals,
    dropped: Sequence[Dropped],
    trimmed: Sequence[Stored | None],
) -> Ledger:
    """`trimmed` has for each block the `tokens` and `bytes` cut from each `row` that is kept."""
    engine = context.engine
    ranges, shared = scanned.ranges, (scanned.id_type, scanned.numbering)
    if engine.work.out and not ranges:
        engine.run("removals: table", settle_nothing, [part_name(REMOVED, 0, 1)], *shared)
    items = [
        Entries(
            each,
            each.pick(counts),
            removals.rows[each.number],
            removals.absorbed[each.number],
            within(dropped, each),
            each.pick(trimmed),
            part_name(REMOVED, each.number, len(ranges)) if engine.work.out else None,
        )
        for each in ranges
    ]
    own = [*zip(scanned.numbering.shard_starts, scanned.shards, strict=True)]
    own = own[scanned.reference_shards :]
    stretches = [next(some) for _, some in groupby(own, lambda each: each[1].source)]
    starts = [0, *(start for start, _ in stretches[1:])]  # references count for nothing
    done = engine.run("removals: settle", settle_range, items, *shared, starts)
    totals = {shard.source: np.zeros((3, STATUSES), np.int64) for _, shard in stretches}
    for stretch, some in (pair for each in done for pair in each.facts["totals"]):
        totals[stretches[stretch][1].source] += some
    # To the stages, the rows that a column holds out are kept rows with a null text.
    held = sum(shard.rows_held_out for _, shard in own)
    for _, shard in own:
        totals[shard.source][0, KEPT] -= shard.rows_held_out
    rows, tokens, sizes = map(_tally, np.sum([*totals.values()], axis=0).tolist())
    absorbed: Counter[int] = Counter()
    for each in done:
        absorbed.update(dict(each.facts["absorbed"]))
    return Ledger(
        rows=rows,
        tokens=tokens,
        bytes=sizes,
        nulls=sum(each.facts["nulls"] for each in done) - held,
        files=files(done, "ledger"),
        statuses=tuple(done[r.number].files["statuses"] for r in ranges for _ in r.blocks),
        with_survivors=frozenset(shard for each in done for shard in each.facts["shards"]),
        absorbed=absorbed,
        sources={name: (*map(_tally, some.tolist()),) for name, some in totals.items()},
        sketch=sketch_of(digest for each in done for digest in each.facts["digests"]),
    )
