"""The rule's words as a table: for each code point, the bytes that it adds to a folded text.

A folded text holds the words in UTF-8 with zero bytes between them. NFKD and case folding work a
code point at a time but for the order of combining marks, which the kernel checks. The table is
filled as characters turn up, since all of Unicode would take seconds.
"""

import threading
import unicodedata

import numpy as np
import regex

from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.text.scripts import UNSPACED

# A row holds up to 12 folded bytes, then these fields.
ROW_BYTES = 16
LENGTH, FLAGS, FIRST_CLASS, LAST_CLASS = range(12, ROW_BYTES)

KNOWN = 1  # the row is filled, and can stand for the code point
ALONE = 2  # ends with a letter that is a word on its own, or with that letter's marks
MARK = 4  # starts with a mark, or with something that canonical ordering may move
JOINS = 8  # starts with a mark, which belongs to the letter before it
ONLY_MARKS = 16

# No row is longer than this, or holds more words, for each byte of the code point's UTF-8.
BYTES_PER_BYTE = 3
WORDS_PER_BYTE = 1

_STRETCH = 2**20  # characters at a time, since sorting them takes 30 bytes each
_KIND = regex.compile(
    rf"(?P<mark>\p{{M}})|(?P<alone>[{UNSPACED}&&[\p{{L}}\p{{N}}]])|(?P<letter>[\p{{L}}\p{{N}}])|.",
    regex.V1 | regex.DOTALL,
)

TABLE = np.zeros(2**21 * ROW_BYTES, np.uint8)  # untouched pages cost no memory
_filled: set[str] = set()
_filling = threading.Lock()


def _row(character: str) -> bytes:
    decomposed = unicodedata.normalize("NFKD", character)
    kinds, folded, alone = [], b"", False
    for match in _KIND.finditer(decomposed.casefold()):
        kind, letter = match.lastgroup, match[0].encode(errors="surrogatepass")
        if kind == "alone":
            folded += b"\0" + letter + b"\0"
        elif kind == "mark" and alone:
            folded = folded[:-1] + letter + b"\0"
        else:
            folded += letter if kind else b"\0"
        alone = kind == "alone" or (kind == "mark" and alone)
        kinds.append(kind)

    size = len(character.encode(errors="surrogatepass"))
    words = len([word for word in folded.split(b"\0") if word])
    joins = kinds[0] == "mark"
    fits = len(folded) <= min(LENGTH, BYTES_PER_BYTE * size) and words <= WORDS_PER_BYTE * size
    if not fits or (joins and "letter" in kinds):
        return bytes(ROW_BYTES)
    first_class, last_class = map(unicodedata.combining, (decomposed[0], decomposed[-1]))
    flags = KNOWN | ALONE * alone | MARK * bool(joins or first_class) | JOINS * joins
    flags |= ONLY_MARKS * (set(kinds) == {"mark"})
    return folded.ljust(LENGTH, b"\0") + bytes([len(folded), flags, first_class, last_class])


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def learn(text: str) -> None:
    """Fill the table for the text's code points."""
    present: set[str] = set()
    for start in range(0, len(text), _STRETCH):
        points = _code_points(text[start : start + _STRETCH])
        unknown = points[TABLE[FLAGS::ROW_BYTES][points] == 0]
        present.update(unknown.tobytes().decode("utf-32-le"))
    with _filling:
        if new := sorted(present - _filled):
            points, table = _code_points("".join(new)), TABLE.reshape(-1, ROW_BYTES)
            rows = np.frombuffer(b"".join(map(_row, new)), np.uint8).reshape(-1, ROW_BYTES)
            # Other threads are reading: the flags say that a row is whole, so they go last.
            for fields in (slice(FLAGS), slice(FLAGS + 1, None), FLAGS):
                table[points, fields] = rows[:, fields]
            _filled.update(new)


def _in_canonical_order(text: str) -> str:
    points = _code_points(text)
    classes = TABLE[FIRST_CLASS::ROW_BYTES][points]
    order = np.argsort(np.cumsum(classes == 0) * 256 + classes, kind="stable")
    return points[order].tobytes().decode("utf-32-le")


def decompose(text: str) -> str:
    """Return the text's NFKD form, for which the table always suffices.

    unicodedata orders a run of marks in quadratic time, so it is given one character at a time.
    """
    text = text.translate({ord(c): unicodedata.normalize("NFKD", c) for c in set(text)})
    learn(text)
    ordered, start = [], 0
    while start < len(text):
        stop = start + _STRETCH
        while stop < len(text) and unicodedata.combining(text[stop]):  # never cut a run of marks
            stop += 1
        ordered.append(_in_canonical_order(text[start:stop]))
        start = stop
    return "".join(ordered)
