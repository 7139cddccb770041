from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup.text.excerpts import difference, label, overlap


def marked(found):
    forms = {"both": "{}", "removed": "[-{}-]", "kept": "<+{}+>", "gap": "…"}
    return "".join(forms[piece.kind].format(piece.text) for piece in found.pieces)


def numbered(start, stop):
    return " ".join(f"w{number}" for number in range(start, stop))


def test_only_words_that_the_rule_tells_apart_are_marked():
    found = difference("The CAFÉ, a red door", "the cafe\u0301 a blue door too")
    assert marked(found) == "The CAFÉ, a [-red -]<+blue +>door<+too+>"
    assert found.complete
    assert not found.same_words


def test_each_letter_of_an_unspaced_script_is_a_word():
    assert marked(difference("今天天气很好", "今天天气不好")) == "今天天气[-很-]<+不+>好"


def test_texts_with_the_same_words_show_their_case_and_punctuation():
    found = difference("Hello, world", "hello world")
    assert marked(found) == "[-Hello,-]<+hello+> world"
    assert found.same_words


def test_texts_with_no_words():
    assert marked(difference("", "")) == ""
    assert marked(difference("!?", "!!")) == "![-?-]<+!+>"


def test_a_difference_deep_in_a_huge_text_is_found_and_quoted_briefly():
    before, after = "lorem ipsum " * 1_000_000, numbered(0, 50_000)
    text = marked(difference(f"{before}cat {after}", f"{before}dog and {after}"))
    assert "ipsum [-cat -]<+dog and +>w0 w1" in text
    assert text.count("[-") == text.count("<+") == 1
    assert text[0] == text[-1] == "…"
    assert len(text) < 200


def test_only_the_first_differences_are_quoted():
    ours, theirs = (f" {word} ".join(numbered(i, i + 9) for i in range(0, 99, 9)) for word in "xy")
    found = difference(ours, theirs, changes=3)
    assert marked(found).count("[-x -]<+y +>") == 3
    assert not found.complete


def test_unrelated_long_texts_are_quoted_briefly():
    found = difference(numbered(0, 9_000), "z" * 1_000_000)
    assert [piece.kind for piece in found.pieces] == ["removed", "kept", "gap"]
    assert len(marked(found)) < 500


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from("abcd"), max_size=12)] * 2)
def test_the_pieces_spell_out_both_texts(ours, theirs):
    pieces = difference(" ".join(ours), " ".join(theirs), changes=99).pieces
    for words, kind in ((ours, "removed"), (theirs, "kept")):
        assert " ".join(p.text for p in pieces if p.kind in ("both", kind)).split() == words


def test_a_label_is_bounded():
    assert label("x" * 10_000) == "x" * 199 + "…"
    assert label(None) is None


def test_overlap_counts_distinct_shingles_of_the_rules_words():
    assert overlap("A b, c d. A b", "a b c e", 2) == (2, 5)
    assert overlap("ﬁn 今天", "FIN 今 天", 3) == (1, 1)
    assert overlap("a", "a", 2) == (0, 0)


def test_a_symbol_that_normalises_to_a_word_is_marked_and_counts_as_one():
    found = difference("room № 5", "room # 5")
    assert [piece.text for piece in found.pieces if piece.kind != "both"] == ["№", "#"]
    assert not found.same_words
