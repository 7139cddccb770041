"""Cuts as a user meets them: the commands of their page, the report and `explain`."""

import shlex
from pathlib import Path

import pytest

from tests.dedup.reference import prose, write_texts
from tests.pipelines.test_docs import sections

NOTICE = f"<b>Notice</b> {prose(55, 99)}"
TEXTS = [f"{prose(90, n)}\nShare this\n{NOTICE}" for n in range(8)]


@pytest.fixture
def cleaned(sixnd, hub, tmp_path, monkeypatch):
    """Row 8 is emptied, and rows 9 and 10 are copies of rows that are then cut."""
    monkeypatch.chdir(tmp_path)
    write_texts(Path("shards"), [*TEXTS, NOTICE, TEXTS[1], NOTICE])
    [(_, code)] = next(iter(sections("passages.md").values()))
    *_, ended = (sixnd(*shlex.split(line)[1:]) for line in code.splitlines())
    assert ended.status == 0, ended.err
    return ended


def test_the_report_lists_the_repeats_and_can_leave_their_text_out(sixnd, cleaned):
    assert "8 cuts shortened 7 documents and emptied 1" in cleaned.out
    page = Path("cleaned/report.html").read_text()
    assert "The most repeated lines" in page
    assert "&lt;b&gt;Notice" in page
    assert "cuts/" in Path("cleaned/README.md").read_text()
    for command in (
        "report cleaned --no-excerpts --out shared.html --json",
        "dedup shards --out cleaned --passages 50 --boilerplate 6 --no-excerpts --json",
    ):
        ended = sixnd(*command.split())
        assert ended.json["dedup"]["findings"]["cuts"]["lines"][0]["copies"] == 8
        assert "Notice" not in ended.out
    for name in ("shared.html", "cleaned/report.html"):
        assert "Notice" not in Path(name).read_text()


def test_explain_marks_the_cuts_and_names_their_witnesses(sixnd, cleaned):
    def explain(id):
        ended = sixnd("explain", "cleaned", id)
        assert ended.status == 0, ended.err
        return " ".join(ended.out.split())

    assert "[-Share this <b>Notice" in explain("1")
    assert "(passage); survives in 0 · 000.parquet, row 0, from byte 630" in explain("1")
    assert "Cut" not in explain("0")
    assert "all its words were cut" in explain("8")
    for copy in ("9", "10"):
        assert "The two texts are the same" in explain(copy)
    write_texts(Path("shards"), ["short"] * 11)
    assert "no longer fit" in explain("1")
