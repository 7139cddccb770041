"""Shingle hashes against the polynomial in plain Python."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sixnd.dedup.text.shingles import SHINGLE_BASE
from tests.dedup.harness import shingles_of_hashes

texts = st.lists(st.lists(st.integers(0, 2**64 - 1), max_size=9), min_size=1, max_size=6)


@given(texts, st.integers(1, 5))
def test_a_shingle_is_a_polynomial_in_its_words(texts, ngram):
    expected = [
        sum(word * int(SHINGLE_BASE) ** power for power, word in enumerate(window[::-1])) % 2**64
        for text in texts
        for window in (text[start : start + ngram] for start in range(len(text) - ngram + 1))
    ]
    assert shingles_of_hashes(texts, ngram).hashes().tolist() == expected


@given(texts, st.integers(1, 12), st.integers(1, 4))
def test_chunks_cover_the_texts_in_order(texts, words, most):
    shingles = shingles_of_hashes(texts, 2)
    chunks = list(shingles.chunks(words, most))
    assert [text for rows, _ in chunks for text in texts[rows]] == texts
    assert all(len(c.counts) <= most and c.counts[:-1].sum() < words for _, c in chunks)
    assert np.concatenate([c.hashes() for _, c in chunks]).tolist() == shingles.hashes().tolist()
