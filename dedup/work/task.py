"""One piece of work: it lands under a fingerprint of its inputs, and is never done twice."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from typing import Any

import pyarrow as pa
import xxhash

from dedup.work.folder import Folder, local_checksum

# Raise this whenever a work file's layout or meaning changes: older files are then not reused.
FORMAT = 1

Facts = dict[str, Any]


def fingerprint(*values: object) -> str:
    """Hash values by their repr. A dataclass hides from it the fields that affect no result."""
    return xxhash.xxh3_128_hexdigest(repr((FORMAT, *values)).encode())


@dataclass(frozen=True)
class Work:
    """The folders of a run, as every worker sees them."""

    scratch: Folder
    out: Folder | None
    compress: bool  # the spilled rows


@dataclass(frozen=True)
class Stored:
    """A finished file. Only its content enters the fingerprints of the tasks that read it."""

    name: str = field(repr=False)
    in_output: bool = field(repr=False)
    size: int
    checksum: str


@dataclass(frozen=True)
class Done:
    """What a task left: its files by label, and a few JSON values."""

    files: dict[str, Stored]
    facts: Facts
    reused: bool


class StoppedError(Exception):
    """The run is ending, so a task gave up."""


class Task:
    """All that a stage function knows of its surroundings."""

    def __init__(self, work: Work, name: str, stop: threading.Event | None = None) -> None:
        self.work = work
        self.files: dict[str, Stored] = {}
        self._name = name
        self._stop = stop

    def check(self) -> None:
        """Give up if the run is ending. Long loops call this."""
        if self._stop and self._stop.is_set():
            raise StoppedError

    def _folder(self, in_output: bool) -> Folder:
        return self.work.out if in_output and self.work.out else self.work.scratch

    @contextmanager
    def create(self, label: str, output_name: str | None = None) -> Iterator[str]:
        """Yield a local path whose content becomes a work file, or a file of the output."""
        self.check()
        name, in_output = output_name or f"{self._name}.{label}", output_name is not None
        with self._folder(in_output).landing(name) as draft:
            yield draft
            self.check()
            stored = Stored(name, in_output, os.path.getsize(draft), local_checksum(draft))
        self.files[label] = stored

    def open(self, file: Stored, *, whole: bool = False) -> pa.NativeFile:
        self.check()
        return self._folder(file.in_output).open(file.name, file.size, whole=whole)

    def _intact(self, file: Stored) -> bool:
        self.check()
        try:
            with self._folder(file.in_output).fetched(file.name) as path:
                return local_checksum(path) == file.checksum
        except FileNotFoundError:
            return False

    def recall(self) -> Done | None:
        """What an earlier run left for this task, if every byte of it is as it was."""
        receipt = self.work.scratch.read(f"{self._name}.receipt") or b""
        seal, _, body = receipt.partition(b"\n")
        if seal != fingerprint(self._name, body).encode():
            return None
        content = json.loads(body)
        files = {label: Stored(*fields) for label, fields in content["files"].items()}
        return (
            Done(files, content["facts"], True) if all(map(self._intact, files.values())) else None
        )

    def sign(self, facts: Facts) -> Done:
        """Write the receipt, which goes last and vouches for the files."""
        files = {label: astuple(file) for label, file in self.files.items()}
        body = json.dumps({"format": FORMAT, "files": files, "facts": facts}).encode()
        seal = fingerprint(self._name, body).encode()
        self.work.scratch.write(f"{self._name}.receipt", seal + b"\n" + body)
        return Done(self.files, json.loads(body)["facts"], False)


def execute(
    work: Work,
    function: Callable[..., Facts | None],
    name: str,
    item: Any,
    stop: threading.Event | None,
    shared: tuple[Any, ...],
) -> Done:
    """Run `function(task, item, *shared)`, unless that has been done."""
    task = Task(work, name, stop)
    return task.recall() or task.sign(function(task, item, *shared) or {})
