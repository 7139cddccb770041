"""Workers in processes of their own, for machines with more cores than one GIL can feed.

The pool is loky's, since the standard one would import the user's script again. Neither can stop a
task or hear from one, so each stage has a *board*: a file that all the processes map.
"""

import multiprocessing
import os
import pickle
import shutil
import tempfile
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import wait
from functools import lru_cache, partial
from typing import Any

import loky
import numpy as np

from sixnd.dedup.engine import outsized
from sixnd.dedup.engine.machine import has_interpreter
from sixnd.dedup.engine.scheduler import Advance, Threads
from sixnd.dedup.engine.storage import drivers
from sixnd.dedup.engine.task import Arguments, Call, Done
from sixnd.dedup.errors import DedupError
from sixnd.shared.errors import Message

_POLL_SECONDS = 0.1
_STOP = -1  # the board's last number, after the bytes that each call has got through
# loky would take a worker's blocks for a leak, and start it again.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


def can_start() -> bool:
    """Whether there is an interpreter to start, and it would see the same storage."""
    is_daemon = multiprocessing.current_process().daemon
    return has_interpreter() and not is_daemon and drivers.are_inherited()


def _begin(parent: int, boards: str, turn: Any) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        shutil.rmtree(boards, ignore_errors=True)
        os._exit(1)

    os.setsid()  # Ctrl-C is for the parent, which then stops the tasks
    threading.Thread(target=end_with_parent, daemon=True).start()
    outsized.turn = turn


@lru_cache(maxsize=1)
def _read_board(path: str) -> tuple[Arguments, Any]:
    """The shared arguments, which may hold a whole tokenizer, so are not sent with every call."""
    with open(path, "r+b") as file:
        return pickle.load(file), np.memmap(file, np.int64, offset=-(-file.tell() // 8) * 8)


def _serve(call: Call, path: str, number: int) -> Done:
    shared, board = _read_board(path)
    return call(shared, lambda: bool(board[_STOP]), partial(np.add.at, board, number))


class Processes(Threads):
    """A thread of the parent attends to each call."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._boards = tempfile.TemporaryDirectory(prefix="sixnd-")
        given = os.getpid(), self._boards.name, loky.backend.get_context("loky").RLock()
        self._children = loky.ProcessPoolExecutor(
            count, initializer=_begin, initargs=given, env=_ENVIRONMENT
        )

    def run(
        self, calls: Sequence[Call], shared: Arguments, stop: threading.Event, advance: Advance
    ) -> Generator[tuple[int, Done], None, None]:
        def attend(number: int) -> Done:
            future, told = self._children.submit(_serve, calls[number], file.name, number), 0
            while not future.done():
                board[_STOP] = stop.is_set()
                wait([future], _POLL_SECONDS)
                if (through := int(board[number])) > told:
                    advance(number, through - told)
                    told = through
            return future.result()  # type: ignore[no-any-return]

        with tempfile.NamedTemporaryFile(dir=self._boards.name) as file:
            pickle.dump(shared, file)
            board = np.memmap(file, np.int64, "r+", -(-file.tell() // 8) * 8, len(calls) + 1)
            try:
                yield from self.each(attend, range(len(calls)), stop)
            except loky.BrokenProcessPool as error:
                raise DedupError(
                    Message(
                        "a worker process died, most likely for memory: lower {memory_limit} "
                        "or {workers} and run the same command again"
                    )
                ) from error

    def close(self) -> None:
        super().close()
        self._children.shutdown()
        self._boards.cleanup()
