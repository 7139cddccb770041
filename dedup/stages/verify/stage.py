"""Applies the rule to each batch of candidates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.candidates.stage import Batch, Candidates
from sixnd.dedup.stages.exact.ranks import Ranks
from sixnd.dedup.stages.scan.blocks import Layout, Scanned
from sixnd.dedup.stages.verify import rule
from sixnd.dedup.stages.verify.gather import Dealt, InPlace, Seated, gather
from sixnd.dedup.stages.verify.sets import room_for, table_for
from sixnd.dedup.work.arena import Arena, arena
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.outsized import in_turn
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import read_partition, shuffling, vectors
from sixnd.dedup.work.task import Facts, Stored, Task

_TURNS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Terms:
    """What the rule is asked to do with a proposed pair."""

    threshold: float  # 0 accepts every pair
    bucket_limit: int
    transitive: bool

    @classmethod
    def of(cls, threshold: float, settings: DedupSettings) -> Self:
        if settings.verify:
            return cls(threshold, settings.bucket_limit, settings.transitive)
        # Unverified, a bucket's first text is the twin of all that follow.
        return cls(0.0, 1, settings.transitive)


@dataclass(frozen=True)
class Twins:
    files: tuple[Stored, ...]  # `position`, `twin` and `jaccard` of near duplicates, by span
    bounded_rows: int


def _stretches(count: int) -> Iterator[slice]:
    return (slice(start, start + _TURNS_AT_ONCE) for start in range(0, count, _TURNS_AT_ONCE))


def _seat_texts(seated: Iterator[Seated], texts: Array) -> None:
    seat = 0
    for some in seated:
        rows = texts[seat : seat + len(some.positions)]
        rows[:] = rule.NONE
        rows[:, rule.POSITION], rows[:, rule.RANK] = some.positions, some.ranks
        rows[:, rule.START], rows[:, rule.SIZE] = some.starts, some.sizes
        rows[:, rule.BOUNDED] = False
        seat += len(rows)


def _turns(texts: Array, arrays: Arena) -> Array:
    """The seats in order of rank. Unlike argsort, this needs no memory outside the arena."""
    ranks, turns = arrays.empty(len(texts), np.int64), arrays.empty(len(texts), np.int32)
    ranks[:] = texts[:, rule.RANK]
    ranks.sort()
    for some in _stretches(len(texts)):
        places = np.searchsorted(ranks, texts[some, rule.RANK])
        turns[places] = np.arange(some.start, some.start + len(places))
    return turns


def verify_batch(
    task: Task,
    batch: Batch,
    gathered: Dealt | InPlace,
    shelved: Stored,
    terms: Terms,
    longest_bytes: int,
    layout: Layout,
    plan: Plan,
) -> Facts:
    with (
        # A batch whose sets fit in a block is within its share, whichever texts it has.
        in_turn(min(longest_bytes, 8 * batch.shingles), plan),
        arena(task, plan.arena_bytes) as arrays,
        shuffling(task, "twins", plan.batch_bytes) as shuffle,
    ):
        shelves = arrays.zeros(batch.shelf_slots, np.int32)
        texts = arrays.empty(batch.seats * rule.FIELDS, np.int64).reshape(-1, rule.FIELDS)
        memberships = arrays.empty(batch.memberships * 2, np.int64).reshape(-1, 2)
        sets = arrays.empty(room_for(batch.shingles, batch.seats), np.uint64)
        scores = arrays.empty(batch.seats, np.float64)
        _seat_texts(gathered.bring(task, batch.number, layout, sets), texts)
        linked = 0
        for rows in read_partition(task, [shelved], batch.number):
            seats, offsets = vectors(rows, "seat", "shelf")
            rule.link_memberships(seats, offsets, linked, texts, memberships)
            linked += len(rows)

        turns, table = _turns(texts, arrays), table_for(int(texts[:, rule.SIZE].max()))
        settled = terms.threshold, terms.bucket_limit, layout.reference_rows, terms.transitive
        for some in _stretches(batch.seats):
            task.check()
            rule.apply_rule(turns[some], *settled, sets, memberships, texts, shelves, table, scores)
        if terms.transitive:
            rule.score_against_heads(turns, sets, texts, table, scores)

        bounded_rows = 0
        for some in _stretches(batch.seats):
            positions, twins = texts[some, rule.POSITION], texts[some, rule.TWIN]
            bounded_rows += int(texts[some, rule.BOUNDED][twins == rule.NONE].sum())
            removed = (twins != rule.NONE) & (positions >= layout.reference_rows)
            found = {"position": positions[removed], "twin": texts[twins[removed], rule.POSITION]}
            shuffle.scatter(
                layout.span_of(found["position"]), {**found, "jaccard": scores[some][removed]}
            )
    return {"bounded_rows": bounded_rows if terms.threshold else 0}


def verify(
    engine: Engine,
    scanned: Scanned,
    candidates: Candidates,
    ranks: Ranks,
    ngram: int,
    terms: Terms,
    plan: Plan,
) -> Twins:
    if not candidates.batches:
        return Twins((), 0)
    gathered = gather(engine, scanned, candidates, ranks, ngram, plan)
    # The largest go first, so that the stage does not end on one busy core.
    batches = sorted(candidates.batches, key=lambda batch: -batch.memberships)
    shared = gathered, candidates.shelves, terms, scanned.longest_bytes, scanned.layout, plan
    done = engine.run("verify: compare", verify_batch, batches, *shared)
    return Twins(files(done, "twins"), sum(each.facts["bounded_rows"] for each in done))
