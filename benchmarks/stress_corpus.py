"""Generate a corpus of a shape that strains a deduplicator.

    python stress_corpus.py SHAPE ROWS OUTPUT

short      12 random words; a tenth are copies, and a tenth have a word added
cluster    one page of 150 words, and a number that differs
crowded    pages of one template, at 0.77 to one another; each 500th is a twin, at 0.82, of the last
sites      one of 1,000 headers, 10 words, and one of 1,000 footers: one component at 0.5
common     four common words: one component at --ngram 1
rowgroup   1,500 random words, all in a single row group of a single shard
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

SHARD_ROWS = 250_000
chance = np.random.default_rng(0)
VOCABULARY = chance.integers(ord("a"), ord("z") + 1, (50_000, 7), np.uint8)
VOCABULARY[:, -1] = ord(" ")


def words(rows: int, count: int) -> npt.NDArray[np.uint8]:
    return VOCABULARY[chance.integers(len(VOCABULARY), size=(rows, count), dtype=np.int32)]


def as_texts(letters: npt.NDArray[np.uint8]) -> pa.Array:
    offsets = np.arange(len(letters) + 1) * letters[0].size
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters.ravel())]
    return pa.Array.from_buffers(pa.large_string(), len(letters), buffers)


def joined(left: object, right: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(left, right, pa.scalar("", pa.large_string()))


PAGE, TEMPLATE = (as_texts(words(1, count))[0] for count in (150, 89))
HEADERS, FOOTERS = words(1000, 45), words(1000, 45)


def short(ids: npt.NDArray[np.int64]) -> pa.Array:
    letters = words(len(ids), 12)
    repeats = np.flatnonzero(ids % 10 >= 8)
    letters[repeats] = letters[chance.integers(len(ids) // 10, size=len(repeats)) * 10]
    endings = pa.array(["", "more"], pa.large_string()).take(pa.array((ids % 10 == 9) * 1))
    return joined(as_texts(letters), endings)


def crowded(ids: npt.NDArray[np.int64]) -> pa.Array:
    own, twins = words(len(ids), 13), np.flatnonzero(ids % 500 == 499)
    own[twins, :3] = own[twins - 1, :3]
    return joined(TEMPLATE, as_texts(own))


def sites(ids: npt.NDArray[np.int64]) -> pa.Array:
    header, footer = (part[chance.integers(1000, size=len(ids))] for part in (HEADERS, FOOTERS))
    return as_texts(np.hstack([header, words(len(ids), 10), footer]))


def common(ids: npt.NDArray[np.int64]) -> pa.Array:
    return as_texts(VOCABULARY[(3000 ** chance.random((len(ids), 4))).astype(np.int64)])


SHAPES: dict[str, Callable[[npt.NDArray[np.int64]], pa.Array]] = {
    "short": short,
    "cluster": lambda ids: joined(PAGE, pa.array(ids).cast(pa.large_string())),
    "crowded": crowded,
    "sites": sites,
    "common": common,
    "rowgroup": lambda ids: as_texts(words(len(ids), 1500)),
}


def main(shape: str, rows: int, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    step = rows if shape == "rowgroup" else SHARD_ROWS
    for start in range(0, rows, step):
        ids = np.arange(start, min(start + step, rows))
        table = pa.table({"id": ids, "text": SHAPES[shape](ids)})
        pq.write_table(table, output / f"{start:09d}.parquet", step, compression="zstd")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
