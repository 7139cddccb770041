"""Texts to the 64-bit hashes of their words, symbols or characters, in any script."""

import numpy as np

from sixnd.dedup.engine.kernels.arrays import Array, pooled
from sixnd.dedup.engine.kernels.intrinsics import (
    at_least_of_64,
    count_ones,
    eight_bytes,
    length_within_16,
    letters_of_16,
    letters_of_64,
    mix,
    nonzero_of_64,
    prefetch,
    trailing_zeros,
)
from sixnd.dedup.engine.kernels.jit import helper, kernel, subroutine
from sixnd.dedup.settings import Unit
from sixnd.dedup.text.alphabet import BYTES_PER_BYTE, WIDE_SYMBOL, WITH_SYMBOLS, WITHOUT_SYMBOLS
from sixnd.dedup.text.codes import MOST_CODES, Words, new_vocabulary, put_word, slot_of
from sixnd.dedup.text.folding import PADDING, TOO_LONG, UNKNOWN, fold
from sixnd.dedup.text.marks import NO_MARKS, marks_of
from sixnd.dedup.text.texts import Texts

_WORDS, _SYMBOLS, _CHARACTERS = range(3)
_UNITS = {"words": _WORDS, "symbols": _SYMBOLS, "characters": _CHARACTERS}
_CODES_PER_BYTE = {"words": 0.5, "symbols": 1.0, "characters": 1.5}  # more than real texts take

_STRETCH = 2048  # bytes whose words are hashed while their slots are on the way to the cache
_LISTED = 16  # words; 64 bytes of prose seldom have more
_READ_AHEAD = 64 + 16  # words are found 64 bytes at a time, and each is read 16 at a time

# Arbitrary odd numbers. They are not UTF-8, so no word can cancel them.
WORD_KEYS = np.uint64(0xC2B2AE3D27D4FF4F), np.uint64(0x9E3779B97F4AFE15)
# Row n keeps the first n bytes of two 64-bit halves.
FIRST_BYTES = np.tril(np.full((17, 16), 0xFF, np.uint8), -1).view(np.uint64).ravel()
_CHARACTER_BYTES = np.repeat([1, 2, 3, 4], [0xC0, 0x20, 0x10, 0x10])  # by the first
_ONE = np.uint64(1)


@helper
def _absorb(state: np.uint64, folded: Array, start: int, size: int) -> np.uint64:
    """Add up to 16 bytes to a hash."""
    low = eight_bytes(folded, start) & FIRST_BYTES[np.uint64(2 * size)]
    high = eight_bytes(folded, start + 8) & FIRST_BYTES[np.uint64(2 * size + 1)]
    return np.uint64(mix(low ^ WORD_KEYS[0], high ^ WORD_KEYS[1] ^ state))


@helper
def _hash_word(folded: Array, start: int) -> np.uint64:
    state = np.uint64(0)
    while True:
        size = length_within_16(folded, start)
        state = _absorb(state, folded, start, size)
        if size < 16:
            return state
        start += 16


@subroutine
def _hash_words(folded: Array, start: int, stop: int, slots: Array, hashes: Array) -> int:
    """Hash the words that begin in a stretch, and return their count. `hashes` first holds where
    they start, and has room for _LISTED more than there can be."""
    carry, count = np.uint64(start > 0 and folded[start - 1] != 0), 0
    for base in range(start, stop, 64):
        letters = nonzero_of_64(folded, base)
        starts = letters & ~(letters << _ONE | carry)
        carry = letters >> np.uint64(63)
        # Listing more starts than there are costs less than a branch that is missed at the last.
        found = count_ones(starts)
        for first in range(count, count + found, _LISTED):
            for index in range(_LISTED):
                hashes[np.uint64(first + index)] = base + trailing_zeros(starts)
                starts &= starts - _ONE
        count += found
    for index in range(count):
        word = hashes[index] = _hash_word(folded, int(np.int64(hashes[index])))
        prefetch(slots, slot_of(word))
    return count


@subroutine
def _hash_units(
    folded: Array, start: int, stop: int, unit: int, slots: Array, hashes: Array
) -> tuple[int, int]:
    """The same for a text folded with its symbols. Also return how many words begin there."""
    carry = letters_of_64(folded, start - 1) & _ONE if start else np.uint64(0)
    count = words = 0
    for base in range(start, stop, 64):
        filled, letters = nonzero_of_64(folded, base), letters_of_64(folded, base)
        runs = letters & ~(letters << _ONE | carry)
        carry = letters >> np.uint64(63)
        words += count_ones(runs & ~at_least_of_64(folded, base, WIDE_SYMBOL))
        if unit == _SYMBOLS:
            starts = runs | filled & ~letters
        else:  # all but the bytes 0x80 to 0xBF, which go on with a character
            starts = filled & ~at_least_of_64(folded, base, 0x80)
            starts |= at_least_of_64(folded, base, 0xC0)
        while starts:
            at = base + trailing_zeros(starts)
            if unit == _SYMBOLS:
                # An ASCII symbol ends after one byte. A branch on that would often be missed.
                others = ~letters_of_16(folded, at)
                size = trailing_zeros((others | (others & _ONE) << _ONE) & ~_ONE)
            else:
                size = _CHARACTER_BYTES[folded[np.uint64(at)]]
            word = _absorb(np.uint64(0), folded, at, size)
            while size == 16:
                at += 16
                size = trailing_zeros(~letters_of_16(folded, at))
                word = _absorb(word, folded, at, size)
            hashes[np.uint64(count)] = word
            prefetch(slots, slot_of(word))
            starts &= starts - _ONE
            count += 1
    return count, words


@kernel(
    "int64[] int64[] int64 uint8[] int32[] uint8[] uint8[]! uint8[]! uint64[]! "
    "uint16[]! uint64[]! int64[]! uint16[]! int64[][]!"
)
def _split(
    addresses: Array,
    sizes: Array,
    unit: int,
    table: Array,
    places: Array,
    spellings: Array,
    text: Array,
    folded: Array,
    hashes: Array,
    slots: Array,
    vocabulary: Array,
    used: Array,
    codes: Array,
    totals: Array,
) -> tuple[int, int]:
    """Append texts to `codes` until one cannot be. Return how many were, and what stopped the next:
    UNKNOWN, TOO_LONG, or 0 if `codes` is full.

    `table`, `places` and `spellings` are an alphabet's, and `slots`, `vocabulary` and `used` a
    vocabulary's. `text` and `folded` are scratch for `fold`, and `hashes` for a stretch.
    `totals[row + 1]` gets where the row's codes end, its units and its words; `totals[0, 0]` says
    where the first starts.
    """
    for row in range(len(sizes)):
        end, units, words = totals[row, 0], 0, 0
        address, size = addresses[row], sizes[row]
        length = fold(address, size, text, table, places, spellings, unit != _WORDS, folded)
        if length < 0:
            return row, length
        for index in range(length, length + _READ_AHEAD):
            folded[np.uint64(index)] = 0
        for start in range(0, length, _STRETCH):
            stop = min(start + _STRETCH, length)
            if unit == _WORDS:
                count = found = _hash_words(folded, start, stop, slots, hashes)
            else:
                count, found = _hash_units(folded, start, stop, unit, slots, hashes)
            if end + count * MOST_CODES > len(codes):
                return row, 0  # the words that the vocabulary has taken get the same codes again
            for index in range(count):
                end = put_word(hashes[np.uint64(index)], slots, vocabulary, used, codes, end)
            units, words = units + count, words + found
        totals[row + 1, 0], totals[row + 1, 1], totals[row + 1, 2] = end, units, words
    return len(sizes), 0


class Splitter:
    """Collects the words of texts that come a few at a time, under one vocabulary. A text of
    fewer words than `marked_below` has its marks found too."""

    def __init__(
        self, expected_bytes: int = 0, unit: Unit = "words", marked_below: int = 0
    ) -> None:
        self._marked_below, self._marks = marked_below, [np.zeros(0, np.uint64)]
        self._unit = _UNITS[unit]
        self._alphabet = WITHOUT_SYMBOLS if unit == "words" else WITH_SYMBOLS
        self._codes_per_byte = _CODES_PER_BYTE[unit]
        self._vocabulary = new_vocabulary()
        self._codes = pooled(int(expected_bytes * self._codes_per_byte), np.uint16)
        self._totals = [np.zeros((1, 3), np.int64)]
        self._end = self._text_bytes = 0

    def add(self, texts: Texts) -> None:
        before = len(self._totals)
        row, room = 0, int(texts.sizes.max(initial=0)) + _STRETCH
        while row < len(texts):
            done, obstacle = self._attempt(texts.addresses[row:], texts.sizes[row:], room)
            row += done
            if obstacle == UNKNOWN:
                self._alphabet.learn(texts[row])
            elif obstacle == TOO_LONG:
                room *= 2
            elif row < len(texts):
                larger = pooled(2 * len(self._codes) + int(texts.sizes[row]), np.uint16)
                larger[: self._end] = self._codes[: self._end]
                self._codes = larger
        if self._marked_below and len(texts):
            short = np.concatenate(self._totals[before:])[:, 2] < self._marked_below
            self._marks.append(np.full(len(texts), NO_MARKS, np.uint64))
            self._marks[-1][short] = marks_of(texts.take(short))

    def _attempt(self, addresses: Array, sizes: Array, room: int) -> tuple[int, int]:
        tables = self._alphabet.table, self._alphabet.places, self._alphabet.spellings
        text = pooled(room + PADDING, np.uint8)
        folded = pooled(room * BYTES_PER_BYTE + PADDING, np.uint8)
        totals = np.empty((len(sizes) + 1, 3), np.int64)
        totals[0] = self._end
        buffers = text, folded, np.empty(_STRETCH, np.uint64), *self._vocabulary, self._codes
        done, obstacle = _split(addresses, sizes, self._unit, *tables, *buffers, totals)
        self._totals.append(totals[1 : done + 1].copy())
        self._end = int(totals[done, 0])
        self._text_bytes += int(sizes[:done].sum())
        return done, obstacle

    def outgrew(self, least_bytes: int) -> bool:
        """Whether the codes take more room than this and than their texts call for, which they do
        once the vocabulary is full of other words than those that now come."""
        return self._end > self._codes_per_byte * max(self._text_bytes, least_bytes)

    def words(self) -> Words:
        bounds, counts, plain = np.concatenate(self._totals).T.copy()
        _, hashes, [used] = self._vocabulary
        plain = plain[:0] if self._unit == _WORDS else plain[1:]
        marks = np.concatenate(self._marks)
        return Words(self._codes[: self._end], bounds, counts[1:], hashes[:used], plain, marks)


def split(texts: Texts, unit: Unit = "words") -> Words:
    splitter = Splitter(int(texts.sizes.sum()), unit)
    splitter.add(texts)
    return splitter.words()
