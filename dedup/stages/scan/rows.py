"""The rows of blocks, for the stages that need more than their words.

Decoding local Parquet again costs less than writing a copy of it, so such a piece is read from the
input. It can be read only from its start, so one task takes all its blocks: a run.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby

import pyarrow as pa

from sixnd.dedup import corpus
from sixnd.dedup.corpus.survey import Source
from sixnd.dedup.errors import InputError
from sixnd.dedup.stages.scan.blocks import Block, Spill
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.task import Task, Work

Run = tuple[Block, ...]


def runs(blocks: Iterable[Block]) -> list[Run]:
    """Group blocks, in order, into the smallest sets that can be read apart."""
    groups = groupby(blocks, lambda block: block if block.spill.rows else block.spill.source)
    return [tuple(some) for _, some in groups]


def warm_rows(work: Work, spill: Spill) -> None:
    """Say that the run which starts with this block will soon be read."""
    if spill.rows:
        work.warm(spill.rows)
    else:
        corpus.warm(spill.source.piece)


def changed(source: Source) -> InputError:
    return InputError(f"{source.piece.shard.url} changed during the run. Run it again.")


class Reader:
    """Reads blocks of one run in order. It may pass over some, and need not finish any."""

    def __init__(self, task: Task, again: Iterator[pa.RecordBatch]) -> None:
        self._task, self._again = task, again
        self._batch: pa.RecordBatch | None = None
        self._start = self._stop = 0  # of that batch, in the piece

    def batches(self, spill: Spill) -> Iterator[pa.RecordBatch]:
        if spill.rows:
            yield from spill.open(self._task, spill.rows)
            return
        row, stop = spill.offset, spill.offset + spill.count
        while row < stop:
            while self._batch is None or self._stop <= row:
                self._task.check()
                if (batch := next(self._again, None)) is None:
                    raise changed(spill.source)
                self._batch, self._start, self._stop = batch, self._stop, self._stop + len(batch)
            some = self._batch.slice(row - self._start, stop - row)
            row += len(some)
            yield some

    def texts(self, spill: Spill) -> Iterator[pa.Array]:
        shard, columns = spill.source.piece.shard, spill.source.columns
        return (corpus.texts_or_views(shard, batch, columns) for batch in self.batches(spill))


@contextmanager
def reading(task: Task, first: Spill, plan: Plan, *, whole: bool) -> Iterator[Reader]:
    """Open the run that a block is in. Raises InputError if the input is not as it was scanned."""
    source, opened = first.source, False

    def check() -> None:
        if opened and not corpus.unchanged(source.piece.shard):
            # A new link or owner changes a file's version too, so the texts' digests decide.
            first.restore(task)

    def again() -> Generator[pa.RecordBatch, None, None]:
        nonlocal opened
        opened = True
        columns = source.columns if whole else source.columns.only_texts
        # Texts on their own become Python strings, so come in smaller batches.
        size = plan.view_bytes if whole else plan.batch_bytes
        yield from corpus.read(
            source.piece, columns, whole=whole, batch_bytes=size, views=True, trusted=True
        )

    try:
        with closing(again()) as batches:
            yield Reader(task, batches)
    except Exception:
        check()  # a change is the cause of whatever else went wrong
        raise
    check()
