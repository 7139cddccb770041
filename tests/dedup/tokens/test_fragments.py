"""Counts by fragment are held to what the library gives each whole text."""

import json
import random
import string
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import tokenizers

from sixnd.dedup.tokens import tokenizer as loading
from sixnd.dedup.tokens.cut_points import GPT2, PATTERNS
from sixnd.dedup.tokens.tokenizer import load_tokenizer
from tests.dedup.harness import run
from tests.dedup.reference import write_texts

SHOWN = [b for b in range(256) if 0x21 <= b <= 0x7E or (b >= 0xA1 and b != 0xAD)]
HIDDEN = [b for b in range(256) if b not in SHOWN]
BYTES = [*map(chr, SHOWN), *(chr(256 + n) for n in range(len(HIDDEN)))]
SPACES = " \n\r\t\x0b\x1c\x85\xa0\u1680\u2003\u2028\u202f\u205f\u3000"
PARTS = [
    *SPACES,
    *"   \n\naAsZ19'./<|_=-\0\x7fé中。\u0301\u0338😀",
    "'ll",
    "<|end_1|>",
    "<|end",
    "word",
]
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
END = {"content": "<|end_1|>", "special": True, "normalized": False}
END |= dict.fromkeys(("lstrip", "rstrip", "single_word"), False)


def after(first, use_regex):
    last = BYTE_LEVEL | {"use_regex": use_regex}
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [first, last]}}


def split_by(pattern, behavior="Isolated", invert=False):
    first = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}
    return after(first, False)


def saved(folder, changes, added=END):
    """Any two of the bytes that the texts have merge, so that a wrong cut changes a count."""
    used = [BYTES[(SHOWN + HIDDEN).index(b)] for b in sorted(set("".join(PARTS).encode()))]
    merges = [[left, right] for left in used for right in used]
    vocab = {token: n for n, token in enumerate([*BYTES, *map("".join, merges)])}
    definition = {
        "version": "1.0",
        "added_tokens": [added | {"id": len(vocab)}],
        "normalizer": None,
        "pre_tokenizer": BYTE_LEVEL | {"use_regex": True},
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }
    (path := folder / "tokenizer.json").write_text(json.dumps(definition | changes))
    return str(path)


def whole_counts(path, texts):
    library = tokenizers.Tokenizer.from_file(path)
    library = library.compile() if hasattr(library, "compile") else library
    return [len(library.encode(text or "", add_special_tokens=False)) for text in texts]


def counts(tokenizer, texts):
    return tokenizer.count([pa.array(texts)], np.ones(len(texts), bool)).tolist()


def drawn(count):
    chance = random.Random(0)
    sizes = chance.choices([0, 1, 2, 3, 9, 40, 700], k=count)
    return ["".join(chance.choices(PARTS, k=size)) for size in sizes]


@pytest.mark.parametrize(
    ("changes", "added", "remembers"),
    [
        ({}, END, True),
        ({"normalizer": {"type": "NFC"}} | split_by(PATTERNS[1]), END, True),
        (after({"type": "Digits", "individual_digits": True}, True), END, True),
        (split_by(PATTERNS[0]), END, True),
        (split_by(PATTERNS[0], "Removed", True), END, True),
        (split_by(PATTERNS[2]), END, True),
        (split_by(r"\S+ ?|\s"), END, False),
        ({"normalizer": {"type": "NFKC"}}, END, False),
        ({"pre_tokenizer": BYTE_LEVEL | {"use_regex": False}}, END, False),
        ({"pre_tokenizer": BYTE_LEVEL | {"add_prefix_space": True}}, END, False),
        ({}, END | {"rstrip": True}, False),
        ({}, END | {"content": "a A"}, False),
    ],
)
def test_a_text_has_the_tokens_that_the_library_gives_it(tmp_path, changes, added, remembers):
    tokenizer, texts = load_tokenizer(path := saved(tmp_path, changes, added)), drawn(600)
    assert tokenizer.remembers == remembers
    assert counts(tokenizer, texts) == counts(tokenizer, texts) == whole_counts(path, texts)


LETTERS = [*"中文字语言日本のをяжэюöéก한글𠀵", "ab"]
OTHERS = [*"   \n\n.(，。«'sA1٣३\u0e34\u0e48\u0301\u0323\u1161\u11a8\u212bſ\u200b😀", "<|end_1|>"]


def spelt(data):
    return "".join(BYTES[(SHOWN + HIDDEN).index(byte)] for byte in data)


def sparse_model(chance, texts, ignore_merges):
    """Few merges, which also join parts of characters, and tokens that no merge arrives at."""
    vocab, merges = dict.fromkeys(BYTES), []
    whole = spelt(unicodedata.normalize("NFC", "".join(texts)).encode())
    while len(merges) < 150:
        start, size = chance.randrange(len(whole) - 9), chance.randint(2, 9)
        middle = start + chance.randint(1, size - 1)
        pair = [whole[start:middle], whole[middle : start + size]]
        if all(each in vocab for each in pair) and "".join(pair) not in vocab:
            vocab["".join(pair)] = merges.append(pair)
    vocab |= dict.fromkeys(spelt(each.encode()) for each in [*LETTERS[:-2], "中文", "яж"])
    ids = {token: n for n, token in enumerate(vocab)}
    return {"type": "BPE", "vocab": ids, "merges": merges, "ignore_merges": ignore_merges}


@pytest.mark.parametrize("ignore_merges", [False, True])
@pytest.mark.parametrize("normalizer", [None, {"type": "NFC"}])
@pytest.mark.parametrize("pattern", [GPT2, *PATTERNS])
def test_a_run_of_letters_is_cut_only_where_no_token_spans(
    tmp_path, pattern, normalizer, ignore_merges
):
    chance = random.Random(repr((pattern, normalizer, ignore_merges)))
    texts = ["".join(chance.choices(3 * LETTERS + OTHERS, k=n % 12)) for n in range(6000)]
    model = sparse_model(chance, texts, ignore_merges)
    added = [END | {"id": len(model["vocab"])}]
    changes = {"model": model, "normalizer": normalizer, "added_tokens": added}
    tokenizer = load_tokenizer(path := saved(tmp_path, changes | split_by(pattern)))
    assert tokenizer.remembers
    assert counts(tokenizer, texts) == whole_counts(path, texts)


def with_model(folder, merges, added=(), tokens=(), without=b"", **flags):
    """Qwen's pattern and NFC, over a model of these pairs of bytes."""
    merges = [[*map(spelt, pair)] for pair in merges]
    vocab = [*(each for each in BYTES if each not in spelt(without)), *map("".join, merges)]
    ids = {token: n for n, token in enumerate([*vocab, *tokens])}
    model = {"type": "BPE", "vocab": ids, "merges": merges, **flags}
    added = [END | {"content": each, "id": len(ids)} for each in added]
    changes = {"model": model, "added_tokens": added, "normalizer": {"type": "NFC"}}
    return saved(folder, changes | split_by(PATTERNS[1]))


@pytest.mark.parametrize(
    ("text", "model", "expected"),
    [
        # The macron reaches past another mark to the ö, which then starts with C8.
        ("яö\u0316\u0304", {"merges": [(b"\x8f", b"\xc8")]}, 5),
        # What follows an added token is a whole match, and may be in the vocabulary.
        (
            "яж",
            {"merges": [], "added": "я", "tokens": [spelt("ж".encode())], "ignore_merges": True},
            2,
        ),
        # A byte that has no token is dropped, and its neighbours merge.
        ("яж", {"merges": [(b"\x8f", b"\xb6")], "without": b"\xd0"}, 2),
        # Only the last byte of a match takes the suffix, and here no other has a token with it.
        (
            "яж",
            {"merges": [], "tokens": [spelt(b"\xb6") + "</w>"], "end_of_word_suffix": "</w>"},
            4,
        ),
    ],
)
def test_two_letters_stay_together_where_more_than_tokens_can_join_them(
    tmp_path, text, model, expected
):
    path = with_model(tmp_path, **model)
    assert counts(load_tokenizer(path), [text]) == whole_counts(path, [text]) == [expected]


@pytest.mark.parametrize("pattern", [GPT2, PATTERNS[1], PATTERNS[2]])
def test_every_character_is_of_the_class_that_the_library_gives_it(tmp_path, pattern):
    """Each byte merges with an ASCII letter, digit or stop on either side, if in its match."""
    merges = [*dict.fromkeys(pair for b in BYTES for c in "a1." for pair in ((c, b), (b, c)))]
    vocab = {token: n for n, token in enumerate([*BYTES, *map("".join, merges)])}
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    changes = {"model": model, "added_tokens": [], "normalizer": {"type": "NFC"}}
    path = saved(tmp_path, changes | split_by(pattern))
    points = [*range(0x3500), *range(0x9F00, 0xAC80), *range(0xF900, 0x10000)]
    texts = [f"a{c}a 1{c}1 .{c}. {c}\na" for c in map(chr, points)]
    assert counts(load_tokenizer(path), texts) == whole_counts(path, texts)


@pytest.mark.parametrize("ignore_merges", [False, True])
@pytest.mark.parametrize("pattern", [GPT2, *PATTERNS[:2]])
def test_little_of_a_text_with_no_spaces_reaches_the_tokenizer(
    tmp_path, monkeypatch, pattern, ignore_merges
):
    vocab = {token: n for n, token in enumerate(BYTES)}
    model = {"type": "BPE", "vocab": vocab, "merges": [], "ignore_merges": ignore_merges}
    path = saved(tmp_path, {"model": model, "added_tokens": []} | split_by(pattern))
    seen, ids = [], loading._ids
    monkeypatch.setattr(loading, "_ids", lambda own, text: seen.append(text) or ids(own, text))
    text = "".join(random.Random(0).choices("中文字语言", k=20_000))
    assert counts(load_tokenizer(path), [text]) == [60_000]
    assert 0 < len("".join(seen)) < 100


def test_threads_share_what_they_have_counted(tmp_path):
    tokenizer, texts = load_tokenizer(path := saved(tmp_path, split_by(GPT2))), drawn(2000)
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(lambda step: counts(tokenizer, texts[::step])[::step], [1, -1] * 2)]
    assert found == 4 * [whole_counts(path, texts)]


@pytest.mark.skipif(tokenizers.__version__.startswith("0."), reason="its files came with 1.0")
@pytest.mark.parametrize("changes", [{}, split_by(PATTERNS[0], "Removed", True)])
def test_a_file_that_tokenizers_has_saved_is_counted_by_fragments(tmp_path, changes):
    tokenizers.Tokenizer.from_file(path := saved(tmp_path, changes)).save(path)
    tokenizer, texts = load_tokenizer(path), drawn(200)
    assert tokenizer.remembers
    assert counts(tokenizer, texts) == whole_counts(path, texts)


def test_a_vocabulary_whose_ids_have_a_gap(tmp_path):
    vocab = {token: n for n, token in enumerate(BYTES)} | {"a": len(BYTES)}  # the next by count
    model = {"type": "BPE", "vocab": vocab, "merges": []}
    path = saved(tmp_path, {"model": model, "added_tokens": []})
    assert counts(load_tokenizer(path), ["a banana", "b"]) == [8, 1]


@pytest.mark.skipif(tokenizers.__version__.startswith("0."), reason="its files came with 1.0")
def test_a_prefix_is_added_once_to_a_text(tmp_path):
    definition = json.loads(tokenizers.Tokenizer.from_file(saved(tmp_path, {})).to_str())
    definition["piece_normalizer"] = {"type": "PrefixSpace"}
    definition["pre_tokenizer"] = BYTE_LEVEL | {"use_regex": True}
    path, texts = saved(tmp_path, definition), drawn(50)
    assert counts(load_tokenizer(path), texts) == whole_counts(path, texts)


def test_texts_that_overflow_the_buffers_and_take_each_others_slots(tmp_path):
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_letters, k=4)) for _ in range(70_000)]
    texts = [" ".join(words), " z" * 70_000, None, "中" * 50_000 + " a", " ".join(words[::-1])]
    texts += ["a" * size + " b" for size in range(1020, 1028)]
    path = saved(tmp_path, {})
    assert counts(load_tokenizer(path), texts) == whole_counts(path, texts)


@pytest.mark.parametrize("block_bytes", [None, 2**12])
def test_a_run_counts_each_row_and_its_copies(tmp_path, block_bytes):
    path, texts = saved(tmp_path, {}), drawn(100)
    source = write_texts(tmp_path / "in", [*texts, None, *texts], 8)
    result = run(source, tokenizer=path, exact_only=True, block_bytes=block_bytes)
    assert result.tokens.input == 2 * sum(whole_counts(path, texts))
    assert result.tokens.kept == sum(whole_counts(path, set(texts)))


def test_the_scan_counts_so_that_the_texts_are_not_read_for_it_again(tmp_path, monkeypatch):
    monkeypatch.setattr("sixnd.dedup.stages.scan.rows.BlockReader.counted", None)
    path, texts = saved(tmp_path, {}), ["one word", "<|end_1|>"]
    result = run(write_texts(tmp_path / "in", texts), tokenizer=path)
    assert result.tokens.kept == sum(whole_counts(path, texts))
