"""Build a corpus of short rows in many scripts from Debian 12 packages.

    apt-get update
    python script_corpus.py scripts|arabic OUTPUT

`scripts` is LibreOffice's translated manuals, less the lines that were left in English, in rows of
about 1 kB. Debian has no such manual in Arabic, so `arabic` is made up: LibreOffice's Arabic
messages drawn at random, with arbitrary vowel marks. Each shadda comes before its vowel, as people
type it, which normalisation has to reorder.
"""

import gettext
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from build_corpus import HTML, SCHEMA, SEED, SHARDS, documents, download

LANGUAGES = """
    ca cs da de dz el es et eu fi fr gl hi hu id it ja km ko nl om pl pt pt-br ru sk sl sv tr vi
    zh-cn zh-tw
"""
ROW_BYTES = 1000
ARABIC_ROWS = 150_000
LETTER = re.compile("[\u0628-\u063a\u0641-\u0647]")
MARKS = ["\u064e", "\u064e", "\u064f", "\u0650", "\u0652", "\u0651\u064e"]

Row = dict[str, str]


def _rows(lines: Iterable[str], source: str) -> Iterator[Row]:
    held, size, count = [], 0, 0
    for line in lines:
        held.append(line)
        size += len(line.encode()) + 1
        if size >= ROW_BYTES:
            yield {"id": f"{source}/{count}", "text": "\n".join(held), "source": source}
            held, size, count = [], 0, count + 1


def _manual(language: str, debs: Path) -> list[str]:
    pages = documents(download(f"libreoffice-help-{language}", debs), HTML)
    return [line for _, text in pages for line in text.split("\n")]


def scripts(debs: Path) -> Iterator[Row]:
    english = set(_manual("en-us", debs))
    for language in LANGUAGES.split():
        yield from _rows((x for x in _manual(language, debs) if x not in english), language)


def arabic(debs: Path) -> Iterator[Row]:
    package = download("libreoffice-l10n-ar", debs)
    subprocess.run(["dpkg-deb", "--extract", package, debs / "ar"], check=True)
    messages: set[str] = set()
    for path in (debs / "ar").rglob("*.mo"):
        with path.open("rb") as file:
            messages.update(vars(gettext.GNUTranslations(file))["_catalog"].values())
    chance = random.Random(SEED)
    marked = [
        LETTER.sub(lambda letter: letter[0] + chance.choice(MARKS), message)
        for message in sorted(filter(LETTER.search, messages))
    ]
    rows = _rows(iter(lambda: chance.choice(marked), None), "ar")
    return (next(rows) for _ in range(ARABIC_ROWS))


def main(name: str, output: Path) -> None:
    with tempfile.TemporaryDirectory() as debs:
        rows = list({"scripts": scripts, "arabic": arabic}[name](Path(debs)))
    random.Random(SEED).shuffle(rows)
    output.mkdir(parents=True, exist_ok=True)
    for shard in range(SHARDS):
        table = pa.Table.from_pylist(rows[shard::SHARDS], SCHEMA)
        pq.write_table(table, output / f"part-{shard:05d}.parquet", compression="zstd")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
