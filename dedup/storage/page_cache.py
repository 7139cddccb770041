"""Hints that let the disk work while the processors do. None changes a result, or can fail one."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_MOST_AHEAD_BYTES = 2**25
_REQUEST_BYTES = 2**19  # Linux cuts a longer request short
_WITHOUT_WAITING = 2  # SYNC_FILE_RANGE_WRITE
_sync_file_range = getattr(ctypes.CDLL(None), "sync_file_range", None)


@contextmanager
def _opened(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def start_reading(path: str, wanted: range) -> None:
    """Have the system bring the first of these bytes of a file into its cache. A URL names
    no file here, so is passed over."""
    if wanted and hasattr(os, "posix_fadvise"):
        with suppress(OSError, OverflowError), _opened(path) as file:
            for start in wanted[:_MOST_AHEAD_BYTES:_REQUEST_BYTES]:
                os.posix_fadvise(file, start, _REQUEST_BYTES, os.POSIX_FADV_WILLNEED)


def start_writing(path: str) -> None:
    """Have Linux start to write a file to the disk now, and keep it in the cache.

    Left alone it writes gigabytes in a burst, during which making any file waits for seconds.
    """
    if _sync_file_range:
        with suppress(OSError), _opened(path) as file:
            _sync_file_range(file, ctypes.c_int64(0), ctypes.c_int64(0), _WITHOUT_WAITING)
