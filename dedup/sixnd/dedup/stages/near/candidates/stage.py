"""From band keys to packs of candidates that can be verified apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.kernels.arrays import from_numpy, record_batch, spread
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import shuffling, vectors
from sixnd.dedup.engine.task import Done, Facts, Stored, Task
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.exact.ranks import Ranks, ranks_of
from sixnd.dedup.stages.near.candidates.buckets import fill_buckets, narrow_keys
from sixnd.dedup.stages.near.candidates.components import Packing, Places, pack
from sixnd.dedup.stages.near.candidates.giants import split_giants, worth_splitting
from sixnd.dedup.stages.near.candidates.memberships import Memberships
from sixnd.dedup.stages.near.candidates.prefixes import prefix_keys
from sixnd.dedup.stages.near.candidates.terms import Terms
from sixnd.dedup.stages.near.sketch import KEY_BYTES, Sketches
from sixnd.dedup.stages.scan.blocks import Numbering, Scanned
from sixnd.dedup.text.banding import Banding


@dataclass(frozen=True)
class Candidates:
    packing: Packing
    rows: Sequence[Partition]  # by pack, in corpus order: `position`, `rank` and `memberships`
    # By pack: `key`, `kind`, `range`, and `candidate`, which counts the pack's rows of that range.
    memberships: Sequence[Partition]
    by_block: Sequence[Stored]  # for each range: `position` and `pack`
    visits: int  # pairs of a pack and a block that has some of its candidates
    all_counted: bool  # no row was left out of a bucket that shows which are spared


def route_range(
    task: Task, item: tuple[Memberships, Places, Ranks], numbering: Numbering, plan: Plan
) -> Facts:
    """Send a range's candidates and their memberships to their packs."""
    memberships, places, ranks = item
    row_range = memberships.row_range
    rows, packs, held = places.read(task)
    positions = rows + np.int64(row_range.start)
    blocks = numbering.block_of(positions)
    with (
        shuffling(task, "by_block") as to_blocks,
        shuffling(task, "rows") as to_rows,
        shuffling(task, "memberships", plan.block_bytes) as to_memberships,
    ):
        if not len(rows):
            return {"visits": 0}
        to_blocks.put_sorted(blocks, record_batch({"position": positions, "pack": packs}))
        pairs = zip(ranks, row_range.blocks, strict=True)
        rank = np.concatenate([ranks_of(task, *pair) for pair in pairs])
        to_rows.scatter(packs, {"position": positions, "rank": rank[rows], "memberships": held})
        homes, numbers = np.full((2, len(rank)), -1, np.int32)
        order = np.argsort(packs, kind="stable")
        homes[rows], numbers[rows[order]] = packs, spread(0, np.unique_counts(packs).counts)
        narrow = np.min_scalar_type(len(numbering.range_starts))
        for batch in memberships.read(task, plan.batch_bytes):
            positions, keys, kinds = vectors(batch, "position", "key", "kind")
            chosen = np.flatnonzero(homes[positions - row_range.start] >= 0)
            rows = positions[chosen] - row_range.start
            columns = {"candidate": numbers[rows], "key": keys[chosen], "kind": kinds[chosen]}
            columns["range"] = np.full(len(rows), row_range.number, narrow)
            to_memberships.scatter(homes[rows], columns)
    return {"visits": len(from_numpy(blocks << 32 | packs).unique())}


def find_candidates(
    context: Context,
    scanned: Scanned,
    sketches: Sketches,
    banding: Banding,
    ranks: Ranks,
    terms: Terms,
) -> Candidates:
    engine, plan = context.engine, context.plan
    numbering, ranges, counts = scanned.numbering, scanned.ranges, sketches.counts

    def buckets(keys: Sequence[Partition], count: int) -> list[Done]:
        shared = count // len(keys), terms, numbering, plan
        return engine.run("candidates: buckets", fill_buckets, keys, *shared)

    def by_range(done: Sequence[Done], label: str = "memberships") -> list[Partition]:
        return exchange(engine, "candidates", files(done, label), len(ranges), plan)

    done = buckets(sketches.keys[banding], numbering.rows * banding.bands)
    if count := sum(each.facts["narrow"] for each in done):
        members, partitions = by_range(done, "narrow"), plan.partitions(count * KEY_BYTES)
        crowds = [(each.start, each.pick(counts), members[each.number]) for each in ranges]
        keys = files(
            engine.run("candidates: narrow", narrow_keys, crowds, partitions, plan), "keys"
        )
        done += buckets(exchange(engine, "candidates", keys, partitions, plan), count)
    bands = by_range(done)
    memberships = list(map(Memberships, ranges, bands))
    if terms.by_rule and any(each.facts["large"] for each in done):
        prefixes = buckets(*prefix_keys(context, scanned, memberships, counts, terms))
        memberships = list(map(Memberships, ranges, bands, by_range(prefixes)))
        done += prefixes
    most, large = (sum(each.facts[name] for each in done) for name in ("memberships", "large"))
    packing = pack(context, memberships, counts, most, large)
    giants = [each for each in packing.packs if worth_splitting(each, plan)]
    if giants and terms.by_rule:
        memberships = split_giants(context, scanned, memberships, packing, giants, terms)
        packing = pack(context, memberships, counts, most, large)

    their_ranks = [row_range.pick(ranks) for row_range in ranges]
    items = list(zip(memberships, packing.places, their_ranks, strict=True))
    routed = engine.run("candidates: route", route_range, items, numbering, plan)
    rows, held = (
        exchange(engine, "candidates", files(routed, label), packing.partitions, plan)
        for label in ("rows", "memberships")
    )
    visits = sum(each.facts["visits"] for each in routed)
    all_counted = not any(each.facts["uncounted"] for each in done)
    return Candidates(packing, rows, held, files(routed, "by_block"), visits, all_counted)
