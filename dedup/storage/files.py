"""Listing and opening input files, on the local disk or through fsspec."""

import glob
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow as pa

from sixnd.dedup.errors import DedupError, InputError

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "LastModified", "mtime", "created")


@dataclass(frozen=True)
class File:
    url: str
    size_bytes: int
    version: str


def is_remote(url: str) -> bool:
    return "://" in url


def absolute(location: str) -> str:
    """A location as an absolute path or a URL, without a trailing slash."""
    location = location.removeprefix("file://")
    if is_remote(location):
        return location.rstrip("/")
    path = os.path.expanduser(location)
    # `link/..` is the parent of the link's target, which abspath would get wrong.
    return os.path.realpath(path) if ".." in path.split(os.sep) else os.path.abspath(path)


def resolved(url: str) -> str:
    """The one name of a file or folder that may have several."""
    return url if is_remote(url) else os.path.realpath(url)


def child(folder: str, relative: str) -> str:
    return f"{folder.rstrip('/')}/{relative}"


@contextmanager
def reading(url: str) -> Iterator[None]:
    """Name the file in any failure to read it. Each fsspec driver has exceptions of its own."""
    try:
        yield
    except (DedupError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {url}: {cause}. Check that it is whole and that you may read it."
        ) from error


def open_file(url: str, *, read_ahead: bool = True) -> pa.NativeFile:
    if not is_remote(url):
        return pa.OSFile(url)
    filesystem, path = _filesystem(url)
    cache = "readahead" if read_ahead else "none"
    return pa.PythonFile(filesystem.open(path, block_size=4 * 2**20, cache_type=cache), mode="r")


def read_bytes(url: str, count: int | None = None) -> bytes:
    with reading(url), open_file(url, read_ahead=False) as source:
        return bytes(source.read(count))


def is_folder(url: str) -> bool:
    if not is_remote(url):
        return os.path.isdir(url)
    filesystem, path = _filesystem(url)
    return bool(filesystem.isdir(path))


def look_up(url: str) -> list[File] | None:
    """The file at `url` or the files at any depth under it; None if nothing is there."""
    if not is_remote(url):
        if os.path.isdir(url):
            return list(_walk(url, frozenset()))
        return [_local_file(url)] if os.path.lexists(url) else None
    filesystem, path = _filesystem(url)
    filesystem.invalidate_cache()
    try:
        info = filesystem.info(path)
    except FileNotFoundError:
        return None
    if info["type"] != "directory":
        return [_remote_file(url, info)]
    return _remote_files(url, info["name"], filesystem.find(path, detail=True))


def matching(folder: str, pattern: str) -> list[File]:
    """The files that a glob matches below a folder, and those in the folders that it matches."""
    if not is_remote(folder):
        names = glob.glob(pattern, root_dir=folder, recursive=True)
        found = [file for name in names for file in look_up(absolute(child(folder, name))) or ()]
    else:
        filesystem, path = _filesystem(folder)
        infos = filesystem.glob(child(glob.escape(path), pattern), detail=True)
        for name in [name for name, info in infos.items() if info["type"] == "directory"]:
            infos |= filesystem.find(name, detail=True)
        found = _remote_files(folder, path, infos)
    return list(dict.fromkeys(found))


def _filesystem(url: str) -> tuple[Any, str]:
    import fsspec

    protocol = url.partition("://")[0]
    try:
        filesystem, path = fsspec.core.url_to_fs(url)
    except ImportError as error:
        extra = _EXTRAS.get(protocol)
        remedy = f'run pip install ".[{extra}]" in a clone of sixnd' if extra else str(error)
        raise InputError(f"{url} needs a driver for {protocol}:// URLs: {remedy}") from error
    return filesystem, path


def _walk(folder: str, ancestors: frozenset[str]) -> Iterator[File]:
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    for name in os.listdir(folder):
        path = child(folder, name)
        if os.path.isdir(path):
            yield from _walk(path, ancestors | {real})
        else:
            yield _local_file(path)


def _local_file(path: str) -> File:
    """A broken link or a pipe has no version; it is refused only if it would be a shard."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return File(path, 0, "")
    if not stat.S_ISREG(status.st_mode):
        return File(path, 0, "")
    version = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return File(path, status.st_size, version)


def _remote_files(url: str, path: str, infos: dict[str, dict[str, Any]]) -> list[File]:
    prefix = path.rstrip("/") + "/"
    return [
        _remote_file(child(url, name.removeprefix(prefix)), info)
        for name, info in infos.items()
        if info["type"] != "directory" and not name.endswith("/")
    ]


def _remote_file(url: str, info: dict[str, Any]) -> File:
    stamp = next((info[key] for key in _VERSION_KEYS if info.get(key)), "")
    stamp = stamp.timestamp() if isinstance(stamp, datetime) else stamp
    return File(url, int(info["size"]), f"{info['size']}-{stamp}")
