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
