"""Arrays that may outgrow a task's memory. Past that size they live in a mapped scratch file."""

import mmap
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from sixnd.dedup.engine.kernels.arrays import Array, pooled
from sixnd.dedup.engine.task import Task

_WATCH_SECONDS = 0.002
_REQUEST_BYTES = 2**17  # Linux cuts short a request to read ahead that is over the disk's setting


def _mapped_bytes() -> int:
    """The process's resident pages that belong to files; 0 where the system does not say."""
    with suppress(OSError), open("/proc/self/statm", "rb") as numbers:
        return int(numbers.read().split()[2]) * mmap.PAGESIZE
    return 0


class Arena:
    """Hands out vectors from memory while it lasts, so ask for the busiest first."""

    def __init__(self, folder: str | None, memory_bytes: int) -> None:
        self._folder = folder
        self._window_bytes = memory_bytes // 2
        self._free_bytes = memory_bytes
        self._maps: list[mmap.mmap] = []
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def empty(self, count: int, dtype: npt.DTypeLike) -> Array:
        return (
            self._in_memory(count, dtype) if self._fits(count, dtype) else self._map(count, dtype)
        )

    def zeros(self, count: int, dtype: npt.DTypeLike) -> Array:
        if not self._fits(count, dtype):
            return self._map(count, dtype)
        values = self._in_memory(count, dtype)
        values.fill(0)
        return values

    def _fits(self, count: int, dtype: npt.DTypeLike) -> bool:
        return count * np.dtype(dtype).itemsize <= self._free_bytes

    def _in_memory(self, count: int, dtype: npt.DTypeLike) -> Array:
        values = pooled(count, dtype)
        self._free_bytes -= values.nbytes
        return values

    def _map(self, count: int, dtype: npt.DTypeLike) -> Array:
        size = count * np.dtype(dtype).itemsize
        with tempfile.TemporaryFile(dir=self._folder) as file:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # else a full disk would be a bus error
                os.posix_fallocate(file.fileno(), 0, size)
            pages = mmap.mmap(file.fileno(), size)
        pages.madvise(mmap.MADV_RANDOM)
        self._maps.append(pages)
        if len(self._maps) == 1:
            # Memory is short, and the pool still holds what earlier stages have freed.
            pa.default_memory_pool().release_unused()
            self._watcher.start()
        return np.frombuffer(pages, dtype)

    def fetch(self, values: Array, starts: Array, stops: Array) -> None:
        """Start to read these rising stretches of a mapped vector. If the system has dropped their
        pages, a kernel would otherwise wait for the disk at each one."""
        if isinstance(pages := getattr(values.base, "obj", None), mmap.mmap):
            firsts = starts * values.itemsize // mmap.PAGESIZE * mmap.PAGESIZE
            ends = stops * values.itemsize
            gaps = np.flatnonzero(firsts[1:] > ends[:-1])
            for first, end in zip(firsts[[0, *gaps + 1]], ends[[*gaps, -1]], strict=True):
                for at in range(first, end, _REQUEST_BYTES):
                    pages.madvise(mmap.MADV_WILLNEED, at, min(end - at, _REQUEST_BYTES))

    def _watch(self) -> None:
        """Unmap pages as they pile up. The file keeps their content, so kernels never notice."""
        floor = _mapped_bytes()
        while not self._closed.wait(_WATCH_SECONDS):
            resident = _mapped_bytes()
            floor = min(floor, resident)
            if resident - floor > self._window_bytes:
                for pages in self._maps:
                    pages.madvise(mmap.MADV_DONTNEED)
                floor = _mapped_bytes()

    def close(self) -> None:
        self._closed.set()
        if self._maps:
            self._watcher.join()


@contextmanager
def arena(task: Task, memory_bytes: int) -> Iterator[Arena]:
    scratch = task.work.scratch
    arrays = Arena(scratch.url if scratch.local else None, memory_bytes)
    try:
        yield arrays
    finally:
        arrays.close()
