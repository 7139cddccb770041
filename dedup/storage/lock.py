"""One writer for each folder. A run that was killed leaves nothing that blocks the next."""

import fcntl
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from sixnd.dedup.errors import StorageError
from sixnd.dedup.storage.folder import Folder

LOCKS = ".sixnd/locks"
HEARTBEAT_SECONDS = 3.0
PATIENCE_SECONDS = 20.0


def locked(folder: Folder, on_lost: Callable[[StorageError], None]) -> AbstractContextManager[None]:
    """Hold the folder for the block, or raise StorageError if a live run does."""
    return _file_lock(folder) if folder.local else _lease(folder, on_lost)


def _in_use(folder: Folder) -> StorageError:
    return StorageError(
        f"another sixnd run is using {folder.url}: wait for it to end, or choose another folder"
    )


@contextmanager
def _file_lock(folder: Folder) -> Iterator[None]:
    """The system releases a file lock when its holder dies."""
    locks = (folder / LOCKS).url
    path = f"{locks}/lock"
    os.makedirs(locks, exist_ok=True)
    with open(path, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A run that was just ending may have deleted the file that we opened.
            held = os.path.samestat(os.fstat(file.fileno()), os.stat(path))
        except (BlockingIOError, FileNotFoundError):
            held = False
        if not held:
            raise _in_use(folder)
        try:
            yield
        finally:
            folder.remove([f"{LOCKS}/lock"])


def _machine() -> str:
    """Names the set of processes among which a process id means something."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def _known_dead(lease: bytes) -> bool:
    with suppress(ValueError, KeyError, PermissionError):
        holder = json.loads(lease)
        try:
            if holder["machine"] == _machine():
                os.kill(holder["pid"], 0)
        except ProcessLookupError:
            return True
    return False


def _outlast(folder: Folder, name: str) -> None:
    """Delete another run's lease if its heart has stopped; raise if it beats."""
    first = latest = folder.read(name)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while latest is not None and not _known_dead(latest) and time.monotonic() < deadline:
        time.sleep(HEARTBEAT_SECONDS / 4)
        if (latest := folder.read(name)) not in (first, None):
            raise _in_use(folder)
    folder.remove([name])


@contextmanager
def _lease(folder: Folder, on_lost: Callable[[StorageError], None]) -> Iterator[None]:
    """Each run writes a lease of its own, then lists the others'.

    Of two runs that start together at least one sees the other. That needs only listings that
    show finished writes, and neither renames nor conditional writes.
    """
    name = f"{LOCKS}/{uuid.uuid4().hex}"
    released = threading.Event()

    def beat() -> None:
        lease = {"machine": _machine(), "pid": os.getpid(), "beat": time.time_ns()}
        folder.write(name, json.dumps(lease).encode())

    def keep_beating() -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            with suppress(StorageError, OSError):  # the next beat may get through
                if folder.read(name) is None:
                    on_lost(StorageError(f"this run stalled, and another took over {folder.url}"))
                    return
                beat()

    beat()
    heart = threading.Thread(target=keep_beating, daemon=True)
    heart.start()
    try:
        for other in (folder / LOCKS).names():
            if f"{LOCKS}/{other}" != name:
                _outlast(folder, f"{LOCKS}/{other}")
        yield
    finally:
        released.set()
        heart.join()
        folder.remove([name])
