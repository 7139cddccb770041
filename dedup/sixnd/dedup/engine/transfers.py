"""A task's requests to an object store. Each takes a round trip however little it moves, so they
run side by side and beside the task's work, and a process keeps the small files that it has seen.
"""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

SMALL_BYTES = 2**20  # a file that is fetched whole, whatever is wanted of it
KEPT_BYTES = 2**25
_ENTRY_BYTES = 2**11  # what keeping anything costs
_AT_ONCE = 8
_WAITING_BYTES = 2**25  # of drafts, before their task waits for the store

Item = TypeVar("Item")
Result = TypeVar("Result")


class Kept:
    """What this process last fetched or wrote. Threads that want the same bytes share a request."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Future[bytes], int]] = OrderedDict()
        self._lock, self._size_bytes = threading.Lock(), 0

    def get(self, key: Hashable, size_bytes: int, fetch: Callable[[], bytes]) -> bytes:
        own: Future[bytes] = Future()
        with self._lock:
            content, weight = self._entries.pop(key, (own, 0))
            if content.done() and content.exception():
                content = own
            self._entries[key] = content, size_bytes + _ENTRY_BYTES
            self._size_bytes += size_bytes + _ENTRY_BYTES - weight
            while self._size_bytes > KEPT_BYTES:
                self._size_bytes -= self._entries.popitem(last=False)[1][1]
        if content is own:
            try:
                own.set_result(fetch())
            except BaseException as error:  # for those who wait, and raised here too
                own.set_exception(error)
        return content.result()


class Transfers:
    """The threads of one task, none of which outlives `close`."""

    def __init__(self) -> None:
        self._reading = ThreadPoolExecutor(_AT_ONCE, "sixnd-read")
        self._writing = ThreadPoolExecutor(_AT_ONCE, "sixnd-write")
        self._uploads: deque[tuple[Future[Any], int]] = deque()

    def prefetch(self, fetch: Callable[[Item], object], items: Iterable[Item]) -> None:
        """A failure is left for the task to meet, should it need that item."""
        for item in items:
            self._reading.submit(fetch, item)

    def ahead(
        self, fetch: Callable[[Item], Result], items: Iterable[Item], count: int
    ) -> Iterator[Result]:
        """As `map`, with `count` under way. `Executor.map` would hold every result."""
        futures = (self._reading.submit(fetch, item) for item in items)
        begun = deque(islice(futures, count))
        while begun:
            yield begun.popleft().result()
            begun.extend(islice(futures, 1))

    def upload(self, send: Callable[[], object], size_bytes: int) -> None:
        self._uploads.append((self._writing.submit(send), size_bytes + SMALL_BYTES))
        while sum(size for _, size in self._uploads) > _WAITING_BYTES:
            self._uploads.popleft()[0].result()

    def finish(self) -> None:
        """Return once every upload has landed."""
        for upload, _ in self._uploads:
            upload.result()

    def close(self) -> None:
        self._reading.shutdown(cancel_futures=True)
        self._writing.shutdown()
