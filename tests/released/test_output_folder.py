"""An output folder that 0.1.0 wrote opens, whole. surface.py says how it was made."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.released.surface import printed

pytestmark = pytest.mark.usefixtures("project")

# Rows 3 and 6 copy 2 and 0; 7, 8 and 10 are near 1, 2 and 9; 4 is near a row of the reference.
TWINS = {3: "doc-02", 4: "question-0", 6: "doc-00", 7: "doc-01", 8: "doc-02", 10: "doc-09"}


def sixnd(line):
    return printed("sixnd.", *line.split())


def twins(folder):
    rows = pq.read_table(f"{folder}/removed", columns=["id", "kept_id"]).to_pylist()
    return {int(row["id"][4:]): row["kept_id"] for row in rows}


def test_report():
    stored = json.loads(Path("cleaned/report.json").read_text())
    assert json.loads(sixnd("report cleaned --json"))["dedup"] == stored["dedup"]
    sixnd("report cleaned --out page.html --gpus 16")
    for page in (Path("page.html").read_text(), sixnd("report cleaned --markdown")):
        assert [text in page for text in ("237", "491", "blogs", "doc-08")] == [True] * 4


@pytest.mark.parametrize("row", TWINS)
def test_explain(row):
    assert TWINS[row] in sixnd(f"explain cleaned doc-{row:02}")


def test_against():
    report = json.loads(sixnd("dedup shards --against cleaned --tokenizer words --json"))
    assert report["dedup"]["documents"]["kept"] == 1  # row 4, whose twin was in the reference


def test_budget():
    budget = json.loads(sixnd("budget --report cleaned/report.json --params 7B --json"))
    assert budget["flops"] == 6 * 7e9 * 237


def test_config():
    report = json.loads(sixnd("run --config cleaned/report.json --out repeated --json"))
    assert twins("repeated") == twins("cleaned") == TWINS
    assert (report["budget"]["params"], report["dedup"]["tokens"]["kept"]) == (7e9, 237)


def test_a_rerun_replaces_it():
    sixnd("dedup shards --out cleaned --tokenizer words --exact-only")
    assert twins("cleaned") == {3: "doc-02", 6: "doc-00"}
