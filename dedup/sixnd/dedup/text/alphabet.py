"""The rule's words as a table: for each code point, the bytes that it adds to a folded text.

A folded text holds the words in UTF-8 with zero bytes between them. With symbols it holds those
too: an ASCII one as itself, and any other between zeros, in four bytes that start with WIDE_SYMBOL
or more. NFKD and case folding work a code point at a time but for the order of combining marks,
which the kernel checks. The table is filled as characters turn up, since all of Unicode would take
seconds.
"""

import threading
import unicodedata

import numpy as np
import regex

from sixnd.dedup.text.scripts import UNSPACED

# A row holds up to 12 folded bytes, then these fields.
ROW_BYTES = 16
LENGTH, FLAGS, FIRST_CLASS, LAST_CLASS = range(12, ROW_BYTES)

FITS = 1  # the row can stand for the code point
ALONE = 2  # ends with a letter that is a word on its own, or with that letter's marks
MARK = 4  # starts with a mark, or with something that canonical ordering may move
JOINS = 8  # starts with a mark, which belongs to the letter before it
ONLY_MARKS = 16
KNOWN = 32  # the row is filled; one that does not fit stands for nothing until it is decomposed
HEEDS_MARKS = 64  # a MARK that follows may join it, or belong before its last
ONE_CLASS = 128  # is one mark, which canonical ordering may move

BYTES_PER_BYTE = 3  # no row is longer than this for each byte of the code point's UTF-8
WIDE_SYMBOL = 0xF8  # no byte of UTF-8 is as great

_POINTS = 0x110000
_ASCII = bytes(range(0x80))
_SPELLING_BYTES = 2**18  # those of all Unicode take 140 kB
_KIND = regex.compile(
    rf"(?P<mark>\p{{M}})|(?P<alone>[{UNSPACED}&&[\p{{L}}\p{{N}}]])|(?P<letter>[\p{{L}}\p{{N}}])"
    r"|(?P<symbol>\P{White_Space})|.",
    regex.V1 | regex.DOTALL,
)


def _symbol(point: int) -> bytes:
    if point < 0x80:
        return bytes([point or 0x20])  # a space is free to stand for NUL
    tail = (0x80 | point >> shift & 0x3F for shift in (12, 6, 0))
    return bytes([0, WIDE_SYMBOL | point >> 18, *tail, 0])


def _row(character: str, symbols: bool) -> bytes:
    decomposed = unicodedata.normalize("NFKD", character)
    kinds, folded, alone = [], b"", False
    for match in _KIND.finditer(decomposed.casefold()):
        kind, letter = match.lastgroup, match[0].encode()
        if kind == "alone":
            folded += b"\0" + letter + b"\0"
        elif kind == "mark" and alone:
            folded = folded[:-1] + letter + b"\0"
        elif kind == "symbol":
            folded += _symbol(ord(match[0])) if symbols else b"\0"
        else:
            folded += letter if kind else b"\0"
        alone = kind == "alone" or (kind == "mark" and alone)
        kinds.append(kind)

    joins, room = kinds[0] == "mark", min(LENGTH, BYTES_PER_BYTE * len(character.encode()))
    if len(folded) > room or (joins and "letter" in kinds):
        return bytes(LENGTH) + bytes([0, KNOWN, 0, 0])
    first_class, last_class = map(unicodedata.combining, (decomposed[0], decomposed[-1]))
    flags = KNOWN | FITS | ALONE * alone | MARK * bool(joins or first_class) | JOINS * joins
    flags |= ONLY_MARKS * (set(kinds) == {"mark"}) | HEEDS_MARKS * bool(alone or last_class)
    flags |= ONE_CLASS * bool(kinds == ["mark"] and first_class)
    return folded.ljust(LENGTH, b"\0") + bytes([len(folded), flags, first_class, last_class])


class Alphabet:
    """The tables, which only grow. Their untouched pages cost no memory."""

    def __init__(self, symbols: bool) -> None:
        self.table = np.zeros(_POINTS * ROW_BYTES, np.uint8)
        # A code point that NFKD changes has a place in `spellings`: a length, then that much UTF-8.
        self.places = np.zeros(_POINTS, np.int32)
        self.spellings = np.zeros(_SPELLING_BYTES, np.uint8)
        self._symbols, self._spelt = symbols, 1
        self._filled: set[str] = set()
        self._filling = threading.Lock()

    def learn(self, text: str) -> None:
        """Fill the tables for the text's code points, and for those of its NFKD form."""
        # A set is slow to build, and most of a long text is often ASCII.
        new = set((_ASCII + text.encode().translate(None, _ASCII)).decode()) - self._filled
        new.update(*[unicodedata.normalize("NFKD", character) for character in new])
        with self._filling:
            for character in new - self._filled:
                self._spell(character)
                self._fill(ord(character) * ROW_BYTES, _row(character, self._symbols))
            self._filled.update(new)

    def _fill(self, start: int, row: bytes) -> None:
        table = self.table.data
        table[start : start + ROW_BYTES] = row[:FLAGS] + b"\0" + row[FLAGS + 1 :]
        table[start + FLAGS] = row[FLAGS]  # last: it tells other threads that the row is whole

    def _spell(self, character: str) -> None:
        if (decomposed := unicodedata.normalize("NFKD", character)) != character:
            spelling, place = decomposed.encode(), self._spelt
            self._spelt += 1 + len(spelling)
            self.spellings[place : self._spelt] = len(spelling), *spelling
            self.places[ord(character)] = place


WITHOUT_SYMBOLS, WITH_SYMBOLS = Alphabet(symbols=False), Alphabet(symbols=True)
