"""The kernel against the rule's words in plain Python."""

import sys
import unicodedata
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup.text.shingles import Shingles
from sixnd.dedup.text.split import Splitter, split
from sixnd.dedup.text.texts import Texts
from tests.dedup.reference import words_of
from tests.dedup.text.units import UNITS, units_of

AWKWARD = (
    "aZ9 _\0\n中がｶﾞกำ\u0e48한ßİΣς½ﬁ㍿ﷺ😀\u0301\u0323\u0345\u0651\u064e\u0f73\u200d+≠…€\x1c\u2028"
)
awkward_texts = st.text(st.sampled_from(AWKWARD), max_size=40)


def hashes_of(texts, ngram, unit="words"):
    texts = texts if isinstance(texts, Texts) else Texts.of_strings(texts)
    shingles = Shingles.of(split(texts, unit), ngram)
    return [h.tolist() for h in np.split(shingles.hashes(), np.cumsum(shingles.sizes))[:-1]]


def assert_one_hash_for_each_shingle(texts, ngram, unit):
    counts = split(Texts.of_strings(texts), unit).word_counts
    assert counts.tolist() == [len(words_of(text)) for text in texts]
    pairs = set()
    for text, hashes in zip(texts, hashes_of(texts, ngram, unit), strict=True):
        words = units_of(text, unit)
        expected = [tuple(words[at : at + ngram]) for at in range(len(words) - ngram + 1)]
        assert len(hashes) == len(expected), ascii(text)
        pairs |= set(zip(expected, hashes, strict=True))
    assert len({shingle for shingle, _ in pairs}) == len({h for _, h in pairs}) == len(pairs)


@pytest.mark.parametrize("unit", UNITS)
@settings(max_examples=200)
@given(st.lists(awkward_texts | st.text(max_size=20), max_size=5), st.integers(1, 4))
def test_any_text_and_its_plain_spelling(unit, texts, ngram):
    plain = [" ".join(units_of(text, unit)) for text in texts]
    assert_one_hash_for_each_shingle(texts + plain, ngram, unit)


@pytest.mark.parametrize("unit", UNITS)
def test_every_ascii_character_alone_and_beside_others(unit):
    texts = [f"{c}x{c}{c}9{end}" for c in map(chr, range(128)) for end in ("", "é")]
    assert_one_hash_for_each_shingle(texts, 1, unit)


@pytest.mark.parametrize("unit", ["words", "symbols"])
def test_every_character_that_folding_changes_or_moves(unit):
    characters = [
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if unicodedata.combining(character)
        or not unicodedata.is_normalized("NFKD", character)
        or character.casefold() != character
    ]
    texts = [f"a{c}b 中{c}\u0301x" for c in characters]
    assert_one_hash_for_each_shingle(["".join(characters), *texts], 1, unit)


@pytest.mark.parametrize("letter", ["ب", "é", "ก", "a"])
def test_marks_in_every_order_across_the_edge_of_a_vector(letter):
    marks = "\u064e\u0651\u0301\u0323\u0e38\u0344\u0e31"
    runs = ["".join(run) for size in range(1, 5) for run in product(marks, repeat=size)]
    texts = [f"{' ' * (54 + n % 11)}{letter}{run}{letter}" for n, run in enumerate(runs)]
    assert_one_hash_for_each_shingle(texts, 1, "words")


@pytest.mark.parametrize("unit", ["words", "symbols"])
def test_words_of_every_length_at_every_alignment(unit):
    texts = [
        f"{'.' * gap}{'Ab' * 40:.{size}}{end}"
        for gap in range(66)
        for size in range(50)
        for end in ("", "é", "!x")
    ]
    assert_one_hash_for_each_shingle(texts, 1, unit)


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


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_a_sliced_array_of_any_layout_with_nulls(kind):
    texts = ["one", None, "twelve bytes", "thirteen byte", "", "a b " * 900]
    array = pa.array(["skipped", *texts], kind).slice(1)
    assert hashes_of(Texts.of_arrays([array]), 1) == hashes_of([text or "" for text in texts], 1)
    assert [bytes(view).decode() for view in Texts.of_arrays([array]).buffers()] == [
        text or "" for text in texts
    ]


@pytest.mark.parametrize("unit", UNITS)
def test_a_word_across_two_stretches_is_one_word(unit):
    texts = [" " * gap + "€acroßé+it" for gap in range(2025, 2050)]
    assert_one_hash_for_each_shingle(texts, 1, unit)


def test_the_plain_rule_gives_known_units():
    assert units_of("X_1 += É…", "symbols") == ["x", "_", "1", "+", "=", "e\u0301", ".", ".", "."]
    assert units_of("Aß é!", "characters") == ["a", "s", "s", "e", "\u0301", "!"]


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


@pytest.mark.parametrize("unit", UNITS)
def test_a_text_that_decomposes_to_many_times_its_size(unit):
    assert_one_hash_for_each_shingle(["before", "ﷺ" * 1000, "after"], 2, unit)


def test_a_very_long_run_of_marks_is_ordered():
    jumbled, ordered = "a" + "\u0301\u0323" * 200_000, "a" + "\u0323" * 200_000 + "\u0301" * 200_000
    assert hashes_of([jumbled], 1) == hashes_of([ordered], 1)
