"""Runs a stage's tasks, on threads, processes or Dask. Stage functions cannot tell which."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sixnd.dedup.engine.fingerprint import code_digest, fingerprint
from sixnd.dedup.engine.task import (
    RECEIPT,
    Arguments,
    Call,
    Done,
    Facts,
    StoppedError,
    Stored,
    Task,
    Work,
)
from sixnd.dedup.progress import Meter, Progress
from sixnd.dedup.results.run import StageRecord

_ERRANDS_AT_ONCE = 4

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = ParamSpec("Shared")
Advance = Callable[[int, int], None]  # given a call's number, and bytes that it has got through


@dataclass(frozen=True)
class Pass:
    """A stage that goes through the corpus, so shows its progress in bytes and may read ahead."""

    name: str
    sizes: Sequence[int] = ()  # of the corpus, that each item stands for
    warm: Callable[[Any], None] | None = None  # called a little before a local worker takes one up


class Workers(Protocol):
    count: int

    def run(
        self, calls: Sequence[Call], shared: Arguments, stop: threading.Event, advance: Advance
    ) -> Generator[tuple[int, Done], None, None]:
        """Yield each call's number and result as it ends. Closing this cancels the rest."""


class Threads:
    """Workers in this process. Arrow, the kernels and tokenizers all release the GIL."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count, "sixnd")

    def run(
        self, calls: Sequence[Call], shared: Arguments, stop: threading.Event, advance: Advance
    ) -> Generator[tuple[int, Done], None, None]:
        def make(number: int) -> Done:
            return calls[number](shared, stop.is_set, partial(advance, number))

        return self.each(make, range(len(calls)), stop)

    def each(
        self, function: Callable[[Item], Result], items: Sequence[Item], stop: threading.Event
    ) -> Generator[tuple[int, Result], None, None]:
        """Yield each item's number and result as it ends. A failure, or closing this, sets `stop`
        and cancels the rest."""
        futures = {}
        try:
            for number, item in enumerate(items):
                futures[self._pool.submit(function, item)] = number
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BaseException:
            stop.set()
            # No thread may write once the caller has let go of the folder's lock.
            wait([future for future in futures if not future.cancel()])
            raise

    def close(self) -> None:
        self._pool.shutdown()


class Engine:
    def __init__(self, work: Work, workers: Workers, progress: Progress, halt: "Halt") -> None:
        self.work = work
        self.workers = workers
        self.progress = progress
        self.stages: list[StageRecord] = []
        self.outputs: dict[str, Stored] = {}  # all that tasks have staged, by its name to be
        self.halt = halt
        self.thrifty = True  # a large shuffle's files may go once they have been regrouped
        # One listing of a store saves a request for each task that has no receipt.
        names = () if work.scratch.local else work.scratch.names()
        self._begun = {name.removesuffix(RECEIPT) for name in names if name.endswith(RECEIPT)}

    def width(self, stage: str) -> int:
        """How many workers to cut a stage's work for: as many as when it was first begun, so that
        a run that resumes with more or fewer finds its finished tasks."""
        name, scratch = f"width-{fingerprint(stage)}.count", self.work.scratch
        if not (count := scratch.read(name) or b"").isdigit():
            scratch.write(name, count := b"%d" % self.workers.count, beside=True)
        return max(int(count), 1)

    def run(
        self,
        stage: str | Pass,
        function: Callable[Concatenate[Task, Item, Shared], Facts | None],
        items: Sequence[Item],
        *shared: Shared.args,
        **_: Shared.kwargs,
    ) -> list[Done]:
        """Call `function(task, item, *shared)` for each item that an earlier run did not finish."""
        stage = Pass(stage) if isinstance(stage, str) else stage
        started = time.perf_counter()
        common = fingerprint(code_digest(), function.__name__, shared)
        names = [f"{function.__name__}-{fingerprint(common, item)}" for item in items]
        # Equal blocks make equal tasks, and two workers must not land one file.
        distinct = dict(zip(names, items, strict=True))
        sizes = dict(zip(names, stage.sizes, strict=False))
        meter = Meter(self.progress, stage.name, [*sizes.values()])
        local, begun = self.work.scratch.local, self._begun
        calls = [
            Call(self.work, function, n, each, local or n in begun) for n, each in distinct.items()
        ]
        begun.update(() if local else distinct)
        order, done = list(distinct), {}
        warm = stage.warm if isinstance(self.workers, Threads) else None
        warmings = (partial(warm, item) for item in distinct.values() if warm)
        self.progress.advance(stage.name, 0, len(calls))
        try:
            with (
                # Warming and deleting files wait on the disk, which a worker should not.
                ThreadPoolExecutor(_ERRANDS_AT_ONCE) as errands,
                closing(self.workers.run(calls, shared, self.halt.event, meter.advance)) as results,
            ):
                for warming in islice(warmings, 2 * self.workers.count):
                    errands.submit(warming)
                for number, result in results:
                    self.halt.check()
                    done[order[number]] = result
                    # After one finished task a resumed run is likely to skip the next too.
                    if (upcoming := next(warmings, None)) and not result.reused:
                        errands.submit(upcoming)
                    for file in result.spent:
                        errands.submit(self.work.scratch.delete, file.name)
                    meter.finish(number)
                    self.progress.advance(stage.name, len(done), len(calls))
        except StoppedError:
            self.halt.check()
            raise
        made = (file for result in done.values() for file in result.files.values())
        self.outputs |= {file.output_name: file for file in made if file.output_name}
        reused = sum(result.reused for result in done.values())
        seconds = time.perf_counter() - started
        self.stages.append(StageRecord(stage.name, seconds, len(calls), reused))
        return [done[name] for name in names]


class Halt:
    """Lets any thread end the run with an error."""

    def __init__(self) -> None:
        self.event = threading.Event()
        self.lookouts: list[Callable[[], None]] = []  # each finds out whether the run must end
        self._error: Exception | None = None

    def __call__(self, error: Exception) -> None:
        self._error = error
        self.event.set()

    def check(self) -> None:
        if self._error:
            raise self._error

    def confirm(self) -> None:
        """As `check`, but on fresh news: for before a step that cannot be undone."""
        for look in self.lookouts:
            look()
        self.check()


def files(results: Sequence[Done], label: str) -> tuple[Stored, ...]:
    """The file of this label that each task left."""
    return tuple(result.files[label] for result in results)
