"""Shingle sets, and their exact Jaccard index.

A set is stored as its distinct hashes followed by a parity bitmap, in which each hash flips one
bit. Shared hashes cancel when two bitmaps are XORed, so every bit left over proves a hash that
only one set has. That rules most pairs out at little cost, and never one that is similar enough.
"""

import numpy as np

from dedup.arrays import Array, pooled
from dedup.intrinsics import SLOT_LANES, count_ones, free_or_equal, leading_zeros, trailing_zeros
from dedup.jit import helper, kernel
from dedup.sketch.shingles import Shingles

_TABLE_SHIFT, _BITMAP_SHIFT = np.uint64(32), np.uint64(8)
_ONE = np.uint64(1)
# Sparse tables seldom probe twice. Past this size, memory matters more.
_SPARSE_SLOTS = 2**15


def room_for(shingles: int, texts: int) -> int:
    """The most 64-bit words that these texts' sets can take."""
    return shingles + shingles // 8 + texts


def table_for(largest: int) -> Array:
    """A hash table that can hold any set of up to this size."""
    return pooled(max(_SPARSE_SLOTS, 1 << (3 * largest // 2).bit_length()), np.uint64)


@helper
def bitmap_words(size: int) -> int:
    """A power of two that gives four to eight bits to each hash."""
    return 1 << (64 - leading_zeros(max(size - 1, 0) >> 4))  # type: ignore[no-any-return]


@helper
def clear_table(table: Array, size: int) -> np.uint64:
    """Make room for a set, and return the mask for its slots."""
    sparse = min(1 << (64 - leading_zeros(4 * size)), _SPARSE_SLOTS)
    slots = max(sparse, 1 << (64 - leading_zeros(3 * size // 2)))
    for slot in range(slots):
        table[slot] = 0
    return np.uint64(slots - SLOT_LANES)


@helper
def slot_of(table: Array, mask: np.uint64, member: np.uint64) -> np.uint64:
    """The slot that holds the member, or the free one in which it belongs."""
    group = member >> _TABLE_SHIFT & mask
    while True:
        found = free_or_equal(table, group, member)
        if found:
            return group + np.uint64(trailing_zeros(found))
        group = group + np.uint64(SLOT_LANES) & mask


@kernel("uint64[] int64[] uint64[]! uint64[]! int64[]! int64[]!")
def _build(
    hashes: Array, offsets: Array, table: Array, sets: Array, bounds: Array, sizes: Array
) -> None:
    end = bounds[0] = 0
    for text in range(len(sizes)):
        start = end
        mask = clear_table(table, offsets[text + 1] - offsets[text])
        for index in range(offsets[text], offsets[text + 1]):
            member = hashes[np.uint64(index)] | _ONE  # zero marks a free slot
            slot = slot_of(table, mask, member)
            sets[np.uint64(end)] = member
            end += table[slot] == 0
            table[slot] = member
        words = bitmap_words(end - start)
        for index in range(end, end + words):
            sets[np.uint64(index)] = 0
        for index in range(start, end):
            bit = sets[np.uint64(index)] >> _BITMAP_SHIFT
            word = np.uint64(end) + (bit >> np.uint64(6) & np.uint64(words - 1))
            sets[word] ^= _ONE << (bit & np.uint64(63))
        sizes[text] = end - start
        end = bounds[text + 1] = end + words


def build_sets(chunk: Shingles) -> tuple[Array, Array, Array]:
    """Return the chunk's sets end to end, their bounds, and their sizes."""
    texts = len(chunk.words)
    sets = pooled(room_for(len(chunk.hashes), texts), np.uint64)
    bounds, sizes = np.empty(texts + 1, np.int64), np.empty(texts, np.int64)
    table = table_for(int(np.diff(chunk.offsets).max()))
    _build(chunk.hashes, chunk.offsets, table, sets, bounds, sizes)
    return sets[: bounds[-1]], bounds, sizes


@helper
def may_reach(
    sets: Array, start: int, size: int, other_start: int, other_size: int, threshold: float
) -> bool:
    """False only if the two sets' Jaccard index is certainly below the threshold."""
    allowed = (size + other_size) * (1 - threshold) / (1 + threshold) + 1e-6
    if abs(size - other_size) > allowed:
        return False
    short, long = np.uint64(start + size), np.uint64(other_start + other_size)
    if size > other_size:
        short, long = long, short
    words = np.uint64(bitmap_words(min(size, other_size)))
    long_words = np.uint64(bitmap_words(max(size, other_size)))
    differing = 0
    if words == long_words:
        for word in range(words):
            differing += count_ones(sets[short + word] ^ sets[long + word])
        return differing <= allowed
    for word in range(words):  # a longer bitmap folds onto a shorter one
        bits, index = sets[short + word], np.uint64(word)
        while index < long_words:
            bits ^= sets[long + index]
            index += words
        differing += count_ones(bits)
    return differing <= allowed


@helper
def fill_table(table: Array, sets: Array, start: int, size: int) -> np.uint64:
    mask = clear_table(table, size)
    for index in range(start, start + size):
        member = sets[np.uint64(index)]
        table[slot_of(table, mask, member)] = member
    return mask


@helper
def jaccard(
    table: Array, mask: np.uint64, size: int, sets: Array, other_start: int, other_size: int
) -> float:
    """The similarity of the set in the table to another."""
    shared = 0
    for index in range(other_start, other_start + other_size):
        shared += table[slot_of(table, mask, sets[np.uint64(index)])] != 0
    return shared / (size + other_size - shared)
