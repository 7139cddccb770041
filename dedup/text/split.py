"""Texts to the 64-bit hashes of their words, in any script."""

import numpy as np

from sixnd.dedup.kernels.arrays import Array, pooled
from sixnd.dedup.kernels.intrinsics import (
    ASCII_LANES,
    copy_16_bytes,
    copy_from_address,
    eight_bytes,
    fold_ascii,
    leading_zeros,
    length_within_16,
    mix,
    nonzero_of_64,
    prefetch,
    trailing_zeros,
)
from sixnd.dedup.kernels.jit import helper, kernel
from sixnd.dedup.text import alphabet
from sixnd.dedup.text.alphabet import (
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
from sixnd.dedup.text.codes import MOST_CODES, Words, new_vocabulary, put_word, slot_of
from sixnd.dedup.text.texts import Texts

_PADDING = 128
_STRETCH = 2048  # bytes whose words are hashed while their slots are on the way to the cache
_CODES_PER_BYTE = MOST_CODES * alphabet.WORDS_PER_BYTE

# Arbitrary odd numbers. They are not UTF-8, so no word can cancel them.
WORD_KEYS = np.uint64(0xC2B2AE3D27D4FF4F), np.uint64(0x9E3779B97F4AFE15)
_HIGH_BITS = np.uint64(0x8080808080808080)
# Row n keeps the first n bytes of two 64-bit halves.
_FIRST_BYTES = np.tril(np.full((17, 16), 0xFF, np.uint8), -1).view(np.uint64).ravel()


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
def _hash_words(folded: Array, start: int, stop: int, slots: Array, hashes: Array) -> int:
    """Hash the words that begin in a stretch, and return their count."""
    carry, count = np.uint64(start > 0 and folded[start - 1] != 0), 0
    for base in range(start, stop, 64):
        letters = nonzero_of_64(folded, base)
        starts = letters & ~(letters << np.uint64(1) | carry)
        carry = letters >> np.uint64(63)
        while starts:
            word = hashes[np.uint64(count)] = _hash_word(folded, base + trailing_zeros(starts))
            prefetch(slots, slot_of(word))
            starts &= starts - np.uint64(1)
            count += 1
    return count


@kernel(
    "int64[] int64[] uint8[] uint8[]! uint8[]! uint64[]! "
    "uint16[]! uint64[]! int64[]! uint16[]! int64[]! int64[]!"
)
def _split(
    addresses: Array,
    sizes: Array,
    table: Array,
    text: Array,
    folded: Array,
    hashes: Array,
    slots: Array,
    vocabulary: Array,
    used: Array,
    codes: Array,
    bounds: Array,
    counts: Array,
) -> int:
    """Split texts until one needs more room or more of the table; return how many were done."""
    for row in range(len(sizes)):
        end, words = bounds[row], 0
        if end + sizes[row] * _CODES_PER_BYTE > len(codes):
            return row
        copy_from_address(addresses[row], sizes[row], text)
        copy_16_bytes(table, 0, text, sizes[row])  # no stale bytes may follow the text
        length = _fold(text, sizes[row], table, folded)
        if length < 0:
            return row
        for index in range(length, length + 80):
            folded[np.uint64(index)] = 0
        for start in range(0, length, _STRETCH):
            count = _hash_words(folded, start, min(start + _STRETCH, length), slots, hashes)
            for index in range(count):
                end = put_word(hashes[np.uint64(index)], slots, vocabulary, used, codes, end)
            words += count
        bounds[row + 1], counts[row] = end, words
    return len(sizes)


class Splitter:
    """Collects the words of texts that come a few at a time, under one vocabulary."""

    def __init__(self, expected_bytes: int = 0) -> None:
        self._vocabulary = new_vocabulary()
        self._codes = pooled(expected_bytes // 2, np.uint16)
        self._ends, self._counts = [np.zeros(1, np.int64)], [np.zeros(0, np.int64)]
        self._end = self._text_bytes = 0

    def add(self, texts: Texts) -> None:
        row = 0
        while row < len(texts):
            done = self._attempt(texts, row)
            if not done and not self._made_room(int(texts.sizes[row])):
                alphabet.learn(texts[row])
                if not (done := self._attempt(texts, row)):
                    self.add(Texts.of_strings([alphabet.decompose(texts[row])]))
                    done = 1
            row += done

    def _attempt(self, texts: Texts, row: int) -> int:
        addresses, sizes = texts.addresses[row:], texts.sizes[row:]
        longest = int(sizes.max())
        text = pooled(longest + _PADDING, np.uint8)
        folded = pooled(longest * alphabet.BYTES_PER_BYTE + _PADDING, np.uint8)
        bounds, counts = np.empty(len(sizes) + 1, np.int64), np.empty(len(sizes), np.int64)
        bounds[0] = self._end
        buffers = text, folded, np.empty(_STRETCH, np.uint64), *self._vocabulary, self._codes
        done = _split(addresses, sizes, alphabet.TABLE, *buffers, bounds, counts)
        self._ends.append(bounds[1 : done + 1].copy())
        self._counts.append(counts[:done].copy())
        self._end = int(bounds[done])
        self._text_bytes += int(sizes[:done].sum())
        return done

    def _made_room(self, text_bytes: int) -> bool:
        needed = self._end + text_bytes * _CODES_PER_BYTE
        if needed <= len(self._codes):
            return False
        larger = pooled(needed + self._end, np.uint16)
        larger[: self._end] = self._codes[: self._end]
        self._codes = larger
        return True

    def outgrew(self, least_bytes: int) -> bool:
        """Whether the codes take more room than this and than their texts, which they do once
        the vocabulary is full of other words than those that now come."""
        return 2 * self._end > max(self._text_bytes, least_bytes)

    def words(self) -> Words:
        bounds, counts = np.concatenate(self._ends), np.concatenate(self._counts)
        _, hashes, [used] = self._vocabulary
        return Words(self._codes[: self._end], bounds, counts, hashes[:used])


def split(texts: Texts) -> Words:
    splitter = Splitter(int(texts.sizes.sum()))
    splitter.add(texts)
    return splitter.words()
