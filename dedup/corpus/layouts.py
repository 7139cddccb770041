"""Folders that other programs lay out: which of their files hold the rows."""

import hashlib
import json
import posixpath
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from sixnd.dedup.errors import InputError
from sixnd.dedup.storage.files import File, read_bytes

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")
_OUR_OUTPUT = re.compile(r"README\.md|report\.(html|json)|(removed|links)/.*")
_UNFINISHED = ".sixnd/claim.json"
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_STALE_INFO = ("splits", "dataset_size", "size_in_bytes", "download_checksums", "download_size")


@dataclass
class Listing:
    """The files under one input, by path relative to `root`."""

    root: str
    files: dict[str, File]
    sidecars: dict[str, bytes] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)

    def folders_with(self, name: str) -> list[str]:
        """The prefixes, empty or ending in a slash, of the folders that hold a file so named."""
        return sorted(
            path.removesuffix(name) for path in self.files if posixpath.basename(path) == name
        )

    def json(self, path: str) -> dict[str, Any]:
        """The object in a small JSON file; empty if the file is anything else."""
        file = self.files.get(path)
        if file is None or file.size_bytes > 64 * 2**20:
            return {}
        try:
            content = json.loads(read_bytes(file.url))
        except ValueError:
            return {}
        return content if isinstance(content, dict) else {}


def narrow(listing: Listing) -> None:
    """Leave in a listing only the files that may be shards."""
    _refuse_unfinished(listing)
    _drop_bookkeeping(listing)
    for folder in listing.folders_with("report.json"):
        _earlier_output(listing, folder)
    for folder in listing.folders_with("state.json"):
        _saved_dataset(listing, folder)
    for folder in listing.folders_with("dataset_dict.json"):
        path = f"{folder}dataset_dict.json"
        listing.sidecars[path] = read_bytes(listing.files.pop(path).url)


def partitions(url: str) -> dict[str, str | float | None]:
    """The columns that Hive's `key=value` folders give to every row of a file."""
    pairs = (folder.partition("=") for folder in url.split("/")[:-1])
    return {unquote(key): _typed(value) for key, equals, value in pairs if key and equals}


def _typed(value: str) -> str | float | None:
    if value == _HIVE_NULL:
        return None
    # Only as a program prints a number, so that version=1.10 is not taken for version=1.1.
    if _FRACTION.fullmatch(value) and str(float(value)) == value:
        return float(value)
    return int(value) if _INTEGER.fullmatch(value) else unquote(value)


def _refuse_unfinished(listing: Listing) -> None:
    """A run that stopped while it wrote leaves only some of its survivors."""
    for path in listing.files:
        folder = path.removesuffix(_UNFINISHED)
        if folder != path and f"{folder}report.json" not in listing.files:
            raise InputError(
                f"{listing.root}/{folder} is the output of a run that has not finished. "
                "Repeat that run's command to finish it."
            )


def _drop_bookkeeping(listing: Listing) -> None:
    """Hidden folders, and those such as Spark's _temporary, hold unfinished or repeated rows."""
    for path in list(listing.files):
        folders = path.split("/")[:-1]
        for depth, folder in enumerate(folders, 1):
            if folder in _TABLE_LOGS:
                raise InputError(
                    f"{listing.root} holds a {_TABLE_LOGS[folder]} table, whose files include "
                    "deleted rows. Export its current version to plain Parquet."
                )
            if folder.startswith((".", "_")) and "=" not in folder:
                del listing.files[path]
                listing.passed_over.append("/".join(folders[:depth]) + "/")
                break


def _earlier_output(listing: Listing, folder: str) -> None:
    data = f"{folder}data/"
    has_data = any(path.startswith(data) for path in listing.files)
    if not has_data or not {"format", "dedup"} <= listing.json(f"{folder}report.json").keys():
        return
    for path in [path for path in listing.files if path.startswith(folder)]:
        if not path.startswith(data):
            del listing.files[path]
            if not _OUR_OUTPUT.fullmatch(path.removeprefix(folder)):
                listing.passed_over.append(path)
    if not folder:
        listing.root += "/data"
        listing.files = {path.removeprefix(data): file for path, file in listing.files.items()}
        listing.passed_over = [f"../{path}" for path in listing.passed_over]
        narrow(listing)


def _saved_dataset(listing: Listing, folder: str) -> None:
    """`save_to_disk` lists its shards in state.json; other Arrow files there are caches."""
    state = listing.json(f"{folder}state.json")
    if "_data_files" not in state:
        return
    info = listing.json(f"{folder}dataset_info.json")
    shards = {folder + entry["filename"] for entry in state["_data_files"]}
    if missing := sorted(shards - listing.files.keys()):
        raise InputError(
            f"{listing.root}/{missing[0]} is listed in state.json but is missing. "
            "Copy or save the data set again."
        )
    for path in [path for path in listing.files if path.startswith(folder)]:
        if path not in shards:
            del listing.files[path]
            if path.removeprefix(folder) not in ("state.json", "dataset_info.json"):
                listing.passed_over.append(path)
    # The survivors are another data set: with the old fingerprint they would share its caches.
    fingerprint = hashlib.sha256(f"sixnd {state.get('_fingerprint')}".encode()).hexdigest()[:16]
    sidecars = {
        "state.json": state | {"_fingerprint": fingerprint},
        "dataset_info.json": {key: info[key] for key in info if key not in _STALE_INFO},
    }
    for name, content in sidecars.items():
        listing.sidecars[folder + name] = json.dumps(content, indent=2).encode()
