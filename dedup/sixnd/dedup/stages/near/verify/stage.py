"""Applies the rule to each pack of candidates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sixnd.dedup.engine.arena import Arena, arena
from sixnd.dedup.engine.exchange import Partition, exchange
from sixnd.dedup.engine.kernels.arrays import Array
from sixnd.dedup.engine.outsized import in_turn
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import files
from sixnd.dedup.engine.shuffle import shuffling, vectors
from sixnd.dedup.engine.task import Facts, Task
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.near.candidates.rounds import Pack
from sixnd.dedup.stages.near.candidates.stage import Candidates
from sixnd.dedup.stages.near.candidates.terms import Terms
from sixnd.dedup.stages.near.clauses import Care
from sixnd.dedup.stages.near.sets import room_for
from sixnd.dedup.stages.near.verify import lists, rule
from sixnd.dedup.stages.near.verify.gather import InPlace, Shuffled, gather
from sixnd.dedup.stages.near.verify.lists import (
    ALIKE_TO,
    BOUNDED,
    CLAUSE,
    FIRST,
    NONE,
    POSITION,
    RANK,
    SIZE,
    START,
    STOP,
    TWIN,
)
from sixnd.dedup.stages.scan.blocks import Numbering, Scanned

_ROWS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Twins:
    by_range: Sequence[Partition]  # the `position`, `twin` and `score` of near duplicates
    spared: Sequence[Partition]  # the same and the `clause`, of rows that the careful rule kept
    bounded_rows: int = 0
    all_counted: bool = True  # of the rows that are spared


@dataclass(frozen=True)
class Delivery:
    """A pack, and where its content is."""

    pack: Pack
    rows: Partition
    memberships: Partition
    sets: Shuffled | InPlace


def _stretches(count: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE))


def _texts(task: Task, item: Delivery, arrays: Arena) -> tuple[Array, int]:
    """The candidates with no sets or memberships yet, and the most memberships that one has."""
    texts = arrays.empty(item.pack.candidates * lists.FIELDS, np.int64).reshape(-1, lists.FIELDS)
    rest, first, most = texts, 0, 0
    for batch in item.rows.read(task):
        some, rest = rest[: len(batch)], rest[len(batch) :]
        some[:] = NONE
        some[:, POSITION], some[:, RANK], held = vectors(batch, "position", "rank", "memberships")
        some[:, FIRST] = some[:, STOP] = first + np.cumsum(held) - held
        first, most = first + int(held.sum()), max(most, int(held.max()))
    return texts, most


def _lists(
    task: Task, item: Delivery, texts: Array, terms: Terms, numbering: Numbering, arrays: Arena
) -> tuple[Array, Array, Array]:
    """The memberships, their kinds, and the buckets' empty lists."""
    pack, slots = item.pack, 1 << (4 * item.pack.buckets // 3).bit_length()
    room = arrays.zeros(pack.memberships + 2 * lists.HEADER * pack.buckets, np.int32)
    table, rooms = arrays.zeros(slots, np.uint64), arrays.zeros(2 * slots, np.int32).reshape(-1, 2)
    memberships = arrays.empty(pack.memberships, np.int64)
    kinds = arrays.empty(pack.memberships, np.uint8)
    firsts = np.searchsorted(texts[:, POSITION], numbering.range_starts).astype(np.int32)
    for batch in item.memberships.read(task):
        ranges, candidates, keys, their_kinds = vectors(batch, "range", "candidate", "key", "kind")
        given = firsts[ranges] + candidates, keys, their_kinds, terms.whole_rows, terms.bucket_limit
        lists.enter_memberships(*given, table, rooms, texts, memberships, kinds)
    lists.lay_out_lists(rooms, table, memberships, room)
    return memberships, kinds, room


def _sets(
    task: Task, item: Delivery, texts: Array, careful: bool, numbering: Numbering, arrays: Arena
) -> tuple[Array, int]:
    """The sets, and the most room that one takes with its evidence."""
    sets, rest, most = arrays.empty(room_for(item.pack.shingles, len(texts)), np.uint64), texts, 0
    for sizes, bounds in item.sets.bring(task, numbering, sets):
        some, rest = rest[: len(sizes)], rest[len(sizes) :]
        some[:, SIZE], some[:, START] = sizes, bounds[:-1]
        if careful:
            rule.note_prompts(sets, some)
        most = max(most, int(np.diff(bounds).max()))
    return sets, most


def _turns(texts: Array, arrays: Arena) -> Array:
    """The candidates in order of rank. Unlike argsort, this needs no memory outside the arena."""
    ranks, turns = arrays.empty(len(texts), np.int64), arrays.empty(len(texts), np.int32)
    ranks[:] = texts[:, RANK]
    ranks.sort()
    for some in _stretches(len(texts)):
        places = np.searchsorted(ranks, texts[some, RANK])
        turns[places] = np.arange(some.start, some.start + len(places))
    return turns


def _read_ahead(
    turns: Array, texts: Array, sets: Array, arrays: Arena, plan: Plan
) -> Iterator[Array]:
    """Some of the turns at a time, while the sets of the next are on their way from the disk."""
    step = plan.view_bytes * len(turns) // sets.nbytes + 1
    for at in range(0, len(turns), step):
        if len(coming := np.sort(turns[at + step :][:step])):
            after = np.minimum(coming + 1, len(texts) - 1)
            arrays.fetch(sets, texts[coming, START], texts[after, START])
        yield turns[at : at + step]


def _in_turns(
    task: Task, step: Callable[..., int], all_turns: Iterable[Array], *rest: object
) -> None:
    for turns in all_turns:
        while len(turns):
            task.check()
            turns = turns[step(turns, *rest) :]


def verify_pack(
    task: Task, item: Delivery, terms: Terms, longest_bytes: int, numbering: Numbering, plan: Plan
) -> Facts:
    pack = item.pack
    giant = pack.size_bytes > plan.arena_bytes
    with (
        # A pack whose sets fit in a block is within its share, whichever texts it has.
        in_turn(pack.size_bytes if giant else min(longest_bytes, 8 * pack.shingles), plan),
        arena(task, plan.whole_arena_bytes if giant else plan.arena_bytes) as arrays,
        shuffling(task, "twins", plan.batch_bytes) as shuffle,
        shuffling(task, "spared", plan.batch_bytes) as to_spared,
    ):
        texts, most = _texts(task, item, arrays)
        memberships, kinds, room = _lists(task, item, texts, terms, numbering, arrays)
        sets, most_room = _sets(task, item, texts, terms.careful, numbering, arrays)
        turns, scores = _turns(texts, arrays), arrays.empty(len(texts), np.float64)
        verdicts = arrays.empty(len(texts) * lists.VERDICT_FIELDS, np.int32).reshape(len(texts), -1)
        care = Care.of(terms.ngram, terms.threshold, 2 * most_room)
        settled = care, numbering.reference_rows, terms.careful, terms.transitive, sets
        changed = texts, room, np.empty(2 * most, np.int64), scores, verdicts
        ahead = partial(_read_ahead, turns, texts, sets, arrays, plan) if giant else lambda: [turns]
        _in_turns(task, rule.apply_rule, ahead(), *settled, memberships, kinds, *changed)
        if terms.transitive:
            _in_turns(task, rule.score_against_heads, ahead(), care, sets, texts, scores)

        bounded_rows = 0
        for some in _stretches(len(texts)):
            positions, twins, alike = (
                texts[some, POSITION],
                texts[some, TWIN],
                verdicts[some, ALIKE_TO],
            )
            # In a chain, the row that was missed may have joined two clusters.
            bounded_rows += int(
                (verdicts[some, BOUNDED] * ((twins == NONE) | terms.transitive)).sum()
            )
            removed = (twins != NONE) & (positions >= numbering.reference_rows)
            spared = (twins == NONE) & (alike != NONE)
            for file, rows, others, more in (
                (shuffle, removed, twins, {}),
                (to_spared, spared, alike, {"clause": verdicts[some, CLAUSE][spared]}),
            ):
                found = {"position": positions[rows], "twin": texts[others[rows], POSITION]}
                found |= {"score": scores[some][rows], **more}
                file.scatter(numbering.range_of(positions[rows]), found)
    return {"bounded_rows": bounded_rows if terms.threshold else 0}


def no_twins(context: Context, scanned: Scanned) -> Twins:
    none = exchange(context.engine, "verify", (), len(scanned.ranges), context.plan)
    return Twins(none, none)


def verify(context: Context, scanned: Scanned, candidates: Candidates, terms: Terms) -> Twins:
    engine, plan = context.engine, context.plan
    if not (packs := candidates.packing.packs):
        return no_twins(context, scanned)
    sets = gather(context, scanned, candidates, terms)
    by_number = [*zip(candidates.rows, candidates.memberships, sets, strict=True)]
    deliveries = [Delivery(pack, *by_number[pack.number]) for pack in packs]
    # The largest go first, so that the stage does not end on one busy core.
    deliveries.sort(key=lambda each: -each.pack.memberships)
    shared = terms, scanned.longest_bytes, scanned.numbering, plan
    # A pack past one worker's share takes the memory of all, so such packs go last and in turn.
    giants = [each for each in deliveries if each.pack.size_bytes > plan.arena_bytes]
    others = [each for each in deliveries if each.pack.size_bytes <= plan.arena_bytes]
    done = engine.run("verify: compare", verify_pack, others, *shared)
    done += engine.run("verify: giants", verify_pack, giants, *shared) if giants else ()
    by_range, spared = (
        exchange(engine, "verify", files(done, label), len(scanned.ranges), plan)
        for label in ("twins", "spared")
    )
    bounded_rows = sum(each.facts["bounded_rows"] for each in done)
    return Twins(by_range, spared, bounded_rows, candidates.all_counted)
