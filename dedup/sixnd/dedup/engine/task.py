"""A task: it lands under a fingerprint of its inputs, and is never done twice."""

import json
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import astuple, dataclass, field, fields, is_dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from sixnd.dedup.engine.fingerprint import NOT_IN_KEY, fingerprint
from sixnd.dedup.engine.storage.commit import STAGED
from sixnd.dedup.engine.storage.folder import Folder, local_checksum
from sixnd.dedup.engine.storage.page_cache import start_reading, start_writing
from sixnd.dedup.engine.transfers import KEPT_BYTES, SMALL_BYTES, Item, Kept, Result, Transfers

_MISSING = FileNotFoundError, NotADirectoryError, IsADirectoryError
_MOST_FORESEEN = 128
_kept = Kept()

# Added to the name of a file that was deleted once its rows had been regrouped into others.
GONE = ".regrouped"
RECEIPT = ".receipt"

Facts = dict[str, Any]
Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class Work:
    """The folders of a run, as every worker sees them."""

    scratch: Folder
    out: Folder | None
    compress: bool  # the words and rows in scratch
    in_cache: bool = False  # the blocks fit this machine's page cache, so may be dipped into
    run: str = field(default_factory=lambda: uuid.uuid4().hex)  # a worker may serve many

    def warm(self, file: "Stored") -> None:
        """Say that a scratch file will soon be read."""
        start_reading(f"{self.scratch.url}/{file.name}", range(file.size))


@dataclass(frozen=True, slots=True)
class Stored:
    """A finished file. Only its content enters the fingerprints of the tasks that read it."""

    name: str = field(metadata=NOT_IN_KEY)  # in scratch; in the output if it has an `output_name`
    output_name: str | None = field(metadata=NOT_IN_KEY)  # which the commit will give it
    size: int
    checksum: str
    expendable: bool = field(metadata=NOT_IN_KEY)  # its readers can make it again

    @property
    def is_small(self) -> bool:
        """Whether a process may keep it. An expendable file can come back with other bytes."""
        return self.size <= SMALL_BYTES and not (self.expendable or self.output_name)


def _files_in(value: Any) -> Iterator[Stored]:
    """Of a long sequence, only those of its first values."""
    if isinstance(value, Stored):
        yield value
    elif is_dataclass(value):
        yield from _files_in([getattr(value, each.name) for each in fields(value)])
    elif isinstance(value, tuple | list):
        for each in value[:_MOST_FORESEEN]:
            yield from _files_in(each)


@dataclass(frozen=True)
class Done:
    """What a task left: its files by label, and a few JSON values."""

    name: str
    files: dict[str, Stored]
    facts: Facts
    reused: bool
    spent: Sequence[Stored] = ()  # expendable files that no later task needs


class StoppedError(Exception):
    """The run is ending, so a task gave up."""


class ChangedError(Exception):
    """A task that was done again came to another result."""


class Task:
    """All that a stage function knows of its surroundings."""

    def __init__(
        self,
        work: Work,
        name: str,
        stopped: Callable[[], bool] = lambda: False,
        advance: Callable[[int], None] | None = None,
        transfers: Transfers | None = None,
    ) -> None:
        # Long loops say how many bytes they got through. A task on a cluster has nobody to tell.
        self.advance = advance or (lambda size_bytes: None)
        self.work = work
        self.transfers = transfers  # without which it waits for each request in turn
        self.files: dict[str, Stored] = {}
        self.name = name
        self.restoring = threading.Lock()  # making a lost file again takes a whole task's memory
        self._stopped = stopped
        self._spent: list[Stored] = []
        self._earlier: Done | None = None

    def check(self) -> None:
        """Give up if the run is ending. Long loops call this."""
        if self._stopped():
            raise StoppedError

    def _folder(self, output_name: str | None) -> Folder:
        return self.work.out if output_name and self.work.out else self.work.scratch

    def _keep(self, file: Stored, start: int, fetch: Callable[[], bytes]) -> bytes:
        return _kept.get((self.work.run, file.checksum, start), file.size - start, fetch)

    def tail(self, file: Stored, start: int = 0) -> bytes:
        """The bytes of a work file from `start` on. A store is asked for them once."""
        with self.work.scratch.ranges(file.name) as read:
            return self._keep(file, start, lambda: read(start, file.size))

    @contextmanager
    def ranges(self, file: Stored) -> Iterator[Callable[[int, int], bytes]]:
        """Yield a function that returns a work file's bytes from a start to a stop."""

        def sparing(start: int, stop: int) -> bytes:
            if file.is_small:
                return self.tail(file)[start:stop]
            return self.tail(file, start) if stop == file.size else read(start, stop)

        with self.work.scratch.ranges(file.name) as read:
            yield read if self.work.scratch.local else sparing

    def ahead(
        self, fetch: Callable[[Item], Result], items: Iterable[Item], count: int
    ) -> Iterator[Result]:
        """`map`, for a function that reads work files. From a store, `count` are read at once."""
        if self.transfers and not self.work.scratch.local:
            return self.transfers.ahead(fetch, items, count)
        return map(fetch, items)

    def foresee(self, arguments: Arguments) -> None:
        """Begin to fetch the small files that the task was given, as far as they can be kept."""
        if self.transfers and not self.work.scratch.local:
            small = (file for file in _files_in(arguments) if file.is_small)
            files, room = dict.fromkeys(islice(small, _MOST_FORESEEN)), KEPT_BYTES // 2
            self.transfers.prefetch(self.tail, (f for f in files if (room := room - f.size) >= 0))

    @contextmanager
    def create(
        self, label: str, output_name: str | None = None, *, expendable: bool = False
    ) -> Iterator[str]:
        """Yield a local path whose content becomes a work file, or is staged for the output."""
        self.check()
        assert label not in self.files, f"two files of one task are labelled {label}"
        output_name = output_name if self.work.out else None
        name = f"{STAGED}/{self.name}.{label}" if output_name else f"{self.name}.{label}"
        folder = self._folder(output_name)
        with ExitStack() as landing:
            yield (draft := landing.enter_context(folder.landing(name, beside=True)))
            self.check()
            size, checksum = os.path.getsize(draft), local_checksum(draft)
            file = Stored(name, output_name, size, checksum, expendable)
            # Expendable files may be compressed in one run and not in the next.
            if self._earlier and not expendable and self._earlier.files.get(label) != file:
                raise ChangedError
            if (expendable or output_name) and folder.local:  # the bulk of all that is written
                start_writing(draft)
            if self.transfers and not folder.local:
                if file.is_small:
                    self._keep(file, 0, Path(draft).read_bytes)
                self.transfers.upload(landing.pop_all().close, size)
        self.files[label] = file

    def again(self, earlier: Done) -> "Task":
        """A task that lands its files where an earlier one did. Others read them unchecked, so it
        raises ChangedError rather than land one that differs."""
        task = Task(self.work, earlier.name, self._stopped)
        task._earlier = earlier
        return task

    def spend(self, *files: Stored) -> None:
        """Have expendable files deleted once this task has ended well."""
        self._spent += files

    def _intact(self, file: Stored) -> Stored | None:
        """The file as it is now named: a staged one may have been committed since."""
        self.check()
        for name in filter(None, (file.name, file.output_name)):
            with suppress(*_MISSING), self._folder(file.output_name).fetched(name) as path:
                return replace(file, name=name) if local_checksum(path) == file.checksum else None
        return file if file.expendable or self.work.scratch.read(file.name + GONE) else None

    def recall(self) -> Done | None:
        """What an earlier run left for this task, if every byte of it is as it was."""
        receipt = self.work.scratch.read(self.name + RECEIPT) or b""
        seal, _, body = receipt.partition(b"\n")
        if seal != fingerprint(self.name, body).encode():
            return None
        content = json.loads(body)
        files = {}
        for label, values in content["files"].items():
            if not (file := self._intact(Stored(*values))):
                return None
            files[label] = file
        return Done(self.name, files, content["facts"], True)

    def sign(self, facts: Facts) -> Done:
        """Write the receipt. It may overtake the upload of a file that `recall` would miss."""
        if self.transfers and any(file.expendable for file in self.files.values()):
            self.transfers.finish()
        files = {label: astuple(file) for label, file in self.files.items()}
        body = json.dumps({"files": files, "facts": facts}).encode()
        seal = fingerprint(self.name, body).encode()
        self.work.scratch.write(self.name + RECEIPT, seal + b"\n" + body, beside=True)
        if self.transfers:
            self.transfers.finish()
        return Done(self.name, self.files, json.loads(body)["facts"], False, self._spent)


@dataclass(frozen=True)
class Call:
    """`function(task, item, *shared)`, as any kind of worker is given it."""

    work: Work
    function: Callable[..., Facts | None]
    name: str
    item: Any
    may_be_done: bool = True

    def __call__(
        self,
        shared: Arguments,
        stopped: Callable[[], bool] = lambda: False,
        advance: Callable[[int], None] | None = None,
    ) -> Done:
        with closing(Transfers()) as transfers:
            task = Task(self.work, self.name, stopped, advance, transfers)
            if self.may_be_done and (done := task.recall()):
                return done
            task.foresee((self.item, shared))
            return task.sign(self.function(task, self.item, *shared) or {})
