"""Folds a text by the tables of `alphabet`, in native code.

Every buffer has PADDING bytes to spare, since characters are moved a vector at a time.
"""

import numpy as np

from sixnd.dedup.engine.kernels.arrays import Array
from sixnd.dedup.engine.kernels.intrinsics import (
    at_least_of_64,
    copy_16_bytes,
    copy_64_bytes,
    copy_from_address,
    eight_bytes,
    fold_ascii,
    leading_zeros,
    likely,
    put_eight_bytes,
    trailing_zeros,
)
from sixnd.dedup.engine.kernels.jit import helper, subroutine
from sixnd.dedup.text.alphabet import (
    ALONE,
    FIRST_CLASS,
    FITS,
    FLAGS,
    HEEDS_MARKS,
    JOINS,
    LAST_CLASS,
    LENGTH,
    MARK,
    ONE_CLASS,
    ONLY_MARKS,
    ROW_BYTES,
)

PADDING = 128

# What is returned in place of a length.
UNKNOWN = -1  # the alphabet has yet to learn a character
TOO_LONG = -2  # the text's NFKD form does not fit its buffer
_COMPOSED = -3  # a character has no row, or marks are out of order

_HIGH_BITS = np.uint64(0x8080808080808080)
_NO_CLASS = 256
_ONE = np.uint64(1)
_HEEDED = (HEEDS_MARKS // MARK).bit_length() - 1  # shifts the one flag onto the other


@helper
def decode(ahead: np.uint64) -> tuple[int, int]:
    """Return the code point that these bytes start with and its size, without a branch."""
    bits = np.int64(ahead)
    ones = leading_zeros(~(bits << 56))
    size = max(ones, 1)
    point = (bits & (0x7F >> ones)) << 18 | (bits & 0x3F00) << 4
    point |= (bits >> 10) & 0xFC0 | (bits >> 24) & 0x3F
    return point >> (24 - 6 * size), size


@helper
def decode_wide(text: Array, at: int) -> tuple[int, int]:
    """The same for a character outside ASCII, whose size seldom changes within a text."""
    point = int(np.int64(text[np.uint64(at)])) << 6 ^ text[np.uint64(at + 1)]
    if likely(point < 0xE0 << 6):
        return point ^ 0x3080, 2
    if likely(point < 0xF0 << 6):
        return point << 6 ^ text[np.uint64(at + 2)] ^ 0xE2080, 3
    return decode(eight_bytes(text, at))


@subroutine
def _by_rows(text: Array, size: int, table: Array, symbols: bool, folded: Array) -> int:
    """Write the folded text and return its length, if each character's row suffices.

    ASCII is folded where it lies. A vector then finds the other characters among 64 bytes, and
    another moves what lies before each, so that no branch depends on where words end.
    """
    for index in range(size, size + 64):
        text[np.uint64(index)] = 0
    for base in range(0, size, 64):
        fold_ascii(text, base, symbols)
    read = shift = flags = row = 0  # the byte at `read` goes to `read + shift`
    marked = floor = 0  # the mark that ends at `marked` follows one of the class `floor`
    for base in range(0, size, 64):
        leads = at_least_of_64(text, base, 0xC0)
        while leads:
            at, leads = base + trailing_zeros(leads), leads & leads - _ONE
            copy_64_bytes(text, read, folded, read + shift)
            point, count = decode_wide(text, at)
            last_row, row, follows, read = row, point * ROW_BYTES, at == read, at + count
            before, flags = flags, int(np.int64(table[np.uint64(row + FLAGS)]))
            start = at + shift
            shift += table[np.uint64(row + LENGTH)] - count
            if likely((flags ^ FITS) & (before >> _HEEDED & MARK | FITS) == 0):
                copy_16_bytes(table, row, folded, start)
                continue
            if not flags & FITS:
                return _COMPOSED if flags else UNKNOWN
            first_class, last_class = table[row + FIRST_CLASS], table[last_row + LAST_CLASS]
            lowest, marked, floor = floor * (marked == at), read, last_class * follows
            if 0 < first_class < floor:  # as people type Arabic's shadda and its vowel
                if before & flags & ONE_CLASS == 0 or before & ALONE or first_class < lowest:
                    return _COMPOSED
                start -= table[last_row + LENGTH]
                copy_16_bytes(table, row, folded, start)
                start += table[row + LENGTH]
                row, flags, floor = last_row, before, first_class
            joins = follows and flags & JOINS != 0 and before & ALONE != 0
            copy_16_bytes(table, row, folded, start - joins)
            if joins and flags & ONLY_MARKS:  # they go inside the letter's zeros
                folded[read + shift - 1] = 0
                flags |= ALONE | HEEDS_MARKS
            else:
                shift -= joins
        copy_64_bytes(text, read, folded, read + shift)
        if read < base + 64:
            read, flags = base + 64, 0
    return size + shift


@subroutine
def _decompose(
    text: Array, size: int, table: Array, places: Array, spellings: Array, target: Array
) -> int:
    """Write each character's NFKD form, and return their length, which `text` could hold."""
    read = length = 0
    while read < size:
        ahead = eight_bytes(text, read)
        put_eight_bytes(target, length, ahead)
        if not ahead & _HIGH_BITS:
            count = written = min(8, size - read)
        else:
            point, count = decode(ahead)
            if not table[np.uint64(point * ROW_BYTES + FLAGS)]:
                return UNKNOWN
            place, written = places[np.uint64(point)], count
            if place:
                written = spellings[place]
                for done in range(0, written, 16):
                    copy_16_bytes(spellings, place + 1 + done, target, length + done)
        read, length = read + count, length + written
        if length > len(text) - PADDING:
            return TOO_LONG
    return length


@subroutine
def _order_marks(text: Array, size: int, table: Array, target: Array) -> None:
    """Copy a decomposed text with each run of marks sorted by combining class.

    A run is read once for each class in it, of which Unicode has some sixty.
    """
    start = length = 0
    while start < size:
        read, wanted = start, 0
        while wanted != _NO_CLASS:
            read, following = start, _NO_CLASS
            while read < size:
                ahead = eight_bytes(text, read)
                point, count = decode(ahead)
                its_class = table[np.uint64(point * ROW_BYTES + FIRST_CLASS)]
                if not its_class and following != _NO_CLASS:
                    break
                if its_class == wanted:
                    put_eight_bytes(target, length, ahead)
                    length += count
                    if not wanted:  # the run has not begun
                        start += count
                elif its_class > wanted:
                    following = min(following, its_class)
                elif not its_class:
                    break
                read += count
            wanted = following
        start = read


@helper
def fold(
    address: int,
    size: int,
    text: Array,
    table: Array,
    places: Array,
    spellings: Array,
    symbols: bool,
    folded: Array,
) -> int:
    """Write the folded text and return its length, or else UNKNOWN or TOO_LONG.

    `text` is scratch, and `folded` has BYTES_PER_BYTE bytes for each of it. A text that rows cannot
    fold is first put in NFKD: in that form every character's row fits, and the marks are in order.
    """
    copy_from_address(address, size, text)
    length = _by_rows(text, size, table, symbols, folded)
    if length != _COMPOSED:
        return length
    copy_from_address(address, size, text)
    size = _decompose(text, size, table, places, spellings, folded)
    if size < 0:
        return size
    _order_marks(folded, size, table, text)
    return _by_rows(text, size, table, symbols, folded)
