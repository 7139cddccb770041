"""A block is consecutive rows, few enough for one task to hold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa

from sixnd.dedup.engine.fingerprint import NOT_IN_KEY
from sixnd.dedup.engine.kernels.arrays import Array
from sixnd.dedup.engine.shuffle import load, stream, vectors
from sixnd.dedup.engine.task import Stored, Task
from sixnd.dedup.rows.shard import Piece, Role, Shard
from sixnd.dedup.stages.scan.skipped import Skipped
from sixnd.dedup.text.codes import Words

NULL_SIZE = -1

Value = TypeVar("Value")


@dataclass(frozen=True)
class Segment:
    """The rows that a block has of one piece. A block has several if the shards are small."""

    piece: Piece
    offset: int  # the rows of the piece that come before
    count: int


@dataclass(frozen=True)
class Content:
    """A block's files. They say nothing of the rest of the corpus, so work on them outlives a
    change to other shards.

    The index has a row for each row: `high` and `low` (the text's digest), `size`, `scope` (a hash
    of the --within value), and where they apply `id`, `group`, the --keep columns, the attachments
    `label_digest` and `media`, and `counted_size` and `counted_digest` of the counted text.
    """

    count: int
    longest_bytes: int  # of its texts
    index: Stored
    words: Stored | None  # None if the run has no use for them; a second batch is of parts
    role: Role  # in the corpus, though an addition takes its earlier rows as references
    rows: Stored | None = field(metadata=NOT_IN_KEY)  # None if they are read from the input again
    segments: tuple[Segment, ...] = field(metadata=NOT_IN_KEY)
    size_bytes: int = field(metadata=NOT_IN_KEY)  # its share of the input, for showing progress
    # Words and rows go once the survivors are written. This scans the pieces again, should a
    # resumed run with other settings or a damaged file need them after all. Words that the scan
    # left to a later task have their own way back.
    restore: Callable[[Task], None] = field(metadata=NOT_IN_KEY)
    restore_words: Callable[[Task], None] | None = field(default=None, metadata=NOT_IN_KEY)
    tokens: Stored | None = field(default=None, metadata=NOT_IN_KEY)  # if the scan counted them

    @property
    def reference(self) -> bool:
        """Whether its rows are of --against or of a held-out split, and so are never removed."""
        return self.segments[0].piece.shard.role.ranks_first

    @property
    def has_examples(self) -> bool:
        """To be trained on. Such a block's tokens are counted by stages/examples.py."""
        layouts = (segment.piece.shard.columns.layout for segment in self.segments)
        return not self.reference and any(layout.is_example for layout in layouts)

    @property
    def held_out(self) -> bool:
        return self.role is Role.HELD_OUT

    @property
    def expendable(self) -> list[Stored]:
        return [file for file in (self.words, self.rows) if file]

    def digests(self, task: Task, *names: str) -> list[Array]:
        """Columns of the index. An attachment that it lacks is 0."""
        index, none = load(task, self.index), np.zeros(self.count, np.uint64)
        return [vectors(index, name)[0] if name in index.schema.names else none for name in names]

    def open(self, task: Task, file: Stored | None) -> Iterator[pa.RecordBatch]:
        """The batches of an expendable file."""
        assert file
        try:
            return stream(task, file)
        except FileNotFoundError:
            own = self.restore_words if file is self.words else None
            with task.restoring:
                (own or self.restore)(task)
            return stream(task, file)

    def load_words(self, task: Task) -> Words:
        return Words.of_row(next(self.open(task, self.words)))


def match_any_label(labels: Array, role: Role) -> Array:
    """A label is an answer, so it saves no row that has leaked, or whose reference has none."""
    return np.asarray((labels == 0) & (role is Role.REFERENCE) | (role is Role.HELD_OUT))


@dataclass(frozen=True)
class Block:
    content: Content
    number: int
    start: int  # the position of its first row; positions count all rows, references first

    @property
    def positions(self) -> Array:
        return np.arange(self.start, self.start + self.content.count)


@dataclass(frozen=True)
class RowRange:
    """Consecutive blocks, whose indexes together are small enough for one task."""

    number: int
    blocks: tuple[Block, ...]

    @property
    def start(self) -> int:
        return self.blocks[0].start

    @property
    def positions(self) -> Array:
        return np.arange(self.start, self.blocks[-1].start + self.blocks[-1].content.count)

    def indexes(self, task: Task) -> list[pa.RecordBatch]:
        return [load(task, block.content.index) for block in self.blocks]

    def pick(self, by_block: Sequence[Value]) -> tuple[Value, ...]:
        """Of a value for every block of the corpus, those of this range."""
        return tuple(by_block[block.number] for block in self.blocks)

    def split(self, values: Array) -> Iterator[tuple[Block, Array]]:
        """Each block with its share of a value for every row."""
        for block in self.blocks:
            yield block, values[block.start - self.start :][: block.content.count]


@dataclass(frozen=True)
class Numbering:
    """Where blocks, ranges and shards start."""

    rows: int
    reference_rows: int
    block_starts: tuple[int, ...]
    range_starts: tuple[int, ...]
    shard_starts: tuple[int, ...]
    shard_names: tuple[str, ...]

    @cached_property
    def _starts(self) -> list[Array]:
        starts = self.block_starts, self.range_starts, self.shard_starts
        return [np.array(each, np.int64) for each in starts]

    def is_reference(self, positions: Array) -> Array:
        """Which rows are of --against or of a held-out split. A position of -1 is no row."""
        return (positions >= 0) & (positions < self.reference_rows)

    def block_of(self, positions: Array) -> Array:
        return np.searchsorted(self._starts[0], positions, "right") - 1

    def range_of(self, positions: Array) -> Array:
        return np.searchsorted(self._starts[1], positions, "right") - 1

    def shard_and_row(self, positions: Array) -> tuple[Array, Array]:
        shards = np.searchsorted(self._starts[2], positions, "right") - 1
        return shards, positions - self._starts[2][shards]


def counts_apart(shards: Sequence[Shard]) -> bool:
    """Whether copies may differ in their tokens: some rows are counted on another text than is
    compared, or a document may be the copy of an example."""
    kinds = {shard.columns.layout.is_example for shard in shards if not shard.role.ranks_first}
    return len(kinds) > 1 or any(shard.columns.count for shard in shards)


@dataclass(frozen=True)
class Scanned:
    """The corpus after the scan."""

    blocks: tuple[Block, ...]
    ranges: tuple[RowRange, ...]
    numbering: Numbering
    shards: tuple[Shard, ...]  # references first
    id_type: pa.DataType
    skipped: Skipped

    @property
    def reference_shards(self) -> int:
        """How many rank first. Held-out shards are the last of these."""
        return sum(shard.role.ranks_first for shard in self.shards)

    @property
    def counts_apart(self) -> bool:
        return counts_apart(self.shards)

    @property
    def longest_bytes(self) -> int:
        return max((block.content.longest_bytes for block in self.blocks), default=0)

    def rows_of_shards(self) -> list[int]:
        return np.diff([*self.numbering.shard_starts, self.numbering.rows]).tolist()  # type: ignore[no-any-return]
