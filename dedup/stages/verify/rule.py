"""The rule itself: going through texts by rank, remove those that have a kept twin."""

import numpy as np

from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.kernels.jit import helper, kernel
from sixnd.dedup.stages.verify.sets import fill_table, jaccard, may_reach

# A row of `texts`, by seat. SEEN_BY is the last seat that was compared with this one, and
# MEMBERSHIP heads a chain through `memberships`, whose rows are a shelf and the next link.
START, SIZE, RANK, SEEN_BY, MEMBERSHIP, TWIN, POSITION, BOUNDED = range(8)
FIELDS = 8
SHELF, NEXT = range(2)
NONE = -1

Seat = np.int64


@kernel("int32[] int64[] int64 int64[][]! int64[][]!")
def link_memberships(
    seats: Array, shelves: Array, at: int, texts: Array, memberships: Array
) -> None:
    for index in range(len(seats)):
        memberships[at + index, SHELF] = shelves[index]
        memberships[at + index, NEXT] = texts[seats[index], MEMBERSHIP]
        texts[seats[index], MEMBERSHIP] = at + index


@helper
def _head(texts: Array, seat: Seat) -> Seat:
    """The best-ranked text of a transitive cluster."""
    while texts[seat, TWIN] != NONE:
        above = texts[texts[seat, TWIN], TWIN]
        if above != NONE:
            texts[seat, TWIN] = above
        seat = texts[seat, TWIN]
    return seat


@helper
def _shelve(seat: Seat, texts: Array, memberships: Array, shelves: Array, limit: int) -> None:
    """A shelf's count stops one past the limit, which shows that a text was left off it."""
    link = texts[seat, MEMBERSHIP]
    while link != NONE:
        shelf = memberships[link, SHELF]
        count = shelves[shelf]
        if count < limit:
            shelves[shelf + 1 + count] = seat
        if count <= limit:
            shelves[shelf] = count + 1
        link = memberships[link, NEXT]


@kernel(
    "int32[] float64 int64 int64 boolean "
    "uint64[] int64[][] int64[][]! int32[]! uint64[]! float64[]!"
)
def apply_rule(
    turns: Array,
    threshold: float,
    limit: int,
    reference_rows: int,
    transitive: bool,
    sets: Array,
    memberships: Array,
    texts: Array,
    shelves: Array,
    table: Array,
    scores: Array,
) -> None:
    """Give each of these seats in turn its best-ranked kept twin, if it has one.

    With `transitive`, removed texts are shelved too, and twins merge their clusters.
    """
    for turn in range(len(turns)):
        seat = np.int64(turns[turn])
        start, size, best_rank = texts[seat, START], texts[seat, SIZE], texts[seat, RANK]
        mask = np.uint64(0)
        link = texts[seat, MEMBERSHIP] if texts[seat, POSITION] >= reference_rows else NONE
        while link != NONE:
            shelf = memberships[link, SHELF]
            link = memberships[link, NEXT]
            texts[seat, BOUNDED] |= shelves[shelf] > limit
            for slot in range(shelf + 1, shelf + 1 + min(shelves[shelf], limit)):
                other = np.uint64(shelves[np.uint64(slot)])
                if texts[other, RANK] >= best_rank:
                    break
                if texts[other, SEEN_BY] == seat:
                    continue
                texts[other, SEEN_BY] = seat
                if transitive and _head(texts, np.int64(other)) == _head(texts, seat):
                    continue
                other_start, other_size = texts[other, START], texts[other, SIZE]
                if not may_reach(sets, start, size, other_start, other_size, threshold):
                    continue
                if mask == 0:
                    mask = fill_table(table, sets, start, size)
                score = jaccard(table, mask, size, sets, other_start, other_size)
                if score < threshold:
                    continue
                if transitive:
                    ours, theirs = _head(texts, seat), _head(texts, np.int64(other))
                    if texts[ours, RANK] < texts[theirs, RANK]:
                        ours, theirs = theirs, ours
                    texts[ours, TWIN] = theirs
                else:
                    texts[seat, TWIN], scores[seat], best_rank = other, score, texts[other, RANK]
        if transitive or texts[seat, TWIN] == NONE:
            _shelve(seat, texts, memberships, shelves, limit)


@kernel("int32[] uint64[] int64[][]! uint64[]! float64[]!")
def score_against_heads(
    turns: Array, sets: Array, texts: Array, table: Array, scores: Array
) -> None:
    """Name each text's cluster head as its twin, with their real similarity, however low."""
    for turn in range(len(turns)):
        seat = np.int64(turns[turn])
        head = _head(texts, seat)
        if head != seat:
            size = texts[seat, SIZE]
            mask = fill_table(table, sets, texts[seat, START], size)
            scores[seat] = jaccard(table, mask, size, sets, texts[head, START], texts[head, SIZE])
            texts[seat, TWIN] = head
