"""The rule itself: going through candidates by rank, remove those that have a kept twin.

`lists.py` describes the arrays, and `sets.py` the sets.
"""

import numpy as np

from sixnd.dedup.engine.kernels.arrays import Array
from sixnd.dedup.engine.kernels.jit import helper, kernel
from sixnd.dedup.stages.near.candidates.memberships import (
    ALIKE,
    CAPPED,
    LARGE,
    LONG,
    PREFIX,
)
from sixnd.dedup.stages.near.clauses import (
    CARE,
    NO_CLAUSE,
    PASSAGES,
    Care,
    are_examples,
    asked,
    documents_clause,
    examples_clause,
    may_be_added,
    plain_clause,
)
from sixnd.dedup.stages.near.sets import bitmap_words, count_shared, fill_table, may_reach
from sixnd.dedup.stages.near.verify.lists import (
    ALIKE_TO,
    ASKED_PARITY,
    ASKED_WORDS,
    BOUNDED,
    CLAUSE,
    COUNT,
    FIRST,
    HEADER,
    NONE,
    POSITION,
    RANK,
    ROOM,
    SEEN_BY,
    SIZE,
    START,
    STOP,
    TWIN,
    add_to_lists,
    second_list,
    share_a_band,
)

_CROWDED_BAND = LARGE | CAPPED
# A kernel cannot be interrupted, so it returns after about this many steps.
_WORK_AT_ONCE = 2**25
_FRAME_SHIFT = 5


@helper
def _head(texts: Array, candidate: int) -> int:
    """The best-ranked candidate of a transitive cluster."""
    while texts[candidate, TWIN] != NONE:
        above = texts[texts[candidate, TWIN], TWIN]
        if above != NONE:
            texts[candidate, TWIN] = above
        candidate = texts[candidate, TWIN]
    return candidate


@helper
def _merge(texts: Array, one: int, other: int) -> None:
    ours, theirs = _head(texts, one), _head(texts, other)
    if texts[ours, RANK] < texts[theirs, RANK]:
        ours, theirs = theirs, ours
    texts[ours, TWIN] = theirs


@helper
def _lists_to_meet(
    candidate: int,
    by_rule: bool,
    texts: Array,
    memberships: Array,
    kinds: Array,
    lists: Array,
    chosen: Array,
) -> tuple[int, int, bool]:
    """Put in `chosen` where the lists start that a candidate meets, inverted for a prefix's.
    Return how many are searched for twins, how many there are with the ALIKE ones that follow, and
    whether one left a row off.

    A short prefix meets both lists of its bucket, and a long one only the first. Crowded bands are
    met where there are no prefixes, or in place of a prefix's list that has overflowed.
    """
    count, fall_back, bounded = 0, not by_rule, False
    for index in range(texts[candidate, FIRST], texts[candidate, STOP]):
        start, kind = memberships[index], kinds[index]
        if kind & PREFIX:
            for _ in range(1 if kind & LONG else 2):
                if lists[start + COUNT] > lists[start + ROOM]:
                    fall_back = True
                else:
                    chosen[count], count = ~start, count + 1
                start = second_list(lists, start)
        elif kind in (0, CAPPED):
            chosen[count], count = start, count + 1
            bounded |= lists[start + COUNT] > lists[start + ROOM]
    for wanted in (_CROWDED_BAND, ALIKE):
        searched = count
        for index in range(texts[candidate, FIRST], texts[candidate, STOP]):
            if kinds[index] == wanted and (fall_back or wanted == ALIKE):
                start = memberships[index]
                chosen[count], count = start, count + 1
                bounded |= lists[start + COUNT] > lists[start + ROOM]
    return searched, count, bounded


@helper
def _jaccard(sets: Array, size: int, other: Array, mask: np.uint64, care: Care) -> float:
    """Of the set in the table and that of the `other` row of `texts`."""
    theirs = sets[other[START] : other[START] + other[SIZE]]
    shared = count_shared(care.table, care.shared, mask, theirs)
    return shared / max(size + len(theirs) - shared, 1)


@helper
def _evidence(row: Array) -> int:
    return int(row[START] + row[SIZE] + bitmap_words(row[SIZE]))


@kernel("uint64[] int64[][]!")
def note_prompts(sets: Array, texts: Array) -> None:
    for index in range(len(texts)):
        row = texts[index]
        row[ASKED_WORDS], row[ASKED_PARITY] = asked(sets, _evidence(row))


@helper
def _ask_apart(ours: Array, theirs: Array) -> bool:
    """Whether two rows of `texts` are examples whose prompts alone show that they are no twins."""
    words, other_words = ours[ASKED_WORDS], theirs[ASKED_WORDS]
    may_ask_alike = may_be_added(words, ours[ASKED_PARITY], other_words, theirs[ASKED_PARITY])
    return not (may_ask_alike or min(words, other_words) == NONE)


@helper
def _put_best_first(chosen: Array, first: int, stop: int, texts: Array, lists: Array) -> None:
    """Bring to the front the list with the best-ranked row. If that row is alike, no other's set
    is looked at, and such rows are few enough to stay in memory."""
    best_rank = NONE
    for index in range(first, stop):
        at = max(chosen[index], ~chosen[index])
        if min(lists[at + COUNT], lists[at + ROOM]):
            rank = texts[lists[at + HEADER], RANK]
            if best_rank == NONE or rank < best_rank:
                chosen[first], chosen[index], best_rank = chosen[index], chosen[first], rank


@helper
def _compare(
    sets: Array,
    ours: Array,
    theirs: Array,
    careful: bool,
    to_spare: bool,
    mask: np.uint64,
    care: Care,
) -> tuple[int, float, np.uint64]:
    """The clause that keeps two rows of `texts` apart, their similarity, and the mask of the table
    if that holds our set, or else 0. The similarity is -1 if they are plainly unlike, or if a
    clause applies and there is no need `to_spare`."""
    clause, one, other = NO_CLAUSE, _evidence(ours), _evidence(theirs)
    if careful:
        clause = plain_clause(sets, one, other)
        if clause == NO_CLAUSE and are_examples(sets, one, other):
            (clause, score), mask = examples_clause(sets, one, other, care), np.uint64(0)
            if clause == NO_CLAUSE:
                return clause, score, mask
        if clause != NO_CLAUSE and not to_spare:
            return clause, -1.0, mask
    start, size, other_size = ours[START], ours[SIZE], theirs[SIZE]
    if not may_reach(
        sets, start + size, size, theirs[START] + other_size, other_size, care.threshold
    ):
        return clause, -1.0, mask
    if mask == 0:
        mask = fill_table(care.table, sets, start, size)
    score = _jaccard(sets, size, theirs, mask, care)
    if careful and clause == NO_CLAUSE and score >= care.threshold:
        clause = documents_clause(sets, one, other, mask, care)
    return clause, score, mask


@kernel(
    f"int32[] {CARE} int64 boolean boolean uint64[] int64[] uint8[] "
    "int64[][]! int32[]! int64[]! float64[]! int32[][]!"
)
def apply_rule(
    turns: Array,
    care: Care,
    reference_rows: int,
    careful: bool,
    transitive: bool,
    sets: Array,
    memberships: Array,
    kinds: Array,
    texts: Array,
    lists: Array,
    chosen: Array,
    scores: Array,
    verdicts: Array,
) -> int:
    """Give candidates in turn their best-ranked kept twin, or else the best-ranked kept row from
    which a clause spared them. Return how many had their turn.

    `turns` is candidates in order of rank, and `scores` and `verdicts` go by candidate. `chosen`
    has room for twice any candidate's memberships. With `transitive`, removed candidates are listed
    too, and twins merge their clusters.
    """
    work, by_rule = 0, care.threshold > 0 and not transitive
    for turn in range(len(turns)):
        if work > _WORK_AT_ONCE:
            return turn
        one = int(turns[turn])
        ours, verdict, mask, searched, count = texts[one], verdicts[one], np.uint64(0), 0, 0
        best_rank = alike_rank = ours[RANK]
        verdict[BOUNDED], verdict[ALIKE_TO] = False, NONE
        if ours[POSITION] >= reference_rows:
            searched, count, verdict[BOUNDED] = _lists_to_meet(
                one, by_rule, texts, memberships, kinds, lists, chosen
            )
        # The search for a twin comes first, and puts off the rows that could only spare this one.
        first_to_spare = searched
        for step in range(searched + count):
            seeking, index = step < searched, step if step < searched else step - searched
            if step == searched:
                _put_best_first(chosen, first_to_spare, count, texts, lists)
            if not seeking and index < first_to_spare:
                continue
            at = max(chosen[index], ~chosen[index])
            listed = min(lists[at + COUNT], lists[at + ROOM])
            # Among articles in one frame each pair is costly, and twins share rare shingles.
            enough = listed >> _FRAME_SHIFT if lists[at + COUNT] > listed else listed
            work += 1 + listed
            for slot in range(listed):
                other = int(lists[np.uint64(at + HEADER + slot)])
                row = texts[np.uint64(other)]
                if row[RANK] >= (best_rank if seeking else alike_rank):
                    break
                if slot > enough and texts[lists[at + HEADER], SEEN_BY] == 2 * one + 1:
                    break
                if row[SEEN_BY] >> 1 == one:
                    continue
                if seeking and _ask_apart(ours, row):
                    first_to_spare = 0
                    continue
                row[SEEN_BY] = 2 * one
                if transitive and _head(texts, other) == _head(texts, one):
                    continue
                to_spare = row[RANK] < alike_rank
                clause, score, mask = _compare(sets, ours, row, careful, to_spare, mask, care)
                work += row[SIZE] >> (4 if score < 0 else 0)
                if score < care.threshold:
                    continue
                if clause != NO_CLAUSE:
                    row[SEEN_BY] += clause == PASSAGES
                    if to_spare:
                        verdict[ALIKE_TO], verdict[CLAUSE] = other, clause
                        scores[one], alike_rank = score, row[RANK]
                elif transitive:
                    _merge(texts, one, other)
                # Whether rows are crowded depends on rows that come later, and the answer must not.
                elif seeking and (
                    chosen[index] >= 0 or share_a_band(one, other, texts, memberships, kinds)
                ):
                    ours[TWIN], scores[one], best_rank, alike_rank = other, score, row[RANK], NONE
        if transitive or ours[TWIN] == NONE:
            add_to_lists(one, texts, memberships, kinds, lists)
    return len(turns)


@kernel(f"int32[] {CARE} uint64[] int64[][]! float64[]!")
def score_against_heads(turns: Array, care: Care, sets: Array, texts: Array, scores: Array) -> int:
    """Name each candidate's cluster head as its twin, with their real similarity, however low.
    Return how many had their turn."""
    work = 0
    for turn in range(len(turns)):
        if work > _WORK_AT_ONCE:
            return turn
        one = int(turns[turn])
        head, size = _head(texts, one), texts[one, SIZE]
        if head != one:
            mask = fill_table(care.table, sets, texts[one, START], size)
            scores[one], texts[one, TWIN] = _jaccard(sets, size, texts[head], mask, care), head
            work += size + texts[head, SIZE]
    return len(turns)
