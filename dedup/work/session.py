"""Sets up a run's workers and folders, and takes them down whichever way it ends."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sixnd.dedup.errors import InputError, StorageError
from sixnd.dedup.progress import Progress
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.storage.folder import DRAFT, STAGING, Folder
from sixnd.dedup.storage.lock import LOCKS, locked
from sixnd.dedup.work import plan as sizes
from sixnd.dedup.work.cluster import Cluster, connected
from sixnd.dedup.work.engine import Engine, Halt, Threads
from sixnd.dedup.work.fingerprint import fingerprint
from sixnd.dedup.work.task import Work

if TYPE_CHECKING:
    from distributed import Client

# After bad input, less finished work than this is not worth leaving behind.
_WORTH_KEEPING_BYTES = 2**28


def scratch_folder(
    out: Folder | None, settings: DedupSettings, inputs: object, on_cluster: bool
) -> Folder:
    """The same command always gets the same folder, which is what lets it resume."""
    if settings.work_dir:
        if os.path.isfile(settings.work_dir):
            raise StorageError(f"--work-dir {settings.work_dir} is a file: name a folder")
        scratch = Folder.at(settings.work_dir) / "sixnd-work"
        if out and scratch.holds(out.url):
            raise StorageError(
                f"--out {out.url} is inside {scratch.url}, which a run empties when it ends: "
                "name another folder"
            )
        return scratch
    if out and (out.local or on_cluster):
        return out / ".sixnd/work"
    answer = settings.model_dump(exclude={"workers", "memory_limit", "scheduler"})
    name = fingerprint(os.getuid(), out or (inputs, answer))[:16]
    return Folder.at(tempfile.gettempdir()) / f"sixnd-work-{name}"


@contextmanager
def _made(folder: Folder, mode: int) -> Iterator[None]:
    """Create a local folder, and afterwards delete whatever of it is new and still empty."""
    new = [path for path in Path(folder.url, "_").parents if folder.local and not path.exists()]
    if new:
        os.makedirs(folder.url, mode, exist_ok=True)
    try:
        yield
    finally:
        for path in new:
            with suppress(OSError):
                path.rmdir()


def _clear_staging(folder: Folder) -> None:
    folder.remove(f"{STAGING}/{name}" for name in [*(folder / STAGING).names(), "_"])


def _clear_drafts(scratch: Folder) -> None:
    """Those that a killed run left."""
    if scratch.local:
        scratch.remove(name for name in scratch.names() if name.endswith(DRAFT))


def _clear(scratch: Folder) -> None:
    scratch.remove(name for name in scratch.names() if not name.startswith(LOCKS))


def _little_in(scratch: Folder) -> bool:
    sizes = (os.path.getsize(f"{scratch.url}/{name}") for name in scratch.names())
    return scratch.local and sum(sizes) < _WORTH_KEEPING_BYTES


@contextmanager
def _workers(
    settings: DedupSettings, client: "Client | None", corpus_bytes: int, progress: Progress
) -> Iterator[tuple[Threads | Cluster, sizes.Plan]]:
    with ExitStack() as stack:
        cluster = None
        if client is not None or settings.scheduler:
            cluster = stack.enter_context(connected(client, settings.scheduler, progress))
        count = cluster.threads_per_process if cluster else settings.workers or sizes.usable_cores()
        limit = settings.memory_limit or sizes.default_memory_limit(count, corpus_bytes)
        if limit < sizes.LEAST_BYTES:
            progress.note(
                f"the program alone takes up to {sizes.LEAST_BYTES // 10**6} MB, so this run uses "
                "its smallest pieces and may still pass --memory-limit"
            )
        if not cluster and (affordable := sizes.affordable_workers(count, limit)) < count:
            progress.note(f"the memory limit leaves room for {affordable} of {count} workers")
            count = affordable
        workers = cluster or stack.enter_context(closing(Threads(count)))
        yield workers, sizes.plan_for(limit, count, corpus_bytes)


@contextmanager
def session(
    out: Folder | None,
    scratch: Folder,
    settings: DedupSettings,
    corpus_bytes: int,
    progress: Progress,
    client: "Client | None",
) -> Iterator[tuple[Engine, sizes.Plan]]:
    """Yield an engine that holds both folders. Scratch files go if the block succeeds."""
    halt = Halt()
    try:
        with ExitStack() as stack:
            workers, plan = stack.enter_context(_workers(settings, client, corpus_bytes, progress))
            for folder in filter(None, (out, scratch)):
                # Scratch holds the corpus's text, and may lie in a folder that all users can read.
                stack.enter_context(_made(folder, 0o777 if folder is out else 0o700))
                stack.enter_context(locked(folder, halt))
                _clear_staging(folder)
                stack.callback(_clear_staging, folder)
                if isinstance(workers, Cluster):
                    workers.check_shared(folder)
            _clear_drafts(scratch)
            compress = not scratch.local or 3 * corpus_bytes > scratch.free_bytes()
            in_cache = isinstance(workers, Threads) and 2 * corpus_bytes < sizes.machine_bytes()
            work = Work(scratch, out, compress, in_cache and not compress)
            try:
                yield Engine(work, workers, progress, halt), plan
            except BaseException as error:
                if isinstance(error, InputError) and _little_in(scratch):
                    _clear(scratch)
                else:
                    progress.note(f"finished work is in {scratch.url}; the same command resumes")
                raise
            _clear(scratch)
    except OSError as error:
        place = error.filename or " or ".join(f.url for f in (out, scratch) if f)
        raise StorageError(
            f"cannot write {place}: {error.strerror or error}. "
            "Make room or mend that, and run the same command again to go on."
        ) from error
    if scratch.local:
        with suppress(OSError):  # left by an earlier run, so not new to this one
            os.rmdir(scratch.url)
    if out and out.local:
        out.remove([".sixnd/_"])
