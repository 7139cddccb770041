"""Every code block of the how-to pages is run as it is printed, and its effect is checked."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.dedup.reference import prose, read_rows, tokens_of

DOCS = Path(__file__).parents[2] / "docs"
FIRST = [3, 6, 7, 8, 10]  # the rows that go at the default settings


def sections(page):
    """Each heading's code blocks, as language and code."""
    found, heading = {}, None
    pattern = r"^```(\w+)\n(.*?)^```|^#+ ([^\n]+)"
    for language, code, title in re.findall(pattern, (DOCS / page).read_text("utf-8"), re.M | re.S):
        heading = title or heading
        if code:
            found.setdefault(heading, []).append((language, code))
    return found


def gone(folder):
    return [int(row["id"][4:]) for row in read_rows(f"{folder}/removed")]


def report(folder):
    return json.loads(Path(folder, "report.json").read_text())


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture
def follow(sixnd, project, hub, sample):
    shutil.copy("configs/sample/eval.jsonl", ".")
    Path("new-crawl").mkdir()
    crawl = [{"id": "doc-20", "text": sample[0]["text"] + " New!"}, {"id": "doc-21", "text": "New"}]
    Path("new-crawl/c.jsonl").write_text("".join(json.dumps(row) + "\n" for row in crawl))
    Path("a.txt").write_text(prose(14, 1))
    Path("b.txt").write_text(prose(12, 1))

    def run(*blocks):
        """What the commands printed, and the names that the Python defined."""
        printed, names = "", {}
        for language, code in blocks:
            if language == "toml":
                Path("run.toml").write_text(code)
            elif language == "python":
                exec(code, names)
            else:
                for program, *arguments in map(shlex.split, code.splitlines()):
                    ended = sixnd(*arguments)
                    assert (program, ended.status) == ("sixnd", 0), ended.err
                    printed += ended.out
        return printed, names

    return run


RECIPES = {
    "Choose the survivor": (lambda *_: (gone("best"), gone("longest")), ([1, 3, 6, 8, 10],) * 2),
    "Deduplicate each crawl on its own": (lambda *_: gone("per-crawl"), [3, 10]),
    "Drop copies of an evaluation set": (
        lambda *_: [
            (row["id"], row["kept_id"])
            for row in read_rows("held-out/removed")
            if row["kept_shard"].startswith("reference:")
        ],
        [("doc-04", "question-0")],
    ),
    "Add a new crawl to an earlier output": (
        lambda out, _: (gone("cleaned"), gone("cleaned-new"), "Documents 8" in rows(out)),
        (FIRST, [20], True),
    ),
    "Remove exact copies only": (lambda *_: gone("exact"), [3, 6]),
    "Use a published recipe's parameters": (
        lambda *_: [report(name)["dedup"]["proven"] for name in ("fineweb", "bigcode-proven")],
        [False, True],
    ),
    "Choose a threshold": (
        lambda out, _: [row.split()[:2] for row in rows(out) if row.startswith("0.")],
        [["0.5", "7"], ["0.7", "7"], ["0.8", "(this"], ["0.9", "8"]],
    ),
    "Count without deduplicating": (lambda out, _: json.loads(out)["documents"], 12),
    "Compare two texts": (
        lambda out, _: [row for row in rows(out) if row.startswith("Jaccard")],
        ["Jaccard 0.5000", "Jaccard 0.8000"],
    ),
    "Count similar pairs exactly": (
        lambda out, _: [row for row in rows(out) if row.startswith("At 0.")],
        ["At 0.9 or more 2", "At 0.4 or more 4"],
    ),
    "Read the removal table": (
        lambda _, names: {
            r["kept_id"]: sorted(r["id_list"]) for r in names["clusters"].to_pylist()
        },
        {
            "doc-00": ["doc-06"],
            "doc-01": ["doc-07"],
            "doc-02": ["doc-03", "doc-08"],
            "doc-09": ["doc-10"],
        },
    ),
}


@pytest.mark.parametrize("heading", sections("recipes.md"))
def test_recipe(follow, heading):
    observe, expected = RECIPES[heading]
    assert observe(*follow(*sections("recipes.md")[heading])) == expected


def test_the_config_page(follow):
    follow(*(block for blocks in sections("config.md").values() for block in blocks))
    assert gone("cleaned") == gone("no-budget") == gone("repeated") == [1, 3, 6, 8, 10]
    names = "cleaned", "larger", "repeated", "priced"
    assert [report(name)["budget"]["settings"]["gpus"] for name in names] == [64, 512, 64, 64]
    assert ("budget" in report("no-budget"), gone("priced")) == (False, FIRST)


def test_the_python_page(follow, sample, offline_datasets, capsys):
    _, names = follow(*(block for blocks in sections("python.md").values() for block in blocks))
    assert names["d"] == sum(len(row["text"].split()) for row in read_rows("cleaned/data"))
    assert names["report"] == report("cleaned")
    assert (names["loose"].settings.ngram, names["loose"].settings.threshold) == (5, 0.5)
    assert (names["texts"], round(names["days"])) == (["To be or not to be"], 45)
    assert len(names["survey"].dedup.sweep) == 5
    assert names["survivors"].to_list() == [r for n, r in enumerate(sample) if n not in (3, 10)]
    assert (names["words"], names["jaccard"]) == (tokens_of(sample), 0.5)
    assert (names["closest"].first.id, names["closest"].second.id) == ("doc-02", "doc-08")
    assert (names["matches"], names["exact"].documents.kept) == (["fox"], 10)
    assert "read: 2 of 2" in capsys.readouterr().out
