"""Texts to the 64-bit hashes of their word n-grams, in any script."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dedup.arrays import Array, pooled
from dedup.intrinsics import (
    ASCII_LANES,
    copy_16_bytes,
    copy_from_address,
    eight_bytes,
    fold_ascii,
    leading_zeros,
    length_within_16,
    mix,
    nonzero_of_64,
    trailing_zeros,
)
from dedup.jit import helper, kernel
from dedup.sketch import alphabet
from dedup.sketch.alphabet import (
    ALONE,
    FIRST_CLASS,
    FLAGS,
    JOINS,
    KNOWN,
    LAST_CLASS,
    LENGTH,
    MARK,
    ONLY_MARKS,
    ROW_BYTES,
)
from dedup.sketch.texts import Texts

CHUNK_SHINGLES = 2**17
_PADDING = 128

# Arbitrary odd numbers. The first two are not UTF-8, so no word can cancel them.
WORD_KEYS = np.uint64(0xC2B2AE3D27D4FF4F), np.uint64(0x9E3779B97F4AFE15)
SHINGLE_BASE = np.uint64(0xD6E8FEB86659FD93)
_HIGH_BITS = np.uint64(0x8080808080808080)
# Row n keeps the first n bytes of two 64-bit halves.
_FIRST_BYTES = np.tril(np.full((17, 16), 0xFF, np.uint8), -1).view(np.uint64).ravel()


@dataclass(frozen=True)
class Shingles:
    """The shingles of consecutive texts, repeats included. Valid until the next is asked for."""

    rows: slice
    hashes: Array
    offsets: Array  # text i has hashes[offsets[i]:offsets[i + 1]]
    words: Array


@helper
def _decode(ahead: np.uint64) -> tuple[int, int]:
    """Return the code point that these bytes start with and its size, without a branch."""
    bits = np.int64(ahead)
    ones = leading_zeros(~(bits << 56))
    size = max(ones, 1)
    point = (bits & (0x7F >> ones)) << 18 | (bits & 0x3F00) << 4
    point |= (bits >> 10) & 0xFC0 | (bits >> 24) & 0x3F
    return point >> (24 - 6 * size), size


@helper
def _fold(text: Array, size: int, table: Array, folded: Array) -> int:
    """Write the folded text and return its length, or -1 if the table does not suffice."""
    read = length = flags = last_class = 0
    while read < size:
        ahead = eight_bytes(text, read)
        if not ahead & _HIGH_BITS:
            count = fold_ascii(text, read, folded, length)
            # A fixed stride lets the processor run ahead; a computed one would make it wait.
            while count == ASCII_LANES and read + ASCII_LANES < size:
                read, length = read + ASCII_LANES, length + ASCII_LANES
                count = fold_ascii(text, read, folded, length)
            count = min(count, size - read)
            read, length, flags, last_class = read + count, length + count, 0, 0
            continue
        point, count = _decode(ahead)
        row = point * ROW_BYTES
        before, flags = flags, np.int64(table[np.uint64(row + FLAGS)])  # type: ignore[assignment]
        closes = False
        if flags & (KNOWN | MARK) != KNOWN:
            if not flags or 0 < table[row + FIRST_CLASS] < last_class:
                return -1
            if flags & JOINS and before & ALONE:
                length -= 1
                closes = flags & ONLY_MARKS != 0
        copy_16_bytes(table, row, folded, length)
        read += count
        length += table[np.uint64(row + LENGTH)]
        last_class = table[np.uint64(row + LAST_CLASS)]
        if closes:
            folded[length] = 0
            length, flags = length + 1, flags | ALONE
    return length


@helper
def _hash_word(folded: Array, start: int) -> np.uint64:
    state = np.uint64(0)
    while True:
        size = length_within_16(folded, start)
        low = eight_bytes(folded, start) & _FIRST_BYTES[np.uint64(2 * size)]
        high = eight_bytes(folded, start + 8) & _FIRST_BYTES[np.uint64(2 * size + 1)]
        state = mix(low ^ WORD_KEYS[0], high ^ WORD_KEYS[1] ^ state)
        if size < 16:
            return np.uint64(state)
        start += 16


@helper
def _hash_words(folded: Array, length: int, hashes: Array, count: int) -> int:
    """Append each word's hash after the first `count` hashes; return the new count."""
    for index in range(length, length + 80):
        folded[np.uint64(index)] = 0
    carry = np.uint64(0)
    for base in range(0, length, 64):
        letters = nonzero_of_64(folded, base)
        starts = letters & ~(letters << np.uint64(1) | carry)
        carry = letters >> np.uint64(63)
        while starts:
            hashes[np.uint64(count)] = _hash_word(folded, base + trailing_zeros(starts))
            starts &= starts - np.uint64(1)
            count += 1
    return count


@helper
def _roll(hashes: Array, start: int, stop: int, ngram: int) -> int:
    """Replace word hashes with a polynomial over each n in a row; return where those stop."""
    if stop - start < ngram:
        return start
    value, leaving = np.uint64(0), np.uint64(1)
    for index in range(start, start + ngram - 1):
        value = value * SHINGLE_BASE + hashes[np.uint64(index)]
        leaving *= SHINGLE_BASE
    dropped = np.uint64(0)
    leaving *= SHINGLE_BASE
    for index in range(start, stop - ngram + 1):
        value = value * SHINGLE_BASE + (hashes[np.uint64(index + ngram - 1)] - dropped)
        dropped = hashes[np.uint64(index)] * leaving
        hashes[np.uint64(index)] = value
    return stop - ngram + 1


@kernel("int64[] int64[] int64 uint8[] uint8[]! uint8[]! uint64[]! int64[]! int64[]!")
def _shingle(
    addresses: Array,
    sizes: Array,
    ngram: int,
    table: Array,
    text: Array,
    folded: Array,
    hashes: Array,
    offsets: Array,
    words: Array,
) -> int:
    """Shingle texts until a chunk is full or one needs help; return how many were done."""
    offsets[0] = 0
    for row in range(len(sizes)):
        start = offsets[row]
        if start >= CHUNK_SHINGLES:
            return row
        copy_from_address(addresses[row], sizes[row], text)
        copy_16_bytes(table, 0, text, sizes[row])  # no stale bytes may follow the text
        length = _fold(text, sizes[row], table, folded)
        if length < 0:
            return row
        stop = _hash_words(folded, length, hashes, start)
        words[row] = stop - start
        offsets[row + 1] = _roll(hashes, start, stop, ngram)
    return len(sizes)


def shingles(texts: Texts, ngram: int) -> Iterator[Shingles]:
    """Yield the shingles of every text in order, in chunks that fit the processor's cache."""
    longest = int(texts.sizes.max(initial=0))
    text = pooled(longest + _PADDING, np.uint8)
    folded = pooled(longest * alphabet.BYTES_PER_BYTE + _PADDING, np.uint8)
    hashes = pooled(longest * alphabet.WORDS_PER_BYTE + CHUNK_SHINGLES, np.uint64)
    offsets, words = np.empty(len(texts) + 1, np.int64), np.empty(len(texts), np.int64)

    def attempt(row: int) -> int:
        rest = texts.addresses[row:], texts.sizes[row:]
        return _shingle(*rest, ngram, alphabet.TABLE, text, folded, hashes, offsets, words)

    row = 0
    while row < len(texts):
        done = attempt(row)
        if not done:
            alphabet.learn(texts[row])
            done = attempt(row)
        if done:
            found = hashes[: offsets[done]], offsets[: done + 1], words[:done]
            yield Shingles(slice(row, row + done), *found)
        else:
            [chunk] = shingles(Texts.of_strings([alphabet.decompose(texts[row])]), ngram)
            yield replace(chunk, rows=slice(row, row + 1))
        row += max(done, 1)
