"""Progress on standard error: bars on a terminal, and a few plain lines in a log."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sixnd.dedup.progress import Progress
from sixnd.pipelines.cli import terminal

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 30


class Lines(Progress):
    """A line when a stage first starts, and one now and then while it lasts."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._started = self._printed = clock()
        self._seen: set[str] = set()

    def advance(self, stage: str, done: int, total: int) -> None:
        now = self._clock()
        if stage in self._seen and now - self._printed < _SECONDS_BETWEEN_LINES:
            return
        self._seen.add(stage)
        self._printed = now
        minutes, seconds = divmod(int(now - self._started), 60)
        share = f": {done:,} of {total:,}" if done else ""
        terminal.print_status(f"[{minutes // 60}:{minutes % 60:02}:{seconds:02}] {stage}{share}")

    def note(self, message: str) -> None:
        terminal.print_status(message)


class _Bars(Progress):
    def __init__(self, bars: "rich.progress.Progress") -> None:
        self._bars = bars
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def advance(self, stage: str, done: int, total: int) -> None:
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage, total=total)
        elif not done:  # a sweep runs some stages once for each threshold
            self._bars.reset(self._tasks[stage], total=total)
        self._bars.update(self._tasks[stage], completed=done, total=total)

    def note(self, message: str) -> None:
        self._bars.console.print(terminal.rich_text(message), soft_wrap=True)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """The display that suits standard error. Bars are cleared when the block ends; notes stay."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield Lines()
        return
    from rich import progress as widgets
    from rich.console import Console

    with widgets.Progress(
        widgets.TextColumn("{task.description}", markup=False),
        widgets.BarColumn(),
        widgets.MofNCompleteColumn(),
        widgets.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
    ) as bars:
        yield _Bars(bars)
