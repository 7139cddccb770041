"""A digest of each text's marks, which decide its meaning though its words leave them out.

Marks are the numbers, signs, brackets, emoji and English words of assent or denial, in order. A
hyphen is one unless it joins two letters. They are found in the text's case-folded NFKD form.
"""

import threading
import unicodedata

import numpy as np
import regex

from sixnd.dedup.engine.kernels.arrays import Array, pooled
from sixnd.dedup.engine.kernels.intrinsics import (
    at_least_of_64,
    between_of_64,
    copy_from_address,
    likely,
    mix,
    trailing_zeros,
)
from sixnd.dedup.engine.kernels.jit import helper, kernel
from sixnd.dedup.text.folding import PADDING, decode_wide
from sixnd.dedup.text.shingles import SHINGLE_BASE
from sixnd.dedup.text.texts import Texts

NO_MARKS = 0

# A folded character is its code point << 16, a byte that spells it << 8, and these flags.
_NUMBER, _SIGN, _HYPHEN, _LETTER, _ACCENT, _IN_WORD, _LAST = (1 << bit for bit in range(7))
_CLASSES = r"\p{N}", r"[\p{S}\p{Ps}\p{Pe}*/%&--\p{Quotation_Mark}`]", "-", r"\p{L}", r"\p{M}", r"\w"
_KIND = regex.compile("".join(f"(?=({each})?)" for each in _CLASSES), regex.V1)
_POINTS, _DASH, _ONE = 0x110000, ord("-"), np.uint64(1)
# What is part of a mark, or may be once it is folded.
_NOTABLE = regex.compile(rf"{'|'.join(_CLASSES[:3])}|[a-z'\u2019](?!\p{{M}})", regex.V1)

# A word is the number that its bytes make, and these have a slot each. The t is that of "isn't".
_T, _N_APOSTROPHE_T, _SLOT_SHIFT = ord("t"), int.from_bytes(b"n't"), 58
_WORDS = np.full(2 ** (64 - _SLOT_SHIFT), -1)
_LISTED = b"yes", b"no", b"not", b"never", b"true", b"false"
_STARTS = np.array(sorted({(word[0], word[1]) for word in _LISTED}))
for _word in map(int.from_bytes, (*_LISTED, b"t")):
    _WORDS[_word * int(SHINGLE_BASE) % 2**64 >> _SLOT_SHIFT] = _word


class _Spellings:
    """Each code point's folded characters, which are learnt as they turn up."""

    def __init__(self) -> None:
        self.places = np.zeros(_POINTS, np.int32)  # negative if it is no part of any mark
        self.characters = np.zeros(_POINTS + 2**16, np.int64)
        self._used, self._filling = 1, threading.Lock()

    def learn(self, text: str) -> None:
        with self._filling:
            for point in map(ord, {*text, *map(chr, range(0x80))}):
                if not self.places[point]:
                    spelling = unicodedata.normalize("NFKD", chr(point)).casefold()
                    folded = [*map(_described, spelling)]
                    folded[-1] |= _LAST
                    place, self._used = self._used, self._used + len(folded)
                    self.characters[place : self._used] = folded
                    # Last, since it tells other threads that they are whole.
                    self.places[point] = place if _NOTABLE.search(spelling) else -place


def _described(character: str) -> int:
    found = _KIND.findall(character)[0]
    byte = min(ord(character.replace("\u2019", "'")), 0x80)
    return ord(character) << 16 | byte << 8 | sum(1 << n for n, each in enumerate(found) if each)


_SPELLINGS = _Spellings()


@helper
def _with(digest: np.uint64, mark: int) -> np.uint64:
    return np.uint64(mix(digest ^ np.uint64(mark), SHINGLE_BASE) + SHINGLE_BASE)


@helper
def _either_case(text: Array, at: int, letter: int) -> np.uint64:
    capitals = between_of_64(text, at, letter - 0x20, letter - 0x20)
    return np.uint64(capitals | between_of_64(text, at, letter, letter))


@helper
def _notable(text: Array, at: int) -> np.uint64:
    """A bit for each of the next 64 bytes that may start a mark. Most bytes cannot."""
    small, found = between_of_64(text, at, 0x61, 0x7A), np.uint64(0)
    for word in range(len(_STARTS)):
        first, second = _STARTS[word, 0], _STARTS[word, 1]
        found |= _either_case(text, at, first) & _either_case(text, at + 1, second)
    plain = small | between_of_64(text, at, 0x41, 0x5A) | between_of_64(text, at, 0x80, 0xBF)
    plain |= between_of_64(text, at, 0x2C, 0x2C) | between_of_64(text, at, 0x2E, 0x2E)  # , and .
    return np.uint64(found & ~(small << _ONE) | at_least_of_64(text, at, 0x21) & ~plain)


@helper
def _take_run(
    text: Array, read: int, digest: np.uint64, places: Array, characters: Array
) -> tuple[int, np.uint64]:
    """Add the marks from here through the next ASCII blank, beyond which nothing carries over.
    Return where that ends, or 0 if a character is not learnt."""
    word = recent = before = 0
    after_letter = after_hyphen = False
    while True:
        point, count = int(np.int64(text[np.uint64(read)])), 1
        if not likely(point < 0x80):
            point, count = decode_wide(text, read)
        read, place, character = read + count, abs(np.int64(places[np.uint64(point)])), 0
        if not place:
            return 0, digest
        while not character & _LAST:
            character, place = characters[np.uint64(place)], place + 1
            ended = 0 if character & _IN_WORD else word
            listed = _WORDS[np.uint64(ended) * SHINGLE_BASE >> np.uint64(_SLOT_SHIFT)] == ended
            if character & (_NUMBER | _SIGN | _HYPHEN) | listed | after_hyphen:
                if after_hyphen and not character & _LETTER:
                    digest = _with(digest, _DASH)
                if listed and (ended != _T or recent & 0xFFFFFF == _N_APOSTROPHE_T):
                    digest = _with(digest, ended << 22)
                after_hyphen = after_letter and character & _HYPHEN != 0
                if character & (_NUMBER | _SIGN | _HYPHEN) and not after_hyphen:
                    goes_on = character & before & _NUMBER  # 1 2 is not 12
                    digest = _with(digest, character >> 16 | goes_on << 21)
            recent = recent << 8 | character >> 8 & 0xFF
            word = word << 8 | recent & 0xFF if character & _IN_WORD else 0
            after_letter = character & (_LETTER | _ACCENT * after_letter) != 0
            before = character
        if point <= 0x20:
            return read, digest


@kernel("int64[] int64[] int32[] int64[] uint8[]! uint64[]!")
def _digest(
    addresses: Array, sizes: Array, places: Array, characters: Array, text: Array, digests: Array
) -> int:
    """Fill `digests` until a text has a character that is not learnt, and return how many were
    filled. `text` is scratch, with PADDING beyond the longest."""
    for row in range(len(sizes)):
        size, digest, read = sizes[row], np.uint64(NO_MARKS), 0
        copy_from_address(addresses[row], size, text)
        for index in range(size, size + 64):
            text[np.uint64(index)] = 0
        for base in range(0, size, 64):
            notable = _notable(text, base)
            while notable:
                at, notable = base + trailing_zeros(notable), notable & notable - _ONE
                wide = text[np.uint64(at)] >= 0x80
                if at < read or (wide and places[np.uint64(decode_wide(text, at)[0])] < 0):
                    continue
                while at > read and text[np.uint64(at - 1)] > 0x20:
                    at -= 1
                read, digest = _take_run(text, at, digest, places, characters)
                if not read:
                    return row
        digests[row] = digest
    return len(sizes)


def marks_of(texts: Texts) -> Array:
    """Return a 64-bit digest for each text."""
    digests, row = np.empty(len(texts), np.uint64), 0
    text = pooled(int(texts.sizes.max(initial=0)) + PADDING, np.uint8)
    tables = _SPELLINGS.places, _SPELLINGS.characters
    while True:
        row += _digest(texts.addresses[row:], texts.sizes[row:], *tables, text, digests[row:])
        if row == len(texts):
            return digests
        _SPELLINGS.learn(texts[row])
