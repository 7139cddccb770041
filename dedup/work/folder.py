"""A folder on a disk or in an object store, in which a file appears whole or not at all."""

import mmap
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import xxhash

from dedup.errors import StorageError

STAGING = ".sixnd/staging"
_REMOTE_READ_BYTES = 2**18
_WINDOW_BYTES = 2**23


@lru_cache(maxsize=64)
def _store(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    # Other processes write here too, so a remembered listing would be wrong.
    store, root = url_to_fs(url, use_listings_cache=False)
    return store, root.rstrip("/")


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

    def open(self, name: str, size: int, *, whole: bool) -> pa.NativeFile:
        """Open a file for Arrow. `whole` says that all of it will be held in memory at once."""
        if self.local:
            return (pa.memory_map if whole else pa.OSFile)(f"{self.url}/{name}")
        with self._remote(name) as (store, path):
            if whole or size <= 4 * _REMOTE_READ_BYTES:
                return pa.BufferReader(store.cat_file(path))
            return pa.PythonFile(store.open(path, block_size=_REMOTE_READ_BYTES), "r")

    @contextmanager
    def landing(self, name: str) -> Iterator[str]:
        """Yield a local path to write, and move it to `name` unless the block raises.

        Object stores cannot rename, but show an object only when its upload has completed.
        """
        staging = f"{self.url}/{STAGING}" if self.local else tempfile.gettempdir()
        if not os.path.isdir(staging):
            os.makedirs(staging, exist_ok=True)
        draft = f"{staging}/sixnd-{uuid.uuid4().hex}"
        try:
            yield draft
            if self.local:
                target = f"{self.url}/{name}"
                if not os.path.isdir(os.path.dirname(target)):
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                os.replace(draft, target)
            else:
                with self._remote(name, writing=True) as (store, path):
                    store.put_file(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)

    def write(self, name: str, content: bytes) -> None:
        with self.landing(name) as draft, open(draft, "wb") as file:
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

    def remove(self, names: Iterable[str], threads: int = 1) -> None:
        """Delete these files, and the folders below this one that are left empty."""

        def delete(some: list[str]) -> None:
            for name in some:
                with suppress(FileNotFoundError):
                    if self.local:
                        os.unlink(f"{self.url}/{name}")
                        continue
                    with self._remote(name) as (store, path):
                        store.rm_file(path)

        names, threads = list(names), threads if self.local else 16
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(delete, (names[start::threads] for start in range(threads))))
        if self.local:
            parents = {up for name in map(os.path.dirname, names) for up in Path(name, "_").parents}
            for parent in sorted(parents - {Path()}, reverse=True):
                with suppress(OSError):
                    os.rmdir(Path(self.url, parent))

    def free_bytes(self) -> int:
        """The room on the local disk that holds the folder."""
        return shutil.disk_usage(self.url).free
