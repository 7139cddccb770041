"""The stages against the plain statement of the rule."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.dedup.harness import run
from tests.dedup.reference import prose, read_rows, write_shards
from tests.dedup.stages.passages.statement import check

# Few words, so that windows repeat and overlap; some are spelt in several ways.
WORDS = st.sampled_from(["a", "A", "b", "café", "CAFE\u0301", "ﬁn", "fin", "漢", "字", "ก่", "한국"])
GAPS = st.sampled_from([" ", " ", ", ", "\n", "\n", "\r\n", "\n\n", "\n--\n", " — "])
TEXTS = st.lists(st.tuples(WORDS, GAPS).map("".join), max_size=14).map("".join)


def rows_of(texts, seed=0):
    chance = random.Random(seed)
    return [
        {"id": str(n), "text": text, "crawl": chance.choice("xy"), "score": chance.randrange(4)}
        for n, text in enumerate(texts)
    ]


def compare(folder, rows, shards=1, block_bytes=None, **options):
    source = write_shards(folder / "in", rows, shards, row_group_size=7)
    result = run(source, folder / "out", block_bytes=block_bytes, exact_only=True, **options)
    copies = {row["id"] for row in read_rows(folder / "out/removed") if row["reason"] == "exact"}
    check([row for row in rows if row["id"] not in copies], folder / "out", result, **options)
    return result


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@given(
    texts=st.lists(TEXTS | TEXTS.map(str.strip) | st.none(), min_size=2, max_size=9),
    options=st.sampled_from(
        [(1, None), (2, None), (3, None), (None, 1), (None, 2), (2, 1), (4, 2)]
    ),
    keep=st.sampled_from(["first", "longest", "max:score"]),
    within=st.sampled_from([None, "crawl"]),
    shards=st.integers(1, 2),
)
def test_any_corpus(tmp_path_factory, texts, options, keep, within, shards):
    chosen = {"passages": options[0], "boilerplate": options[1], "keep": keep, "within": within}
    compare(tmp_path_factory.mktemp("case"), rows_of(texts), shards, **chosen)


def quoting(count, seed):
    """Texts that quote one another from any word on, are wrapped anew, and share short lines."""
    chance, texts = random.Random(seed), [prose(90, -1)]
    while len(texts) < count:
        words = prose(chance.randrange(12), chance.random()).split()
        for _ in range(chance.randrange(3)):
            source = chance.choice(texts).split()
            start = chance.randrange(len(source) + 1)
            words += source[start : start + chance.randrange(70)] * chance.choice([1, 1, 1, 3])
        text = "".join(word + chance.choice(" " * 6 + "\n") for word in words[:150])
        texts.append(text + chance.choice(["", "\nShare this\n", "\nHome\n\nAbout us"]))
    return rows_of(texts, seed)


@pytest.mark.parametrize(
    ("shards", "block_bytes", "options"),
    [
        (1, None, {"passages": 30}),
        (3, None, {"passages": 9, "keep": "max:score", "within": "crawl"}),
        (2, 2**11, {"passages": 13, "boilerplate": 3, "keep": "longest"}),
    ],
)
def test_windows_longer_than_their_anchors(tmp_path, shards, block_bytes, options):
    result = compare(tmp_path, quoting(90, shards), shards, block_bytes, **options)
    assert result.findings.cuts.count >= 10


@pytest.mark.parametrize("period", [1, 2, 7, 23])
def test_a_text_that_repeats_itself(tmp_path, period):
    line = prose(period, 0) + "\n"
    result = compare(tmp_path, rows_of([line * (600 // period)]), block_bytes=2**12, passages=20)
    assert result.tokens.kept < 20 + 2 * period


def test_the_answer_does_not_depend_on_the_pieces(tmp_path):
    source = write_shards(tmp_path / "in", quoting(90, 5), 2, row_group_size=7)
    options = {"passages": 12, "boilerplate": 2, "group_by": "crawl"}
    whole = run(source, tmp_path / "whole", workers=1, **options)
    cut_up = run(source, tmp_path / "cut-up", workers=3, block_bytes=2**12, **options)
    assert whole.to_dict()["dedup"] == cut_up.to_dict()["dedup"]
    assert run(source, **options).to_dict()["dedup"] == whole.to_dict()["dedup"]
    for table in ("data", "removed", "cuts"):
        assert read_rows(tmp_path / "whole" / table) == read_rows(tmp_path / "cut-up" / table)
