"""Workers on a Dask cluster. Only file names and counts travel; data stays in shared storage."""

import threading
import time
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from sixnd.dedup.engine.scheduler import Advance
from sixnd.dedup.engine.storage.folder import DRAFTS, Folder, temporary_name
from sixnd.dedup.engine.task import Arguments, Call, Done
from sixnd.dedup.errors import DedupError, StorageError
from sixnd.dedup.progress import Progress
from sixnd.shared.errors import Message
from sixnd.shared.privacy import without_secrets

if TYPE_CHECKING:
    from distributed import Client

_WIND_DOWN_SECONDS = 60
_COPIED_BYTES = 2**14  # of shared arguments that go with every task
_USABLE_SHARE = 0.75  # Dask pauses a worker at four fifths of its limit


def _is_running(prefix: str, dask_worker: Any) -> bool:
    return any(prefix in str(task.key) for task in dask_worker.state.executing)


def _memory_limit(dask_worker: Any) -> int | None:
    return dask_worker.memory_manager.memory_limit  # type: ignore[no-any-return]


def _same(shared: Arguments) -> Arguments:
    return shared


class DaskWorkers:
    def __init__(self, client: "Client", progress: Progress) -> None:
        self._client = client
        if not client.nthreads():
            progress.note("waiting for the Dask cluster's first worker")
            # An adaptive cluster starts workers only once it has a task.
            client.submit(_same, (), pure=False).result()
        threads = list(client.nthreads().values())
        self.count = max(sum(threads), 1)
        self.threads_per_process = max(threads, default=1)
        limits = [*filter(None, client.run(_memory_limit, on_error="ignore").values())]
        self.memory_bytes = int(_USABLE_SHARE * min(limits)) if limits else None

    def run(
        self, calls: Sequence[Call], shared: Arguments, stop: threading.Event, advance: Advance
    ) -> Generator[tuple[int, Done], None, None]:
        from distributed import KilledWorker, as_completed
        from distributed.protocol.pickle import dumps

        prefix = f"sixnd-{uuid.uuid4().hex}"
        futures: dict[Any, int] = {}
        common = []
        try:
            # Large arguments go to each worker once, at the cost of a few round trips. A task's
            # result, unlike scattered data, is made again when its worker dies.
            if len(calls) > 1 and len(dumps(shared)) > _COPIED_BYTES:
                common = [self._client.submit(partial(_same, shared), key=f"{prefix}-shared")]
            for number, call in enumerate(calls):
                task = partial(call) if common else partial(call, shared)
                futures[self._client.submit(task, *common, key=(prefix, number))] = number
            # Fetching results takes a round trip, however many they are.
            for ended in as_completed(list(futures), loop=self._client.loop).batches():
                results = self._client.gather(ended)
                for future in ended:
                    future.release()  # or a lost worker's finished tasks would run again
                yield from zip([*map(futures.pop, ended)], results, strict=True)
        except KilledWorker as error:
            raise DedupError(
                Message(
                    "one task killed several Dask workers, most likely for memory: set "
                    "{memory_limit} below a worker's limit and run the same command again"
                )
            ) from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise DedupError(
                "the Dask scheduler went away or dropped this run's tasks: "
                "once the cluster is back, run the same command again"
            ) from error
        finally:
            if self._client.status == "running" and (futures or common):
                with suppress(OSError):  # a lost connection must not hide why the run ended
                    self._client.cancel([*futures, *common])
                    if futures:
                        self._wind_down(prefix)

    def _wind_down(self, prefix: str) -> None:
        """A task that has started cannot be cancelled, and should not outlive the run's locks."""
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        while time.monotonic() < deadline:
            if not any(self._client.run(_is_running, prefix, on_error="ignore").values()):
                break
            time.sleep(0.1)

    def check_shared(self, folder: Folder) -> None:
        """Refuse a folder that a worker cannot use, or would see as a different one."""
        name = f"{DRAFTS}/{temporary_name()}"
        folder.write(name, b"shared")
        try:
            seen = self._client.run(folder.read, name, on_error="return")
        finally:
            folder.remove([name])
        for address, answer in seen.items():
            if isinstance(answer, Exception):
                raise StorageError(
                    f"the Dask worker at {address} cannot use {folder.url} ({answer}): every "
                    "worker needs sixnd, the store's driver, and the same access as this process"
                )
            if answer is None:
                unseen = (
                    "the Dask worker at {address} cannot see {url}: "
                    "put {out} and {work_dir} on storage that every worker shares"
                )
                raise StorageError(Message(unseen, address=address, url=folder.url))


@contextmanager
def connected(
    client: "Client | None", address: str | None, progress: Progress
) -> Iterator[DaskWorkers]:
    """Use the caller's client, or one of our own. The cluster is left running either way."""
    if client is not None:
        yield DaskWorkers(client, progress)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise DedupError(Message('{scheduler} needs Dask: pip install ".[dask]"')) from error
    try:
        own = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = f"cannot reach a Dask scheduler at {address}"
        if without_secrets(problem) != problem:  # which Dask's own words would quote in parts
            raise DedupError(f"{problem} with that password or query") from None
        raise DedupError(f"{problem}: {error}") from error
    with own:
        yield DaskWorkers(own, progress)
