"""What a rewording keeps of a text: its numbers, however written, and how its words start."""

from functools import reduce
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from sixnd.dedup.engine.kernels.arrays import Array, pooled
from sixnd.dedup.engine.kernels.intrinsics import mix, put_eight_bytes
from sixnd.dedup.engine.kernels.jit import helper, kernel
from sixnd.dedup.stages.decontaminate.keys import directory_of, distinct, key_of
from sixnd.dedup.text.alphabet import BYTES_PER_BYTE, WIDE_SYMBOL, WITH_SYMBOLS
from sixnd.dedup.text.folding import PADDING, TOO_LONG, UNKNOWN, fold
from sixnd.dedup.text.shingles import SHINGLE_BASE
from sixnd.dedup.text.texts import Texts

LETTERS = 5  # of a word
_TEXT_BITS, _TERM_BITS = np.uint64(24), np.uint64(40)
_NUMBER = np.uint64(1)  # set in the term of a number, but for 0 and 1, which nearly any text has
_YEAR = np.uint64(2)  # set too in what may be a year, which any text on the same events has
_NO_WORDS = np.zeros(0, np.bool_), np.zeros(0, np.int64)

_COUNTED = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
# A few items cannot show that these, and single letters, say nothing.
_COMMON = """about after all also an and any are as at be been but by can could did do does each
    for from had has have he her him his how if in into is it its many much not of on or she so
    than that the their them then there these they this to was we were what when which who will
    with would you st nd rd th"""
# A negative value multiplies the number before it.
_SPELT: dict[str, float] = {
    **dict.fromkeys([*_COMMON.split(), *ascii_lowercase], np.nan),
    **{word: number for number, word in enumerate(_COUNTED.split())},
    **{word: 10 * number for number, word in enumerate(_TENS.split(), 2)},
    **dict.fromkeys(("twice", "double", "doubled", "doubles", "half"), 2),
    **dict.fromkeys(("thrice", "triple", "tripled", "triples"), 3),
    "dozen": -12,
    "hundred": -100,
    "thousand": -1e3,
    "million": -1e6,
    "billion": -1e9,
}


def is_number(hashes: Array) -> Array:
    return (hashes >> _TEXT_BITS & _NUMBER).astype(np.bool_)


def is_telling(hashes: Array) -> Array:
    return np.asarray(hashes >> _TEXT_BITS & (_NUMBER | _YEAR) == _NUMBER)


class Terms(NamedTuple):
    """The distinct terms of some texts, in the order of the texts."""

    texts: Array
    hashes: Array


def _hashed(word: str) -> int:
    return reduce(lambda state, byte: (state + byte) * int(SHINGLE_BASE) % 2**64, word.encode(), 0)


_KNOWN = sorted(_SPELT, key=_hashed)
_HASHES = np.array([*map(_hashed, _KNOWN)], np.uint64)
_VALUES = np.array([_SPELT[word] for word in _KNOWN])
_DIRECTORY, _AND = directory_of(_HASHES), _KNOWN.index("and")


@helper
def _is_digit(byte: int) -> bool:
    return 0x30 <= byte <= 0x39


@helper
def _is_letter(byte: int) -> bool:
    return 0x61 <= byte <= 0x7A or 0x80 <= byte < WIDE_SYMBOL


@helper
def _read_digits(folded: Array, at: int) -> tuple[float, int]:
    """Return the value of a number such as 1,200.50, and where it ends."""
    value, scale, is_fraction = 0.0, 1.0, False
    while True:
        digits = 0
        while digits < 4 and _is_digit(folded[at + 1 + digits]):
            digits += 1
        if _is_digit(folded[at]):
            value, scale = 10 * value + (folded[at] - 0x30), scale * (10 if is_fraction else 1)
        elif folded[at] == 0x2E and digits and not is_fraction:
            is_fraction = True
        elif folded[at] != 0x2C or digits != 3 or is_fraction:
            return value / scale, at
        at += 1


@helper
def _read_word(folded: Array, at: int) -> tuple[np.uint64, np.uint64, int]:
    """Return the hashes of a word's start and of all of it, and where it ends."""
    start = whole = np.uint64(0)
    letters = 0
    while _is_letter(folded[at]):
        whole = (whole + np.uint64(folded[at])) * SHINGLE_BASE
        letters += folded[at] & 0xC0 != 0x80
        start = whole if letters <= LETTERS else start
        at += 1
    return start, whole, at


@helper
def _put_terms(folded: Array, length: int, text: int, terms: Array, end: int) -> int:
    at, before, is_spelt = 0, -1.0, False  # the number just before, which a word may go on with
    while at < length:
        is_point = folded[at] == 0x2E and (at == 0 or folded[at - 1] in (0, 0x24))  # as in $.50
        if _is_digit(folded[at + is_point]):
            (value, at), is_spelt = _read_digits(folded, at), False
        elif _is_letter(folded[at]):
            start, whole, at = _read_word(folded, at)
            key = key_of(_HASHES, _DIRECTORY, whole)
            value = _VALUES[key]
            if key < 0:
                term = mix(start, SHINGLE_BASE) >> _TEXT_BITS & ~_NUMBER
                terms[end], end = np.uint64(text) << _TERM_BITS | term, end + 1
            if key < 0 or np.isnan(value):
                before = before if key == _AND and is_spelt and before % 100 == 0 else -1.0
                continue
            if value < 0 < before:  # in "two thousand five hundred", the five alone is multiplied
                low = before % 1000 if 100 <= -value < before else before
                value, end = before - low - value * low, end - 1
            elif is_spelt and before >= 20 and before % (10 if value < 10 else 100) == 0:
                value, end = before + value, end - 1
            value, is_spelt = abs(value), True
        else:
            before = before if folded[at] == 0 or folded[at] == 0x2D else -1.0
            at += 4 if folded[at] >= WIDE_SYMBOL else 1
            continue
        term = mix(np.float64(value).view(np.uint64) + SHINGLE_BASE, SHINGLE_BASE) >> _TEXT_BITS
        term = term & ~_NUMBER if value == 0 or value == 1 else term | _NUMBER
        term = term | _YEAR if 1000 < value < 2100 and value % 50 else term & ~_YEAR
        terms[end], end, before = np.uint64(text) << _TERM_BITS | term, end + 1, value
    return end


@helper
def _erase(folded: Array, length: int, erased: Array) -> None:
    """Take out the words for which `erased` is true."""
    word, is_inside = -1, False
    for at in range(length):
        if folded[at] >= WIDE_SYMBOL:  # its other bytes would pass for letters
            folded[at] = folded[at + 1] = folded[at + 2] = folded[at + 3] = 0
        was_inside, is_inside = is_inside, _is_letter(folded[at]) or _is_digit(folded[at])
        word += is_inside and not was_inside
        if is_inside and word < len(erased) and erased[word]:
            folded[at] = 0


@kernel(
    "int64[] int64[] boolean[] int64[] int64 int64 uint8[] int32[] uint8[] "
    "uint8[]! uint8[]! uint64[]!"
)
def _list_terms(
    addresses: Array,
    sizes: Array,
    erased: Array,
    word_bounds: Array,
    first: int,
    fewest_numbers: int,
    table: Array,
    places: Array,
    spellings: Array,
    text: Array,
    folded: Array,
    terms: Array,
) -> tuple[int, int, int]:
    """List the terms of the texts from `first` on, each below its text's number. Return the next
    text, how many terms, and why it stopped: as `fold` does, or 0."""
    end = 0
    for row in range(first, len(sizes)):
        length = fold(addresses[row], sizes[row], text, table, places, spellings, True, folded)
        if length < 0 or end + length > len(terms):
            return row, end, min(length, 0)
        put_eight_bytes(folded, length, 0)
        if len(erased):
            _erase(folded, length, erased[word_bounds[row] : word_bounds[row + 1]])
        stop, numbers = _put_terms(folded, length, row, terms, end), 0
        for term in terms[end:stop]:
            numbers += 1 if term & _NUMBER else 0
        end = stop if numbers >= fewest_numbers else end
    return len(sizes), end, 0


def terms_of(
    texts: Texts, fewest_numbers: int = 0, erased: tuple[Array, Array] = _NO_WORDS
) -> Terms:
    """Of under 2**24 texts. One with too few numbers has no terms. `erased` says of every word
    whether to pass it over, and then where each text's words start."""
    row, room, parts = 0, int(texts.sizes.max(initial=0)) + 2**16, [np.zeros(0, np.uint64)]
    tables = WITH_SYMBOLS.table, WITH_SYMBOLS.places, WITH_SYMBOLS.spellings
    while row < len(texts):
        text, folded = (pooled(room * times + PADDING, np.uint8) for times in (1, BYTES_PER_BYTE))
        terms = pooled(len(folded), np.uint64)
        row, count, obstacle = _list_terms(
            texts.addresses, texts.sizes, *erased, row, fewest_numbers, *tables, text, folded, terms
        )
        parts.append(distinct(terms[:count]))
        room *= 1 + (obstacle == TOO_LONG)
        if obstacle == UNKNOWN:
            WITH_SYMBOLS.learn(texts[row])
    terms = np.concatenate(parts)
    return Terms((terms >> _TERM_BITS).view(np.int64), terms << _TEXT_BITS)
