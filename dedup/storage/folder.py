"""A folder on a disk or in an object store, in which a file appears whole or not at all."""

import mmap
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import xxhash

from sixnd.dedup.errors import StorageError

STAGING = ".sixnd/staging"
DRAFT = ".draft"
_WINDOW_BYTES = 2**23
_DELETES_AT_ONCE = 8  # deleting is mostly waiting, on a disk too


@lru_cache(maxsize=64)
def _store(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    # Other processes write here too, so a remembered listing would be wrong.
    store, root = url_to_fs(url, use_listings_cache=False)
    return store, root.rstrip("/")


def _move(source: str, target: str) -> None:
    try:
        os.replace(source, target)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)


def local_checksum(path: str) -> str:
    """Return the XXH3 of a file. Mapping it a window at a time saves copying it."""
    digest = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        for start in range(0, size, _WINDOW_BYTES):
            length = min(_WINDOW_BYTES, size - start)
            with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=start) as window:
                digest.update(window)
    return digest.hexdigest()


@dataclass(frozen=True)
class Folder:
    url: str  # an absolute path or an fsspec URL

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> Self:
        url = os.fspath(location).removeprefix("file://")
        return cls(url.rstrip("/") if "://" in url else os.path.realpath(os.path.expanduser(url)))

    @property
    def local(self) -> bool:
        return "://" not in self.url

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url}/{name}")

    def holds(self, url: str) -> bool:
        return f"{url}/".startswith(f"{self.url.rstrip('/')}/")

    @contextmanager
    def _remote(self, name: str = "", *, writing: bool = False) -> Iterator[tuple[Any, str]]:
        try:
            store, root = _store(self.url)
            yield store, f"{root}/{name}".rstrip("/")
        except ImportError as error:
            raise StorageError(
                f"{self.url} needs a driver: install sixnd's s3 or gcs extra ({error})"
            ) from error
        except Exception as error:  # each driver has exceptions of its own
            if isinstance(error, FileNotFoundError) and not writing:
                raise
            raise StorageError(f"cannot use {self.url}/{name}: {error}") from error

    def names(self) -> list[str]:
        """Every file below the folder, by relative path."""
        if not self.local:
            with suppress(FileNotFoundError), self._remote() as (store, root):
                found = (path[len(root) + 1 :] for path in store.find(root))
                return sorted(name for name in found if name and not name.endswith("/"))
            return []
        names = []
        for parent, folders, files in os.walk(self.url):
            links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
            names += [os.path.join(parent, name)[len(self.url) + 1 :] for name in files + links]
        return sorted(names)

    def read(self, name: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if self.local:
                with open(f"{self.url}/{name}", "rb") as file:
                    return file.read()
            with self._remote(name) as (store, path):
                return bytes(store.cat_file(path))
        return None

    def mapped(self, name: str) -> pa.Buffer:
        """A whole file. A local one costs memory only where it is looked at."""
        if self.local:
            with pa.memory_map(f"{self.url}/{name}") as file:
                return file.read_buffer()
        with self._remote(name) as (store, path):
            return pa.py_buffer(store.cat_file(path))

    @contextmanager
    def ranges(self, name: str) -> Iterator[Callable[[int, int], bytes]]:
        """Yield a function that returns a file's bytes from a start to a stop."""

        def download(start: int, stop: int) -> bytes:
            with self._remote(name) as (store, path):
                return bytes(store.cat_file(path, start=start, end=stop))

        if not self.local:
            yield download
            return
        descriptor = os.open(f"{self.url}/{name}", os.O_RDONLY)
        try:
            yield lambda start, stop: os.pread(descriptor, stop - start, start)
        finally:
            os.close(descriptor)

    @contextmanager
    def landing(self, name: str, *, beside: bool = False) -> Iterator[str]:
        """Yield a local path to write, and move it to `name` unless the block raises.

        Object stores cannot rename, but show an object only when its upload has completed. A draft
        `beside` its target saves Linux's one lock for all moves between folders.
        """
        folder = os.path.dirname(name) if beside else STAGING
        staging = f"{self.url}/{folder}" if self.local else tempfile.gettempdir()
        draft = f"{staging}/sixnd-{uuid.uuid4().hex}{DRAFT}"
        if not os.path.isdir(staging):
            os.makedirs(staging, exist_ok=True)
        try:
            yield draft
            if self.local:
                _move(draft, f"{self.url}/{name}")
                return
            with self._remote(name, writing=True) as (store, path):
                store.put_file(draft, path)
            os.unlink(draft)
        except BaseException:
            with suppress(FileNotFoundError):
                os.unlink(draft)
            raise

    def write(self, name: str, content: bytes, *, beside: bool = False) -> None:
        with self.landing(name, beside=beside) as draft, open(draft, "wb") as file:
            file.write(content)

    @contextmanager
    def fetched(self, name: str) -> Iterator[str]:
        """Yield a local path at which the file can be read."""
        if self.local:
            yield f"{self.url}/{name}"
            return
        with tempfile.NamedTemporaryFile(prefix="sixnd-") as copy:
            with self._remote(name) as (store, path):
                store.get_file(path, copy.name)
            yield copy.name

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            if self.local:
                os.unlink(f"{self.url}/{name}")
                return
            with self._remote(name) as (store, path):
                store.rm_file(path)

    def remove(self, names: Iterable[str]) -> None:
        """Delete these files, and the folders below this one that are left empty."""
        names = list(names)
        shares = [
            names[start::_DELETES_AT_ONCE] for start in range(min(len(names), _DELETES_AT_ONCE))
        ]
        with ThreadPoolExecutor(_DELETES_AT_ONCE) as pool:
            list(pool.map(lambda share: list(map(self.delete, share)), shares))
        if self.local:
            folders = set(map(os.path.dirname, names))
            parents = {parent for folder in folders for parent in Path(folder, "_").parents}
            for parent in sorted(parents - {Path()}, reverse=True):
                with suppress(OSError):
                    os.rmdir(Path(self.url, parent))

    def free_bytes(self) -> int:
        """The room on the local disk that holds the folder."""
        return shutil.disk_usage(self.url).free
