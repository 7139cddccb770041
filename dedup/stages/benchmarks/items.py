"""Reads the benchmarks' items and indexes them, once for a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels.arrays import Array, from_numpy, read_only, to_numpy
from sixnd.dedup.stages.benchmarks.files import ItemSet
from sixnd.dedup.stages.benchmarks.index import Index, build_index
from sixnd.dedup.text.split import Splitter
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.shuffle import load, save, shuffling
from sixnd.dedup.work.task import Facts, Stored, Task

# Of all benchmarks together. The index is built in memory, and numbers its keys in 32 bits.
MAX_ITEMS = 5_000_000
MAX_WORDS = 250_000_000  # in questions and answers


@dataclass(frozen=True)
class Items:
    """The items of all benchmarks, numbered in one series."""

    index: Stored  # the arrays of `Index`, as one row of lists
    sizes: Stored  # the `words` of each question
    texts: Stored  # `question` and `answer`, as partition 0
    counts: tuple[tuple[int, ...], ...]  # of each benchmark's files
    searchable: tuple[int, ...]  # by benchmark
    names: tuple[str, ...]

    @property
    def starts(self) -> Array:
        """Where each benchmark's items start, and where the last ends."""
        return np.array([0, *accumulate(map(sum, self.counts))])

    def located(self, items: Array) -> tuple[Array, Array]:
        """Each item's benchmark, and its position there."""
        benchmarks = np.searchsorted(self.starts, items, "right") - 1
        return benchmarks, items - self.starts[benchmarks]


def load_index(task: Task, file: Stored) -> Index:
    return Index(*(read_only(to_numpy(column.values)) for column in load(task, file).columns))


def _as_list(values: Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(from_numpy(np.array([0, len(values)])), from_numpy(values))


def _refuse_past_limits(items: int, words: int, url: str) -> None:
    if items > MAX_ITEMS or words > MAX_WORDS:
        raise InputError(
            f"With {url} the benchmarks pass the limit of {MAX_ITEMS:,} items or {MAX_WORDS:,} "
            "words. Give fewer in each run; a corpus to compare with belongs in --against."
        )


def index_items(task: Task, sets: Sequence[ItemSet]) -> Facts:
    splitters, items, words = (Splitter(), Splitter()), 0, 0
    counts = [[0] * len(each.files) for each in sets]
    with shuffling(task, "texts") as shuffle:
        for own, each in zip(counts, sets, strict=True):
            for number, file in enumerate(each.files):
                for batch in file.batches():
                    task.check()
                    for splitter, texts in zip(splitters, batch, strict=True):
                        words += splitter.add(Texts.of_arrays([texts]))
                    own[number], items = own[number] + len(batch[0]), items + len(batch[0])
                    _refuse_past_limits(items, words, file.shard.url)
                    columns = [texts.cast(pa.large_string()) for texts in batch]
                    shuffle.put(0, pa.RecordBatch.from_arrays(columns, ["question", "answer"]))
    questions, answers = (splitter.words() for splitter in splitters)
    index = build_index(questions, answers)
    save(task, "index", {name: _as_list(values) for name, values in index._asdict().items()})
    save(task, "sizes", {"words": questions.counts})
    searchable = np.split(np.diff(index.key_bounds) > 0, [*accumulate(map(sum, counts))])[:-1]
    return {"counts": counts, "searchable": [int(some.sum()) for some in searchable]}


def read_items(engine: Engine, sets: Sequence[ItemSet]) -> Items:
    [done] = engine.run("read: benchmarks", index_items, [sets])
    return Items(
        index=done.files["index"],
        sizes=done.files["sizes"],
        texts=done.files["texts"],
        counts=tuple(map(tuple, done.facts["counts"])),
        searchable=tuple(done.facts["searchable"]),
        names=tuple(each.name for each in sets),
    )
