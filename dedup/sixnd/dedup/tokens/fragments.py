"""Counts tokens a fragment at a time, and remembers the counts, so that few bytes are tokenized.

A fragment is about a word, with the space or the symbols before it. `cut_points` says where one
ends, so that a text has the sum of its fragments' tokens. A new fragment is cut into `splinters`,
which are counted in the same way, and only a new splinter goes to the tokenizer.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sixnd.dedup.engine.kernels.arrays import Array, pooled
from sixnd.dedup.engine.kernels.intrinsics import (
    at_least_of_64,
    between_of_64,
    copy_16_bytes,
    copy_from_address,
    eight_bytes,
    letters_of_64,
    likely,
    mix,
    prefetch,
    trailing_zeros,
)
from sixnd.dedup.engine.kernels.jit import bundle, helper, kernel, subroutine
from sixnd.dedup.text.split import FIRST_BYTES, WORD_KEYS
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.tokens.cut_points import GPT2, SEPARATOR, CutPoints
from sixnd.dedup.tokens.splinters import CUT, Splinters

_SLOT_BITS = 21
_STRETCH = 1024  # bytes whose fragments are hashed while their slots are on the way to the cache
_NEW_BYTES = 2**17  # about so many are counted at once
_WAITS = 2**16
_PADDING = 128  # bytes are read 64 at a time

# Arbitrary odd numbers that are not UTF-8, as WORD_KEYS are.
_CHECK_KEYS = np.uint64(0xA0761D6478BDF62F), np.uint64(0xE7037ED1A0B4F8DB)
_SEPARATOR = np.frombuffer(SEPARATOR.encode(), np.uint8)
_ONE = np.uint64(1)
_PENDING = np.uint64(2**31)  # a text is shorter than this, in bytes and so in tokens
_VALUE = np.uint64(2**32 - 1)


class Round(NamedTuple):
    """What one thread gathers until it has enough new fragments to count."""

    # Two numbers a slot: one hash, and then half of another above the count. So a fragment is
    # known by 117 bits, much as a text is by 128, and all threads share the slots with no lock:
    # one that is half written matches nothing. A new fragment takes its slot at once, with
    # _PENDING and its number in place of the count.
    slots: Array
    ends: Array  # of the fragments of a stretch
    hashes: Array  # two for each of them
    new_hashes: Array  # two for each new fragment
    waits: Array  # a row and a number, for each time that a new fragment turned up
    tally: Array  # the bytes of the new fragments, their number, and that of the waits
    openers: Array  # the bytes that a fragment may start with
    lines: bool  # one starts at a line feed that follows a visible character
    gap: int  # 1 if instead each follows a CUT, which is no part of it


ROUND = bundle(
    Round, "uint64[]! int64[]! uint64[]! uint64[]! int64[][]! int64[]! uint8[]! boolean int64"
)


@helper
def _letters(text: Array, index: int) -> np.uint64:
    """A bit for each of the next 64 bytes that is a letter or a digit, or is not ASCII."""
    return np.uint64(letters_of_64(text, index) | between_of_64(text, index, 0x41, 0x5A))


@helper
def _after_wide_space(text: Array, at: int) -> bool:
    """Whether the character before, which is not ASCII, lies in a block that has white space."""
    lead, second = text[max(at - 3, 0)], text[at - 2]
    ogham, general = lead == 0xE1 and second == 0x9A, 0xE2 <= lead <= 0xE3 and second <= 0x81
    return bool(second == 0xC2 or ogham or general)


@helper
def _slot(check: np.uint64) -> np.uint64:
    return (check & np.uint64(2**_SLOT_BITS - 1)) << _ONE


@helper
def _cuts(text: Array, base: int, lines: bool) -> np.uint64:
    """A bit for each of the next 64 bytes that starts a fragment if it is an opener."""
    visible, wide = at_least_of_64(text, base - 1, 0x21), at_least_of_64(text, base - 1, 0x80)
    feed = 0x0A if lines else 0x20
    blank = between_of_64(text, base, 0x20, 0x20) | between_of_64(text, base, feed, feed)
    cuts = blank & visible | _letters(text, base - 1) & ~wide & ~_letters(text, base)
    doubtful = cuts & wide
    while doubtful:
        bit = trailing_zeros(doubtful)
        cuts ^= np.uint64(_after_wide_space(text, base + bit)) << np.uint64(bit)
        doubtful &= doubtful - _ONE
    return np.uint64(cuts)


@subroutine
def _find_ends(text: Array, size: int, start: int, work: Round) -> int:
    """List where fragments end in a stretch, and return how many do. Zeros follow the text."""
    count = 0
    for base in range(start, min(start + _STRETCH, size), 64):
        cuts = at_least_of_64(text, base, CUT) if work.gap else _cuts(text, base, work.lines)
        while cuts:
            end = work.ends[np.uint64(count)] = base + trailing_zeros(cuts)
            cuts &= cuts - _ONE
            count += work.openers[text[np.uint64(end)]]
    work.ends[count] = size
    return count + (start + _STRETCH >= size)


@subroutine
def _hash(text: Array, at: int, count: int, work: Round) -> None:
    """Hash `count` fragments, of which the first starts `at`."""
    for index in range(count):
        at, end = at + work.gap, work.ends[np.uint64(index)]
        key, check = np.uint64(end - at) * _CHECK_KEYS[0], np.uint64(end - at) * WORD_KEYS[1]
        while True:
            size = min(end - at, 16)
            low = eight_bytes(text, at) & FIRST_BYTES[np.uint64(2 * size)]
            high = eight_bytes(text, at + 8) & FIRST_BYTES[np.uint64(2 * size + 1)]
            key = mix(low ^ WORD_KEYS[0], high ^ WORD_KEYS[1] ^ key)
            check = mix(high ^ _CHECK_KEYS[0], low ^ _CHECK_KEYS[1] ^ check)
            at += 16
            if at >= end:
                break
        work.hashes[np.uint64(2 * index)], work.hashes[np.uint64(2 * index + 1)] = key, check
        at = end
        prefetch(work.slots, _slot(check))


@subroutine
def _look_up(text: Array, first: int, count: int, row: int, work: Round, new: Array) -> int:
    """Return the tokens of those fragments of a stretch whose counts are known."""
    slots, ends, hashes, new_hashes, waits, tally, _, _, gap = work
    tokens = np.uint64(0)
    for index in range(count):
        key, check = hashes[np.uint64(2 * index)], hashes[np.uint64(2 * index + 1)]
        slot, upper = _slot(check), check & ~_VALUE
        value = slots[slot + _ONE] ^ upper
        if likely((slots[slot] == key) & (value < _PENDING)):
            tokens += value
            continue
        number = np.int64(value & np.uint64(_WAITS - 1))  # perhaps of another fragment or round
        if (
            number >= tally[1]
            or new_hashes[2 * number] != key
            or new_hashes[2 * number + 1] != check
        ):
            number, at = tally[1], tally[0]
            slots[slot], slots[slot + _ONE] = key, upper | _PENDING | np.uint64(number)
            new_hashes[2 * number], new_hashes[2 * number + 1] = key, check
            start = (ends[index - 1] if index else first) + gap
            new[at], new[at + 1] = _SEPARATOR[0] if gap else CUT, _SEPARATOR[1]
            at, size = at + 1 + gap, ends[index] - start
            for done in range(0, size, 16):
                copy_16_bytes(text, start + done, new, at + done)
            tally[0], tally[1] = at + size, number + 1
        waits[tally[2], 0], waits[tally[2], 1] = row, number
        tally[2] += 1
    return int(np.int64(tokens))


@kernel(f"int64[] int64[] int64 int64 {ROUND} uint8[]! uint8[]! int64[]!")
def _count_known(
    addresses: Array,
    sizes: Array,
    row: int,
    first: int,
    work: Round,
    text: Array,
    new: Array,
    counts: Array,
) -> tuple[int, int]:
    """Go on from the fragment at byte `first` of a row, until enough are new. Return where next.

    `text` holds that row from the call before, unless `first` is 0. It has room for the longest
    text and _PADDING, and `new` for that, _NEW_BYTES, and a stretch with a CUT for each byte.
    """
    work.tally[0] = work.tally[1] = work.tally[2] = 0
    while row < len(sizes):
        size = sizes[row]
        if not first:
            copy_from_address(addresses[row], size, text)
            for index in range(size, size + _PADDING):
                text[np.uint64(index)] = 0
        for start in range(first + 1, size + 1, _STRETCH):
            count = _find_ends(text, size, start, work)
            _hash(text, first, count, work)
            counts[row] += _look_up(text, first, count, row, work, new)
            first = work.ends[count - 1] if count else first
            if work.tally[0] >= _NEW_BYTES or work.tally[2] + _STRETCH >= _WAITS:
                return (row, first) if first < size else (row + 1, 0)
            if first == size:
                break
        row, first = row + 1, 0
    return row, 0


@kernel(f"int64[] {ROUND} int64[]!")
def _learn(found: Array, work: Round, counts: Array) -> None:
    """Remember the count that was `found` for each new fragment, and add it where it is awaited."""
    for number in range(len(found)):
        key, check = work.new_hashes[2 * number], work.new_hashes[2 * number + 1]
        work.slots[_slot(check)] = key
        work.slots[_slot(check) + _ONE] = check & ~_VALUE | np.uint64(found[number])
    for index in range(work.tally[2]):
        counts[work.waits[index, 0]] += found[work.waits[index, 1]]


class FragmentCounter:
    """`encode` gives a text's token ids, with `separator` for each SEPARATOR."""

    def __init__(self, encode: Callable[[str], Array], separator: int, cuts: CutPoints) -> None:
        self._encode, self._separator, self._lines = encode, separator, cuts.pattern == GPT2
        self._openers = np.zeros(256, np.uint8)
        self._openers[[*cuts.openers.encode(), CUT]] = 1
        self._splinters = Splinters(cuts)
        self._slots = np.zeros(2 << _SLOT_BITS, np.uint64)

    def __call__(self, array: pa.Array, wanted: Array) -> Array:
        texts = Texts.of_arrays([array]).take(wanted)
        return self._count(texts.addresses, texts.sizes, 0, self._by_splinters)

    def _count(
        self, addresses: Array, sizes: Array, gap: int, count_new: Callable[..., Array]
    ) -> Array:
        """`count_new` is given a buffer of fragments, their bytes and their number. Each follows a
        CUT or, if there is a `gap`, the SEPARATOR."""
        stretch = np.empty(_STRETCH + 1, np.int64), np.empty(2 * _STRETCH + 2, np.uint64)
        lists = pooled(2 * _WAITS, np.uint64), pooled(2 * _WAITS, np.int64).reshape(-1, 2)
        tally = np.zeros(3, np.int64)
        work = Round(self._slots, *stretch, *lists, tally, self._openers, self._lines, gap)
        room = int(sizes.max(initial=0)) + _PADDING
        text, new = pooled(room, np.uint8), pooled(room + _NEW_BYTES + 2 * _STRETCH, np.uint8)
        counts, row, first = np.zeros(len(sizes), np.int64), 0, 0
        while row < len(sizes):
            row, first = _count_known(addresses, sizes, row, first, work, text, new, counts)
            if tally[1]:
                _learn(count_new(new, *tally[:2].tolist()), work, counts)
        return counts

    def _by_splinters(self, new: Array, size: int, count: int) -> Array:
        cut, bounds, pads = self._splinters.of(new, size, count)
        counts = self._count(cut.ctypes.data + bounds[:-1], np.diff(bounds), 1, self._by_tokenizer)
        counts -= pads * self._pad_tokens
        return counts

    @cached_property
    def _pad_tokens(self) -> int:
        return len(self._encode(self._splinters.pad))

    def _by_tokenizer(self, new: Array, size: int, count: int) -> Array:
        ids = self._encode(str(new[:size].data, "utf-8"))
        starts = np.flatnonzero(ids == self._separator)
        if len(starts) != count:
            raise ValueError("it loses a token that was added to it")
        return np.diff(starts, append=len(ids)) - 1
