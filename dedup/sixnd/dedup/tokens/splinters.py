"""Cuts fragments further, by the class of each character and by what the vocabulary has.

Most cuts lie between two matches of the pre-tokenizer's pattern. But a script with no spaces has
matches as long as a sentence, which seldom come twice. So two letters outside ASCII are also parted
if no token has the end of one and the start of the other, since no merge can then join them.
"""

import unicodedata
from functools import cache

import numpy as np
import regex

from sixnd.dedup.engine.kernels.arrays import Array, pooled
from sixnd.dedup.engine.kernels.intrinsics import copy_16_bytes, eight_bytes, trailing_zeros
from sixnd.dedup.engine.kernels.jit import helper, kernel
from sixnd.dedup.text.folding import decode
from sixnd.dedup.tokens.cut_points import GPT2, PATTERNS, CutPoints

CUT = 0xFF  # goes before each splinter, and is no byte of UTF-8

# A line feed after a blank is a blank, and so is a control. An unsure character is one that NFC may
# change, that a contraction may take, or that another version of Unicode may class otherwise.
_CLASSES = _UNSURE, _BLANK, _LINE, _SYMBOL, _MARK, _DIGIT, _LETTER, _WIDE_LETTER = range(8)
_POINTS = 0x10000  # all the others are unsure
_NEVER, _ALWAYS, _UNLESS_JOINED, _START = range(4)  # of cuts; _START is a fragment's

# `pairs` has flags for the two bytes around a cut. Bit 3 * i + j says that some token has them
# as the end of i + 1 bytes of one character, and the start of j + 1 bytes of the next.
_JOINS_PAD, _IN_ADDED = 2**9, 2**10
_JOIN_BITS = 23
_SCATTER = np.uint64(0x9E3779B97F4A7C15)

# Under `ignore_merges` a match that is in the vocabulary is one token, though its merges would give
# several. Half a match must not be taken so, and gets this rare letter at its cut end.
_PAD = "\U00020035".encode()

# A byte-level vocabulary spells these bytes with U+0100 and on, and any other with its own number.
_HIDDEN = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_BYTE_OF = np.array([*range(256), *_HIDDEN], np.uint8)
_OF_LETTERS = {*map(chr, [*range(0xA1, 0xF1), *range(0x122, 0x144)])} - {*"\xad\xc0\xc1"}


@cache
def _classes() -> Array:
    characters = "".join(map(chr, range(_POINTS)))
    by_letter = np.zeros(128, np.uint8)
    by_letter[[*b"ZCPSMNL"]] = _BLANK, _BLANK, _SYMBOL, _SYMBOL, _MARK, _DIGIT, _WIDE_LETTER
    old, new = (
        by_letter[np.frombuffer(names.replace("Cn", "??").encode(), np.uint8)[::2]]
        for data in (unicodedata.ucd_3_2_0, unicodedata)
        for names in ["".join(map(data.category, characters))]
    )
    classes: Array = old * (old == new)
    classes[:0x80][classes[:0x80] == _WIDE_LETTER], classes[0x0A] = _LETTER, _LINE
    classes[[*map(ord, regex.findall(r"[\P{NFC_QC=Y}'\u017f]", characters))]] = _UNSURE
    return classes


def _rules(pattern: str, merges: bool) -> Array:
    """Whether to cut between two characters, by their classes."""
    rules, letters = np.zeros((len(_CLASSES),) * 2, np.uint8), slice(_LETTER, None)
    rules[_DIGIT:, _BLANK:_MARK] = rules[_LINE:, _DIGIT] = rules[_LINE, letters] = _ALWAYS
    rules[_DIGIT, letters], rules[_DIGIT, _DIGIT] = _ALWAYS, _NEVER
    if pattern != PATTERNS[2]:  # whose words have marks, and end where their case changes
        rules[letters, _MARK], rules[_WIDE_LETTER, _WIDE_LETTER] = _ALWAYS, _UNLESS_JOINED * merges
    if pattern == GPT2:  # in the others, a word may start with a symbol
        rules[_SYMBOL:_DIGIT, letters] = _ALWAYS
    return rules


def _token_bytes(cuts: CutPoints) -> Array | None:
    """Every token between CUTs, if a match's tokens come of merging its bytes and of no more."""
    model, vocab = cuts.model, cuts.model.get("vocab", ())
    affixed = model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
    # Where a byte has no token, its neighbours would merge.
    if affixed or "merges" not in model or not all(each in vocab for each in _OF_LETTERS):
        return None
    spelt = chr(CUT).join([*[""] * 4, *vocab, *[""] * 4]).encode("utf-32-le")
    tokens = _BYTE_OF.take(np.frombuffer(spelt, np.uint32), mode="clip")
    unfit = model.get("ignore_merges") and (_PAD in tokens.tobytes() or not cuts.added.isascii())
    return None if unfit else tokens


def _note_joins(tokens: Array, pad: bytes, pairs: Array, joins: Array) -> None:
    """Enter each place where a token goes from one character outside ASCII into another."""
    inner = tokens >> 6 == 2
    at = 1 + np.flatnonzero(inner[:-1] & (tokens[1:] >= 0xC0) & (tokens[1:] != CUT))
    before = 1 + (tokens[at - 2] != CUT) + (inner[at - 2] & (tokens[at - 3] != CUT))
    after = 1 + inner[at + 1] + (inner[at + 1] & inner[at + 2])
    left, right = tokens[at[:, None] + np.arange(-4, 4)].view("<u4").astype(np.int64).T
    left, right = left >> 32 - 8 * before, right & 256**after - 1
    shapes = (1 << 3 * (before - 1) + after - 1).astype(np.uint16)
    np.bitwise_or.at(pairs, (tokens[at - 1], tokens[at]), shapes)
    bits = (left << 32 | right).astype(np.uint64) * _SCATTER >> 64 - _JOIN_BITS
    np.bitwise_or.at(joins, bits >> 3, (1 << (bits & 7)).astype(np.uint8))
    for size in range(1, len(pad)):
        pairs[:, tokens[at[left == int.from_bytes(pad[-size:], "little")]]] |= _JOINS_PAD
        pairs[tokens[at[right == int.from_bytes(pad[:size], "little")] - 1]] |= _JOINS_PAD


@helper
def _joined(left: int, size: int, right: int, flags: int, joins: Array) -> bool:
    """Whether a token may span two characters, given the bytes from the start of each."""
    found, shapes = flags & _JOINS_PAD, flags & (1 << 3 * size) - 1
    left &= (1 << 8 * size) - 1
    while shapes:
        before = trailing_zeros(shapes) * 11 >> 5  # a third
        after = trailing_zeros(shapes) - 3 * before
        key = left >> 8 * (size - 1 - before) << 32 | right & (256 << 8 * after) - 1
        bit = np.int64(np.uint64(key) * _SCATTER >> np.uint64(64 - _JOIN_BITS))
        found |= joins[np.uint64(bit >> 3)] >> (bit & 7) & 1
        shapes &= shapes - 1
    return found != 0


@kernel("uint8[] int64 uint8[] uint8[][] uint16[][] uint8[] uint32[]!")
def _find_cuts(
    text: Array, size: int, classes: Array, rules: Array, pairs: Array, joins: Array, cuts: Array
) -> int:
    """List each cut as four times its place plus its kind, and return how many there are."""
    at = count = kept = last = last_class = last_size = 0
    while at < size:
        ahead = int(np.int64(eight_bytes(text, at)))
        if ahead & 0xFF == CUT:
            cuts[count] = 4 * at + _START
            at, count, kept, last_class, last_size = at + 1, count + 1, count + 1, _SYMBOL, 0
            continue
        point, its_size = decode(np.uint64(ahead))
        its_class = int(np.int64(classes[np.uint64(min(point, _POINTS - 1))]))
        if its_class == _LINE and last_class < _SYMBOL:
            its_class = _BLANK
        if its_class == _UNSURE:  # it may change the last character that is no mark
            count = max(count - 2, kept)
        kind = int(np.int64(rules[np.uint64(last_class), np.uint64(its_class)]))
        flags = int(np.int64(pairs[text[np.uint64(at - 1)], np.uint64(ahead & 0xFF)]))
        if kind == _UNLESS_JOINED and _joined(last, last_size, ahead, flags, joins):
            kind = _NEVER
        cuts[np.uint64(count)] = 4 * at + kind
        count += (kind != _NEVER) & (flags < _IN_ADDED) & (last_size > 0)
        at, last, last_class, last_size = at + its_size, ahead, its_class, its_size
    cuts[count] = 4 * size
    return count


@kernel("uint8[] uint32[] uint8[] uint8[]! int64[]! int64[]!")
def _put_cuts(
    text: Array, cuts: Array, joints: Array, cut: Array, bounds: Array, joined: Array
) -> None:
    """Copy fragments to `cut`, where `bounds` gets their places and `joined` how often each was cut
    within a match. `joints` has 16 bytes for each kind of cut: what to put, and last its size."""
    end, fragment = 0, -1
    for index in range(len(cuts) - 1):
        start, kind, stop = cuts[index] >> 2, cuts[index] & 3, cuts[index + 1] >> 2
        if kind == _START:
            fragment += 1
            bounds[fragment], joined[fragment] = end, 0
        joined[fragment] += kind == _UNLESS_JOINED
        copy_16_bytes(joints, 16 * kind, cut, end)
        end += joints[16 * kind + 15]
        for done in range(0, stop - start, 16):
            copy_16_bytes(text, start + done, cut, end + done)
        end += stop - start
    bounds[fragment + 1] = end


class Splinters:
    """How one tokenizer's fragments are cut."""

    def __init__(self, cuts: CutPoints) -> None:
        pairs, joins = np.zeros((256, 256), np.uint16), np.zeros(2**_JOIN_BITS // 8, np.uint8)
        pad = _PAD if cuts.model.get("ignore_merges") else b""
        if (tokens := _token_bytes(cuts)) is not None:
            _note_joins(tokens, pad, pairs, joins)
        added = np.frombuffer(cuts.added.encode(), np.uint8)
        pairs[added[:-1], added[1:]] |= _IN_ADDED
        self._tables = _classes(), _rules(cuts.pattern, tokens is not None), pairs, joins
        joints = b"", bytes([CUT]), pad + bytes([CUT]) + pad, b""
        self._joints = np.array([[*each.ljust(15), len(each)] for each in joints], np.uint8).ravel()
        self.pad, self._most_bytes = pad.decode(), len(joints[_UNLESS_JOINED])

    def of(self, text: Array, size: int, count: int) -> tuple[Array, Array, Array]:
        """The first `size` bytes of a padded text are `count` fragments, each after a CUT. Return
        them with a CUT before each splinter, their bounds there, and how many pads each has."""
        cuts = pooled(size + 1, np.uint32)
        cuts = cuts[: _find_cuts(text, size, *self._tables, cuts) + 1]
        cut = pooled(size + len(cuts) * self._most_bytes + 16, np.uint8)
        bounds, joined = np.empty(count + 1, np.int64), np.empty(count, np.int64)
        _put_cuts(text, cuts, self._joints, cut, bounds, joined)
        return cut, bounds, 2 * joined
