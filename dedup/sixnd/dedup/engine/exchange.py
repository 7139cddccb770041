"""Hands each partition of a shuffle to its reader, in levels where that saves reads.

If every reader looked into every writer's file, the looks would grow with the square of the corpus.
So where they would be many and small, the rows are regrouped first: a task takes a few files and a
range of partitions, and leaves one file. Each level reads every file a fixed number of times.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pyarrow as pa

from sixnd.dedup.engine.fingerprint import NOT_IN_KEY, fingerprint
from sixnd.dedup.engine.kernels.arrays import from_numpy, to_numpy
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import Engine, files
from sixnd.dedup.engine.shuffle import Stretches, has_rows, read_each, shuffling
from sixnd.dedup.engine.task import GONE, Stored, Task

_FAN = 12  # the files that a task regroups, and the most ranges into which they are cut
_WORTHWHILE_READ_BYTES = 2**16

# A file, and the position from which its `row` column counts if it has one.
_Input = tuple[Stored, int | None]


Result = TypeVar("Result")


class _GoneError(FileNotFoundError):
    """Rows had to be regrouped again, from files that have been deleted."""


@dataclass(frozen=True)
class Partition:
    """The rows that a shuffle has for one reader, in the order of the writers. With a range of
    `numbers`, those for several."""

    numbers: range
    inputs: tuple[_Input, ...] = field(metadata=NOT_IN_KEY)
    digest: str  # of the inputs, which many partitions share

    @property
    def number(self) -> int:
        return self.numbers.start

    def stretches(self, task: Task) -> Iterator[Stretches]:
        by_file = read_each(task, (file for file, _ in self.inputs), self.numbers)
        for (_, start), stretches in zip(self.inputs, by_file, strict=True):
            for partitions, rows, batch in stretches:
                if start is not None:
                    at = batch.schema.get_field_index("row")
                    positions = from_numpy(to_numpy(batch.column(at)) + np.int64(start))
                    batch = batch.set_column(at, "position", positions)
                yield partitions, rows, batch

    def read(self, task: Task) -> Iterator[pa.RecordBatch]:
        return (batch for _, _, batch in self.stretches(task))

    def whole(self, task: Task) -> pa.RecordBatch | None:
        """All the rows as one batch, or None if there are none."""
        batches = list(self.read(task))
        return pa.concat_batches(batches) if batches else None


def regroup(task: Task, some: Partition, narrow: bool, plan: Plan) -> None:
    with shuffling(task, "rows", plan.block_bytes) as shuffle:
        for partitions, rows, batch in some.stretches(task):
            if narrow:
                at = batch.schema.get_field_index("position")
                batch = batch.set_column(at, "row", batch.column(at).cast(pa.int32()))
            shuffle.scatter(partitions.repeat(rows), batch)


def _partition(numbers: range, inputs: Sequence[_Input]) -> Partition:
    return Partition(numbers, tuple(inputs), fingerprint(inputs))


def _cut(some: Partition, plan: Plan) -> list[range]:
    """The ranges into which to regroup these partitions; none if they can be read as they lie."""
    numbers, count = some.numbers, len(some.inputs)
    size = sum(file.size for file, _ in some.inputs)
    if min(count, len(numbers)) <= _FAN or size >= count * len(numbers) * _WORTHWHILE_READ_BYTES:
        return []
    ways = min(math.ceil(_FAN * size / count / plan.block_bytes), _FAN)
    return [numbers[len(numbers) * n // ways : len(numbers) * (n + 1) // ways] for n in range(ways)]


def _regrouped(
    engine: Engine, stage: str, some: Partition, ranges: Sequence[range], plan: Plan
) -> list[Partition]:
    """One level: a partition for each of the ranges, in a twelfth as many files."""
    groups = [some.inputs[at : at + _FAN] for at in range(0, len(some.inputs), _FAN)]
    waves = math.ceil(sum(file.size for file, _ in some.inputs) / plan.wave_bytes)
    step, left = max(len(groups) // waves, engine.workers.count), list[Stored]()
    # While positions fit in 32 bits they stay a `row`, which takes a quarter off the band keys.
    narrow = all(start is not None and start < 2**30 for _, start in some.inputs)
    thrifty = engine.thrifty and waves > 1
    last_use = {file.name: at // _FAN // step for at, (file, _) in enumerate(some.inputs)}
    for wave, at in enumerate(range(0, len(groups), step)):
        items = [_partition(each, group) for group in groups[at : at + step] for each in ranges]
        try:
            left += files(engine.run(f"{stage}: regroup", regroup, items, narrow, plan), "rows")
        except FileNotFoundError as error:
            raise _GoneError(*error.args) from error
        for name in (name for name, last in last_use.items() if last == wave and thrifty):
            engine.work.scratch.write(name + GONE, b"1", beside=True)
            engine.work.scratch.delete(name)
    return [
        _partition(each, [(file, 0 if narrow else None) for file in left[number :: len(ranges)]])
        for number, each in enumerate(ranges)
    ]


def remaking_lost_files(engine: Engine, stages: Callable[[], Result]) -> Result:
    """Run the stages, and again if regrouped rows were damaged after their sources had gone."""
    try:
        return stages()
    except _GoneError:
        engine.halt.event.clear()  # the failure stopped the other tasks
        engine.halt.check()
        engine.thrifty, scratch = False, engine.work.scratch
        scratch.remove(name for name in scratch.names() if name.endswith(GONE))
        return stages()


def exchange(
    engine: Engine,
    stage: str,
    written: Sequence[Stored],
    count: int,
    plan: Plan,
    starts: Sequence[int] | None = None,
    readers: int | None = None,
) -> list[Partition]:
    """The `count` partitions of files that `shuffling` left. Those may then be deleted. Fewer
    `readers`, a divisor of the count, get several neighbouring partitions each.

    A writer that does not know where its block lies gives a `row`. With the `starts` of the files'
    blocks, its readers get a `position` in place of that.
    """
    width = count // readers if readers else 1

    def partitions(some: Partition) -> list[Partition]:
        if ranges := _cut(some, plan):
            return [
                p
                for each in _regrouped(engine, stage, some, ranges, plan)
                for p in partitions(each)
            ]
        return [Partition(range(n, n + width), some.inputs, some.digest) for n in some.numbers]

    pairs = ((file, starts[n] if starts else None) for n, file in enumerate(written))
    inputs = [pair for pair in pairs if has_rows(pair[0])]
    return partitions(_partition(range(0, count, width), inputs))
