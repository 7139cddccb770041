"""A block is a run of rows of one shard, small enough for one task to hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from sixnd.dedup import corpus
from sixnd.dedup.corpus.survey import Source
from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.text.codes import Words
from sixnd.dedup.work.shuffle import load, stream
from sixnd.dedup.work.task import Stored, Task

NULL_SIZE = -1


@dataclass(frozen=True)
class Spill:
    """A block's content. It says nothing of the rest of the corpus, so work on it outlives a
    change to other shards.

    The index has a row for each row: `high` and `low` (the text's digest), `size`, `scope` (a hash
    of the --within value), and where they apply `id`, `group` and the --keep columns.
    """

    source: Source = field(repr=False)
    offset: int = field(repr=False)  # the rows of its piece that come before it
    count: int
    longest_bytes: int  # of its texts
    index: Stored
    words: Stored | None  # None if the run has no use for them
    rows: Stored | None = field(repr=False)  # None if they are read from the input again
    # Words and rows go once the survivors are written. This scans the piece again, should a
    # resumed run with other settings or a damaged file need them after all. Words that the scan
    # left to a later task have their own way back.
    restore: Callable[[Task], None] = field(repr=False, compare=False)
    restore_words: Callable[[Task], None] | None = field(default=None, repr=False, compare=False)

    @property
    def expendable(self) -> list[Stored]:
        return [file for file in (self.words, self.rows) if file]

    def open(self, task: Task, file: Stored | None) -> Iterator[pa.RecordBatch]:
        """The batches of an expendable file."""
        assert file
        try:
            return stream(task, file)
        except FileNotFoundError:
            own = self.restore_words if file is self.words else None
            (own or self.restore)(task)
            return stream(task, file)

    def load_words(self, task: Task) -> Words:
        return Words.of_row(next(self.open(task, self.words)))


@dataclass(frozen=True)
class Block:
    spill: Spill
    number: int
    start: int  # the position of its first row; positions count all rows, references first
    shard_number: int
    first_row: int  # within its shard

    @property
    def positions(self) -> Array:
        return np.arange(self.start, self.start + self.spill.count)


@dataclass(frozen=True)
class Span:
    """Consecutive blocks, whose indexes together are small enough for one task."""

    number: int
    blocks: tuple[Block, ...]

    @property
    def start(self) -> int:
        return self.blocks[0].start

    @property
    def positions(self) -> Array:
        return np.arange(self.start, self.blocks[-1].start + self.blocks[-1].spill.count)

    def indexes(self, task: Task) -> list[pa.RecordBatch]:
        return [load(task, block.spill.index) for block in self.blocks]

    def split(self, values: Array) -> Iterator[tuple[Block, Array]]:
        """Each block with its share of a value for every row."""
        for block in self.blocks:
            yield block, values[block.start - self.start :][: block.spill.count]


@dataclass(frozen=True)
class Layout:
    """Where blocks, spans and shards start."""

    rows: int
    reference_rows: int
    block_starts: tuple[int, ...]
    span_starts: tuple[int, ...]
    shard_starts: tuple[int, ...]
    shard_names: tuple[str, ...]

    @cached_property
    def _starts(self) -> list[Array]:
        starts = self.block_starts, self.span_starts, self.shard_starts
        return [np.array(each, np.int64) for each in starts]

    def block_of(self, positions: Array) -> Array:
        return np.searchsorted(self._starts[0], positions, "right") - 1

    def span_of(self, positions: Array) -> Array:
        return np.searchsorted(self._starts[1], positions, "right") - 1

    def shard_and_row(self, positions: Array) -> tuple[Array, Array]:
        shards = np.searchsorted(self._starts[2], positions, "right") - 1
        return shards, positions - self._starts[2][shards]


@dataclass(frozen=True)
class Scanned:
    """The corpus after the scan."""

    blocks: tuple[Block, ...]
    spans: tuple[Span, ...]
    layout: Layout
    shards: tuple[corpus.Shard, ...]  # references first
    reference_shards: int
    id_type: pa.DataType

    @property
    def longest_bytes(self) -> int:
        return max((block.spill.longest_bytes for block in self.blocks), default=0)

    def rows_of_shards(self) -> list[int]:
        return np.diff([*self.layout.shard_starts, self.layout.rows]).tolist()  # type: ignore[no-any-return]
