"""Two texts have the same digest exactly if they have the same marks."""

import random

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup.text.marks import NO_MARKS, marks_of
from sixnd.dedup.text.texts import Texts
from tests.dedup import careful

WRITTEN = {
    "What is 7+3?": ["7", "+", "3"],
    "It was -5, or 5 - 1.25%": ["-", "5", "5", "-", "1", "25", "%"],
    "A well-known café-bar, pre- and post-1990": ["-", "-", "1990"],
    "No, it ISN\u2019T true; nothing is knot, t or not_so": ["no", "t", "true"],
    "f(a[i]) < b*c/d & {e} 👍": [*"([])<*/&{}👍"],
    "“Quoted” „low“ 「corner」 `tick`, and so on!": [],
    "ｙｅｓ ½ x²": ["yes", "1", "\u2044", "2", "2"],
    "中-文 中 - 文": ["-"],
    "": [],
}
PIECES = ["no", "NOT", "yes", "never", "true", "false", "abcdefgh"]
PIECES += "nt'\u2019--_12٣༪+(é中ß½™🅐`  \u0301\u200d\0"


def digests(texts):
    return marks_of(Texts.of_strings(texts)).tolist()


@pytest.mark.parametrize(("text", "marks"), WRITTEN.items())
def test_the_marks_of_a_text(text, marks):
    assert careful.marks_of(text) == marks
    ours, spaced = digests([text, " ".join("don't" if each == "t" else each for each in marks)])
    assert ours == spaced
    assert (ours == NO_MARKS) == (not marks)


@settings(max_examples=150)
@given(
    st.lists(
        st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=5).map("".join),
        max_size=40,
    )
)
def test_digests_part_texts_as_their_marks_do(texts):
    texts += ["12", "1 2", "21", "no", "not", "- no", "no -"]
    marks, found = [tuple(careful.marks_of(text)) for text in texts], digests(texts)
    assert len({*marks}) == len({*found}) == len({*zip(marks, found, strict=True)})


def test_marks_are_found_among_plain_words_at_every_alignment():
    chance, fill = random.Random(0), ["then", "fan", "né", "слово", "中文", " ", " ", ", ", "\n"]
    pieces = [*PIECES, "No", "ｎ", "o", "ŉ", "TRUE", "ﬅ", "“", "a-b", "don't", *4 * fill]
    texts = ["".join(chance.choices(pieces, k=size % 60)) for size in range(3000)]
    spaced = [" ".join(careful.marks_of(text)) for text in texts]
    assert digests(texts) == digests([regex.sub(r"\bt\b", "don't", each) for each in spaced])
