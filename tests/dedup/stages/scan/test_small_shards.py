"""Many small shards share tasks and scratch files, and come out as they would on their own."""

import json

import pytest

from tests.dedup.harness import run
from tests.dedup.reference import Answer, mixed_rows, prose, read_rows, write_shards

ROWS = mixed_rows(120, seed=21)


@pytest.mark.parametrize("block_bytes", [None, 2**18])
def test_small_and_empty_shards_share_tasks(tmp_path, block_bytes):
    references = mixed_rows(10, seed=22, prefix="reference")
    result = run(
        write_shards(tmp_path / "in", ROWS, 150),
        tmp_path / "out",
        against=write_shards(tmp_path / "old", references, 12),
        block_bytes=block_bytes,
    )
    assert Answer.of(tmp_path / "out", result) == Answer.by_rule(ROWS, references)
    assert max(stage.tasks for stage in result.stages) < (40 if block_bytes else 4)
    assert len(list((tmp_path / "out/data").iterdir())) == 150
    for line in read_rows(tmp_path / "out/removed"):
        assert read_rows_of(tmp_path / "in" / line["shard"])[line["row"]]["id"] == line["id"]


def read_rows_of(path):
    number = int(path.stem)
    return ROWS[number * len(ROWS) // 150 : (number + 1) * len(ROWS) // 150]


def test_a_block_may_end_inside_a_small_shard(tmp_path):
    """A block ends at 256 rows here, and with every change of the ids' type."""
    (tmp_path / "in").mkdir()
    expected = {}
    for number in range(70):
        rows = [
            {"id": n if number % 9 else str(n), "text": f"t{number * 60 + n}"} for n in range(90)
        ]
        lines = [json.dumps(row) + "\n" for row in rows]
        (tmp_path / f"in/{number:02d}.jsonl").write_text("".join(lines))
        expected[f"{number:02d}.jsonl"] = "".join(lines[30 if number else 0 :])
    run(tmp_path / "in", tmp_path / "out", block_bytes=2**17)
    assert {path.name: path.read_text() for path in (tmp_path / "out/data").iterdir()} == expected


def test_skipped_rows_are_counted_and_listed(tmp_path):
    good = json.dumps({"text": prose(9, 0)})
    (tmp_path / "a.jsonl").write_text(f"{good}\n{{broken\n{good}\n[\n")
    result = run(tmp_path / "a.jsonl", tmp_path / "out", skip_bad_rows=True)
    assert (result.documents.input, result.documents.skipped) == (2, 2)
    listed = read_rows(tmp_path / "out/skipped")
    assert [(row["shard"], row["line"], row["row"]) for row in listed] == [
        ("a.jsonl", 2, None),
        ("a.jsonl", 4, None),
    ]
    assert "JSON" in listed[0]["cause"]
    assert "a.jsonl, line 2" in result.warnings[0]
