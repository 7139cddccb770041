"""The kernel against the rule's words in plain Python."""

import sys
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup.text.alphabet import decompose
from sixnd.dedup.text.shingles import Shingles
from sixnd.dedup.text.split import Splitter, split
from sixnd.dedup.text.texts import Texts
from tests.dedup.reference import words_of

AWKWARD = "aZ9 _\0\n中がｶﾞกำ\u0e48한ßİΣς½ﬁ㍿ﷺ😀\u0301\u0323\u0345\u0651\u064e\u0f73\u200d"
awkward_texts = st.text(st.sampled_from(AWKWARD), max_size=40)


def hashes_of(texts, ngram):
    texts = texts if isinstance(texts, Texts) else Texts.of_strings(texts)
    shingles = Shingles.of(split(texts), ngram)
    return [h.tolist() for h in np.split(shingles.hashes(), np.cumsum(shingles.sizes))[:-1]]


def assert_one_hash_for_each_shingle(texts, ngram):
    pairs = set()
    for text, hashes in zip(texts, hashes_of(texts, ngram), strict=True):
        words = words_of(text)
        expected = [tuple(words[at : at + ngram]) for at in range(len(words) - ngram + 1)]
        assert len(hashes) == len(expected), ascii(text)
        pairs |= set(zip(expected, hashes, strict=True))
    assert len({shingle for shingle, _ in pairs}) == len({h for _, h in pairs}) == len(pairs)


@settings(max_examples=300)
@given(st.lists(awkward_texts | st.text(max_size=20), max_size=5), st.integers(1, 4))
def test_any_text_and_its_plain_spelling(texts, ngram):
    assert_one_hash_for_each_shingle(texts + [" ".join(words_of(t)) for t in texts], ngram)


def test_every_character_that_folding_changes_or_moves():
    characters = [
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if unicodedata.combining(character)
        or unicodedata.decomposition(character)
        or character.casefold() != character
    ]
    assert_one_hash_for_each_shingle([f"a{c}b 中{c}\u0301x" for c in characters], 1)


def test_words_of_every_length_at_every_alignment():
    texts = [
        f"{'.' * gap}{'Ab' * 40:.{size}}{end}"
        for gap in range(66)
        for size in range(50)
        for end in ("", "é", "!x")
    ]
    assert_one_hash_for_each_shingle(texts, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't PANIC_42", ["don", "t", "panic", "42"]),
        ("Straße ＡＢＣ", ["strasse", "abc"]),
        ("GPU是が1", ["gpu", "是", "か\u3099", "1"]),
    ],
)
def test_the_plain_rule_gives_known_words(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_a_sliced_array_of_any_layout_with_nulls(kind):
    texts = ["one", None, "twelve bytes", "thirteen byte", "", "a b " * 900]
    array = pa.array(["skipped", *texts], kind).slice(1)
    assert hashes_of(Texts.of_arrays([array]), 1) == hashes_of([text or "" for text in texts], 1)
    assert [bytes(view).decode() for view in Texts.of_arrays([array]).buffers()] == [
        text or "" for text in texts
    ]


@pytest.mark.parametrize("gap", range(2040, 2050))
def test_a_word_across_two_stretches_is_one_word(gap):
    assert hashes_of(["." * gap + "across it"], 1) == hashes_of(["across it"], 1)


def test_words_keep_their_hashes_once_the_vocabulary_is_full():
    texts = [" ".join(map(str, range(start, start + 50_000))) for start in (0, 50_000, 25_000)]
    splitter = Splitter()
    for text in texts:
        splitter.add(Texts.of_strings([text]))
    words = splitter.words()
    assert len(words.vocabulary) == 2**16
    apart = [h for text in texts for h in hashes_of([text], 1)[0]]
    assert Shingles.of(words, 1).hashes().tolist() == apart
    assert len(set(apart)) == 100_000


def test_a_known_word_takes_two_bytes():
    assert split(Texts.of_strings(["to be or not to be " * 50])).codes.nbytes == 600


@given(awkward_texts)
def test_decompose_is_nfkd(text):
    assert decompose(text) == unicodedata.normalize("NFKD", text)


def test_a_very_long_run_of_marks_is_ordered():
    jumbled, ordered = "a" + "\u0301\u0323" * 200_000, "a" + "\u0323" * 200_000 + "\u0301" * 200_000
    assert hashes_of([jumbled], 1) == hashes_of([ordered], 1)
