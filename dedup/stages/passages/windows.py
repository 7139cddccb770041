"""Finds the windows of words that occur more than once, while shuffling few of the others.

A window's anchor is the shingle in it with the smallest hash, and equal windows have equal anchors.
Consecutive windows mostly share one, and make a run. So the anchors are matched first, one for each
run, and then only the windows of the runs whose anchor occurs again.
"""

from collections.abc import Sequence

import numpy as np

from sixnd.dedup.kernels.arrays import Array, pooled, record_batch
from sixnd.dedup.kernels.jit import kernel
from sixnd.dedup.stages.passages.firsts import ITEM_BYTES, NONE, Firsts, find_firsts, sending
from sixnd.dedup.stages.passages.lines import Lines, Portion, chunks
from sixnd.dedup.text.shingles import PACKED, Packed, Shingles, shingle, sum_words
from sixnd.dedup.work.engine import Engine, files
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import read_partition, shuffling, vectors
from sixnd.dedup.work.task import Stored, Task

# Shorter anchors make longer runs, but below this too many of them occur again by chance.
_RARE_WORDS = 8


def _anchor_words(window: int) -> int:
    return min(window, max(window // 3, _RARE_WORDS))


@kernel(PACKED)
def _sum(packed: Packed) -> None:
    sum_words(packed, 0)


def _shingles(task: Task, portion: Portion, ngram: int) -> Packed:
    """The portion as one text, so that `shingle` hashes the words from any place on."""
    words, extent = portion.load_words(task), np.array([0, portion.words])
    packed = Shingles(words.codes, words.vocabulary.copy(), extent[:1], extent[1:], ngram).packed
    _sum(packed)
    return packed


@kernel(f"{PACKED} int64 int64[] int64[] int64[]! int64[]! uint64[]!")
def _find_runs(
    packed: Packed,
    choices: int,
    starts: Array,
    counts: Array,
    places: Array,
    sizes: Array,
    anchors: Array,
) -> int:
    """List the runs among `counts[i]` windows from the word `starts[i]`, and return how many.

    A window has `choices` shingles. Of equal ones the last is the anchor: then equal windows never
    share a run, and a text of one word repeated needs no search.
    """
    runs = 0
    for stretch in range(len(starts)):
        at, least = -1, np.uint64(0)
        for place in range(starts[stretch], starts[stretch] + counts[stretch]):
            newest = place + choices - 1
            if at < place:
                at, least = place, shingle(packed, place)
                for other in range(place + 1, newest + 1):
                    value = shingle(packed, other)
                    at, least = (other if value <= least else at), min(value, least)
            elif shingle(packed, newest) <= least:
                at, least = newest, shingle(packed, newest)
            else:
                sizes[np.uint64(runs - 1)] += 1
                continue
            places[runs], sizes[runs], anchors[runs] = place, 1, least
            runs += 1
    return runs


def _counting_up(counts: Array) -> Array:
    """0, 1, ... up to each count in turn."""
    return np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)  # type: ignore[no-any-return]


def _stretches(lines: Lines, window: int, most: int) -> tuple[Array, Array, Array]:
    """Each text's windows, at most so many at a time: the row, the first word and the count."""
    firsts = np.flatnonzero(np.diff(lines.rows, prepend=-1))
    starts = lines.bounds[firsts]
    counts = np.maximum(np.diff(starts, append=lines.bounds[-1]) - window + 1, 0)
    pieces = -(-counts // most)
    before = _counting_up(pieces) * most
    rows, starts, counts = (each.repeat(pieces) for each in (lines.rows[firsts], starts, counts))
    return rows, starts + before, np.minimum(counts - before, most)


def send_anchors(task: Task, portion: Portion, window: int, partitions: int, plan: Plan) -> None:
    most, (scopes, ranks) = plan.block_bytes // ITEM_BYTES, portion.scopes_and_ranks(task)
    rows, starts, counts = _stretches(portion.load_lines(task), window, most)
    packed = _shingles(task, portion, _anchor_words(window))
    choices = window - packed.ngram + 1
    with sending(task, partitions, plan) as sender, shuffling(task, "runs") as runs:
        for some in chunks(counts, most):
            room = [pooled(most, dtype) for dtype in (np.int64, np.int64, np.uint64)]
            found = _find_runs(packed, choices, starts[some], counts[some], *room)
            places, sizes, anchors = (each[:found] for each in room)
            theirs = rows[np.searchsorted(starts, places, "right") - 1]
            anchors ^= scopes[theirs]
            sender.send(places, anchors, anchors * np.uint64(0), ranks[theirs])
            columns = {"place": places, "size": sizes, "anchor": anchors, "row": theirs}
            runs.put(0, record_batch(columns))


def send_windows(
    task: Task, item: tuple[Portion, Stored, Firsts], window: int, partitions: int, plan: Plan
) -> None:
    """The anchor is half of a window's key, so that only windows which share one can collide."""
    portion, runs, anchors = item
    again, (scopes, ranks) = anchors.read(task, portion) != NONE, portion.scopes_and_ranks(task)
    packed = _shingles(task, portion, window)
    with sending(task, partitions, plan) as sender:
        for batch in read_partition(task, [runs], 0):
            columns = vectors(batch, "place", "size", "anchor", "row")
            chosen = np.flatnonzero(again[columns[0]])
            starts, sizes, low, rows = (column[chosen] for column in columns)
            places = starts.repeat(sizes) + _counting_up(sizes)
            high = packed.sums[window:][places] - packed.sums[places] * packed.shift
            high ^= scopes[rows].repeat(sizes)
            sender.send(places, high, low.repeat(sizes), ranks[rows].repeat(sizes))


def find_windows(
    engine: Engine, portions: Sequence[Portion], window: int, plan: Plan
) -> list[Firsts]:
    words = sum(portion.words for portion in portions)
    usual_run = (window - _anchor_words(window) + 2) // 2
    count = plan.partitions(words // usual_run * ITEM_BYTES)
    sent = engine.run("cuts: anchors", send_anchors, portions, window, count, plan)
    anchors, runs = find_firsts(engine, "cuts: anchors", portions, sent, count, 1, plan)
    count = plan.partitions(min(runs * usual_run, words) * ITEM_BYTES)
    items = list(zip(portions, files(sent, "runs"), anchors, strict=True))
    sent = engine.run("cuts: windows", send_windows, items, window, count, plan)
    return find_firsts(engine, "cuts: windows", portions, sent, count, 1, plan)[0]
