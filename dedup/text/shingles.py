"""The 64-bit hashes of word n-grams, which kernels work out from the words as they go.

A shingle's hash is a polynomial in its words' hashes: that of the text up to the shingle's end,
less that of the text before it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sixnd.dedup.kernels.arrays import Array, pooled
from sixnd.dedup.kernels.jit import helper, kernel
from sixnd.dedup.text.codes import Words, take_word

SHINGLE_BASE = np.uint64(0xD6E8FEB86659FD93)  # an arbitrary odd number

# Shingles as a kernel takes them, and that type's name in its signature.
Packed = tuple[Array, Array, Array, Array, int, np.uint64, Array]
PACKED = "uint16[],uint64[],int64[],int64[],int64,uint64,uint64[]!"


@dataclass(frozen=True)
class Shingles:
    """The shingles of some texts, repeats included."""

    codes: Array
    vocabulary: Array
    starts: Array  # of each text's codes
    counts: Array  # of each text's words
    ngram: int

    @classmethod
    def of(cls, words: Words, ngram: int, rows: Array | slice = slice(None)) -> Self:
        # A copy brings the vocabulary to the cache sooner than looking words up would.
        vocabulary = words.vocabulary.copy()
        return cls(words.codes, vocabulary, words.bounds[:-1][rows], words.counts[rows], ngram)

    @property
    def sizes(self) -> Array:
        return np.where(self.counts < self.ngram, 0, self.counts - self.ngram + 1)

    @property
    def packed(self) -> Packed:
        shift = np.uint64(pow(int(SHINGLE_BASE), self.ngram, 2**64))
        sums = pooled(int(self.counts.max(initial=0)) + 1, np.uint64)
        return self.codes, self.vocabulary, self.starts, self.counts, self.ngram, shift, sums

    def chunks(self, words: int, texts: int = 2**62) -> Iterator[tuple[slice, Self]]:
        """Cut the texts into chunks of about so many words, and at most so many texts."""
        before, start = np.cumsum(self.counts) - self.counts, 0
        while start < len(before):
            stop = min(int(np.searchsorted(before, before[start] + words)), start + texts)
            some, start = slice(start, stop), stop
            yield some, replace(self, starts=self.starts[some], counts=self.counts[some])

    def hashes(self) -> Array:
        """Those of every text, end to end."""
        hashes = np.empty(self.sizes.sum(), np.uint64)
        _list(self.packed, len(self.counts), hashes)
        return hashes


@helper
def sum_words(packed: Packed, text: int) -> int:
    """Make `shingle` give this text's, and return how many it has.

    Sum i is the polynomial of the text's first i words.
    """
    codes, vocabulary, starts, counts, ngram, _, sums = packed
    at = starts[text]
    value = sums[0] = np.uint64(0)
    for index in range(1, counts[text] + 1):
        word, at = take_word(codes, vocabulary, at)
        value = sums[np.uint64(index)] = value * SHINGLE_BASE + word
    return max(counts[text] - ngram + 1, 0)


@helper
def shingle(packed: Packed, index: int) -> np.uint64:
    ngram, shift, sums = packed[4:]
    return np.uint64(sums[np.uint64(index + ngram)] - sums[np.uint64(index)] * shift)


@kernel(f"{PACKED} int64 uint64[]!")
def _list(packed: Packed, texts: int, hashes: Array) -> None:
    end = 0
    for text in range(texts):
        for index in range(sum_words(packed, text)):
            hashes[end] = shingle(packed, index)
            end += 1
