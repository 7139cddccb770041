"""Benchmarks in the terminal, on the page and in `explain`."""

import json
from pathlib import Path

import pytest

QUESTION = "<<>At what time does the second train catch up with the first?"


@pytest.fixture
def ended(sixnd, project):
    Path("quiz.jsonl").write_text(json.dumps({"Prompt": QUESTION}) + "\n")
    return sixnd(
        "run", "shards", "--benchmark", "quiz.jsonl", "--tokenizer", "words", "--out", "out"
    )


def test_the_terminal_gives_the_columns_and_the_counts(ended):
    assert "quiz Prompt 1 1 1 1 45" in [" ".join(line.split()) for line in ended.out.splitlines()]


def test_the_page_marks_the_shared_words_unless_told_not_to_quote(sixnd, ended):
    page = Path("out/report.html").read_text("utf-8")
    assert "<mark>At what time does the second train catch up with the first</mark>" in page
    assert "&lt;&lt;&gt;At what time" in page
    unquoted = sixnd("report", "out", "--no-excerpts", "--markdown").out
    assert ("quiz, item 0" in unquoted, "second train" in unquoted) == (True, False)


def test_explain_shows_the_item_beside_the_row_for_as_long_as_it_can(sixnd, ended):
    shown = " ".join(sixnd("explain", "out", "doc-04").out.split())
    assert "quiz, item 0: 100% of the question" in shown
    assert shown.count("[[At what time does the second train catch up with the first]]") == 2
    Path("quiz.jsonl").unlink()
    assert "The benchmark has moved" in sixnd("explain", "out", "doc-04").out


def test_explain_reads_a_reference_by_its_own_column_and_in_the_runs_unit(sixnd, project):
    code = "a = b + c ; d = e + f ; g = h + i"
    rows = [{"id": "twin", "text": f"{code} !"}, {"id": "leak", "text": f"So: {QUESTION}"}]
    Path("new.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("old.jsonl").write_text(json.dumps({"id": "old", "body": f"{code} ?"}) + "\n")
    Path("quiz.jsonl").write_text(json.dumps({"question": QUESTION}) + "\n")
    options = "--against old.jsonl --against-column body --unit symbols --benchmark quiz.jsonl"
    sixnd("dedup", "new.jsonl", *options.split(), "--tokenizer", "words", "--out", "out")
    twin, leak = (" ".join(sixnd("explain", "out", id).out.split()) for id in ("twin", "leak"))
    assert "15 of 17 3-grams" in twin  # 18 symbols each, of which the last differs
    assert ("[-!-]" in twin, "{+?+}" in twin) == (True, True)
    assert leak.count("[[At what time does the second train catch up with the first]]") == 2
