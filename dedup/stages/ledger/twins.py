"""Gives every removed row its surviving twin, by two joins on position.

A copy of a near duplicate is removed in favour of that duplicate's twin, so the first join takes
each copy to its original, and the second takes each removal to its twin for a name.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sixnd.dedup.kernels.arrays import Array, from_numpy
from sixnd.dedup.stages.exact.copies import Copies
from sixnd.dedup.stages.ledger.schema import EXACT, NEAR
from sixnd.dedup.stages.scan.blocks import Layout, Scanned, Span
from sixnd.dedup.stages.scan.labels import as_ids
from sixnd.dedup.stages.verify.stage import Twins
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import (
    Columns,
    Shuffle,
    in_bulk,
    joined,
    load,
    read_partition,
    save,
    shuffling,
    vectors,
)
from sixnd.dedup.work.task import Facts, Stored, Task


@dataclass(frozen=True)
class Removals:
    rows: tuple[Stored, ...]  # by span: position, fate, twin, jaccard, tokens, twin_id, twin_group
    absorbed: tuple[Stored, ...]  # for each span, the `rows` and `tokens` that each row absorbed
    swept: tuple[tuple[int, int], ...]  # near duplicates and their tokens at each swept threshold


def ids_and_groups(indexes: Sequence[pa.RecordBatch], id_type: pa.DataType) -> list[pa.Array]:
    """Each row's id and --group-by value; nulls where a block has none."""

    def column(index: pa.RecordBatch, name: str, kind: pa.DataType) -> pa.Array:
        present = name in index.schema.names
        return as_ids(index.column(name), kind) if present else pa.nulls(len(index), kind)

    kinds = {"id": id_type, "group": pa.large_string()}
    return [pa.concat_arrays([column(i, *named) for i in indexes]) for named in kinds.items()]


def tokens_in(task: Task, counts: Sequence[Stored]) -> Array:
    return joined([load(task, file) for file in counts], "tokens")[0]


def _deal_removals(
    shuffle: Shuffle, layout: Layout, fate: int, positions: Array, twins: Array, rest: Columns
) -> None:
    fates = np.full(len(positions), fate, np.int8)
    shuffle.scatter(
        layout.span_of(twins), {"position": positions, "fate": fates, "twin": twins, **rest}
    )


def trace_span(
    task: Task,
    item: tuple[int, Sequence[Stored]],
    originals: Sequence[Stored],
    near: Sequence[Stored],
    sweep: Sequence[Sequence[Stored]],
    layout: Layout,
    plan: Plan,
) -> Facts:
    """Deal out the removals of this span's near duplicates, and of the copies of its rows."""
    span, counts = item
    start = layout.span_starts[span]
    tokens = tokens_in(task, counts)
    twins, scores = np.arange(start, start + len(tokens)), np.ones(len(tokens))
    with shuffling(task, "removals", plan.block_bytes // 2) as shuffle:
        for batch in in_bulk(read_partition(task, near, span), plan.batch_bytes):
            positions, twin, jaccard = vectors(batch, "position", "twin", "jaccard")
            rows = positions - start
            twins[rows], scores[rows] = twin, jaccard
            rest: Columns = {"jaccard": jaccard, "tokens": tokens[rows]}
            _deal_removals(shuffle, layout, NEAR, positions, twin, rest)
        for batch in in_bulk(read_partition(task, originals, span), plan.batch_bytes):
            positions, original = vectors(batch, "position", "original")
            rows = original - start
            rest = {"jaccard": scores[rows], "tokens": tokens[rows]}
            _deal_removals(shuffle, layout, EXACT, positions, twins[rows], rest)

    swept = []
    for removed in sweep:
        lost = [
            tokens[vectors(b, "position")[0] - start] for b in read_partition(task, removed, span)
        ]
        swept.append([sum(map(len, lost)), sum(int(each.sum()) for each in lost)])
    return {"swept": swept}


def name_twins(
    task: Task,
    span: Span,
    removals: Sequence[Stored],
    id_type: pa.DataType,
    layout: Layout,
    plan: Plan,
) -> None:
    """Add the ids and groups of the twins that lie in this span, and count what they absorbed."""
    ids, groups = ids_and_groups(span.indexes(task), id_type)
    absorbed, absorbed_tokens = np.zeros((2, len(ids)), np.int64)
    with shuffling(task, "named", plan.block_bytes // 2) as shuffle:
        for batch in in_bulk(read_partition(task, removals, span.number), plan.batch_bytes):
            positions, twins, tokens = vectors(batch, "position", "twin", "tokens")
            rows = twins - span.start
            np.add.at(absorbed, rows, 1)
            np.add.at(absorbed_tokens, rows, tokens)
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            columns["twin_id"] = ids.take(from_numpy(rows))
            columns["twin_group"] = groups.take(from_numpy(rows))
            shuffle.scatter(layout.span_of(positions), columns)
    save(task, "absorbed", {"rows": absorbed, "tokens": absorbed_tokens})


def list_removals(
    engine: Engine,
    scanned: Scanned,
    copies: Copies,
    counts: Sequence[Stored],
    near: Twins,
    sweep: Sequence[Twins],
    plan: Plan,
) -> Removals:
    layout, spans = scanned.layout, scanned.spans
    items = [(span.number, [counts[block.number] for block in span.blocks]) for span in spans]
    shared = copies.originals, near.files, [twins.files for twins in sweep], layout, plan
    traced = engine.run("removals: trace", trace_span, items, *shared)
    removals = files(traced, "removals")
    named = engine.run("removals: name", name_twins, spans, removals, scanned.id_type, layout, plan)
    swept = np.array([done.facts["swept"] for done in traced], np.int64)
    swept = swept.reshape(len(traced), len(sweep), 2).sum(axis=0)
    return Removals(
        rows=files(named, "named"),
        absorbed=files(named, "absorbed"),
        swept=tuple((int(documents), int(tokens)) for documents, tokens in swept),
    )
