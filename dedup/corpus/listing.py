"""From the inputs that a user names to shards in the rule's order."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import PurePosixPath

from sixnd.dedup.corpus.extensions import READABLE, format_of
from sixnd.dedup.corpus.layouts import Listing, narrow
from sixnd.dedup.corpus.shard import Shard
from sixnd.dedup.errors import InputError
from sixnd.dedup.storage import files as storage

_MAX_NOTES = 10
_WILDCARD = re.compile(r"[*?\[]")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Corpus:
    """What the inputs turned out to hold."""

    shards: tuple[Shard, ...]
    folders: tuple[str, ...] = ()  # input folders, with links resolved
    sidecars: dict[str, bytes] = field(default_factory=dict)  # to write under data/, by name
    skipped: tuple[str, ...] = ()  # notes on the files passed over
    globs: tuple[tuple[str, str], ...] = ()  # a folder, and a pattern below it

    def would_read(self, url: str) -> bool:
        """Whether the same inputs would pick up an output folder written at `url`."""
        output = storage.resolved(storage.absolute(url))
        if any(f"{output}/".startswith(storage.child(folder, "")) for folder in self.folders):
            return True
        written = ["report.json", "removed/part-00000.parquet"]
        written += [f"data/{shard.name}" for shard in self.shards]
        return any(
            _reaches(pattern.split("/"), path.removeprefix(storage.child(folder, "")).split("/"))
            for folder, pattern in self.globs
            for path in (storage.child(output, name) for name in written)
            if path.startswith(storage.child(folder, ""))
        )


@dataclass(frozen=True)
class _Input:
    listing: Listing
    is_file: bool = False
    pattern: str | None = None


def find(inputs: Sequence[str]) -> Corpus:
    """List the shards of files, folders and globs: inputs as given, each sorted by path."""
    if not inputs:
        raise InputError("No input was given. Name a file, a folder or a glob of shards.")
    found = [_list(os.fspath(given)) for given in inputs]
    shards: dict[str, tuple[storage.File, str, str | None]] = {}
    sidecars: dict[str, bytes] = {}
    names: dict[str, str] = {}
    notes: list[str] = []
    for given, each in zip(inputs, found, strict=True):
        listing, readable = each.listing, False
        for path, file in sorted(listing.files.items(), key=lambda item: item[0].split("/")):
            if (kind := format_of(file, named=each.is_file)) is None:
                listing.passed_over.append(path)
                continue
            readable = True
            if (identity := storage.resolved(file.url)) in shards:
                notes.append(f"{file.url} was named more than once and is read once")
            else:
                shards[identity], names[file.url] = (file, *kind), path
        if not readable and not each.is_file:
            raise _no_shards(given, listing.passed_over)
        for path, content in listing.sidecars.items():
            url = storage.child(listing.root, path)
            sidecars[url] = content
            names.setdefault(url, path)
        notes += [
            f"{storage.child(listing.root, path)} is not a shard and was passed over"
            for path in sorted(set(listing.passed_over))
        ]
    if not shards:
        raise _no_shards(", ".join(map(str, inputs)), [])
    names = _unique(names)
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"and {len(notes) - _MAX_NOTES:,} more files were passed over"]
    roots = [(storage.resolved(each.listing.root), each) for each in found if not each.is_file]
    return Corpus(
        shards=tuple(
            Shard(file.url, names[file.url], kind, file.size_bytes, file.version, compression)
            for file, kind, compression in shards.values()
        ),
        folders=tuple(dict.fromkeys(root for root, each in roots if not each.pattern)),
        sidecars={names[url]: content for url, content in sidecars.items()},
        skipped=tuple(notes),
        globs=tuple((root, each.pattern) for root, each in roots if each.pattern),
    )


def _list(given: str) -> _Input:
    if not given:
        raise InputError("An input is an empty string. Name a file, a folder or a glob of shards.")
    root, pattern = storage.absolute(given), None
    with storage.reading(given):
        # A name that exists is never a pattern, whatever brackets it has.
        files = storage.look_up(root)
        if files is None and _WILDCARD.search(given):
            root, pattern = _split_glob(root)
            files = storage.matching(root, pattern) or None
        if files is None:
            raise _missing(given)
        if [file.url for file in files] == [root]:
            folder, _, name = root.rpartition("/")
            return _Input(Listing(folder, {name: files[0]}), is_file=True)
        prefix = storage.child(root, "")
        listing = Listing(root, {file.url.removeprefix(prefix): file for file in files})
        narrow(listing)
    return _Input(listing, pattern=pattern)


def _split_glob(url: str) -> tuple[str, str]:
    """The folder that a glob starts from, and the pattern below it."""
    parts = url.split("/")
    depth = 1
    while depth < len(parts) - 1 and (
        not _WILDCARD.search(parts[depth]) or storage.is_folder("/".join(parts[: depth + 1]))
    ):
        depth += 1
    return "/".join(parts[:depth]) or "/", "/".join(parts[depth:])


def _reaches(pattern: list[str], path: list[str]) -> bool:
    """Whether a glob matches a path or a folder above it."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return _reaches(pattern[1:], path) or _reaches(pattern, path[1:])
    return fnmatchcase(path[0], pattern[0]) and _reaches(pattern[1:], path[1:])


def _unique(names: dict[str, str]) -> dict[str, str]:
    """If any names clash, name every file from the folder that all of them are under."""
    taken = set(names.values())
    folders = {str(folder) for name in taken for folder in PurePosixPath(name).parents}
    if len(taken) == len(names) and taken.isdisjoint(folders) and not _intrudes(names):
        return names
    paths = {url: [part for part in url.replace("://", "/").split("/") if part] for url in names}
    levels = zip(*(parts[:-1] for parts in paths.values()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return {url: "/".join(parts[shared:]) for url, parts in paths.items()}


def _intrudes(names: dict[str, str]) -> bool:
    """Whether a file would land in another input's `save_to_disk` folder, which would hide it."""
    saved = [
        (url.removesuffix("state.json"), name.removesuffix("state.json"))
        for url, name in names.items()
        if url.endswith("/state.json")
    ]
    return any(
        name.startswith(prefix) and not url.startswith(folder)
        for folder, prefix in saved
        for url, name in names.items()
    )


def _missing(given: str) -> InputError:
    if _WILDCARD.search(given):
        return InputError(f"No file matches {given}. Check the pattern; ** reaches subfolders.")
    message = f"{given} does not exist. Check the path"
    if given.startswith("hf://"):
        message += "; a data set is hf://datasets/OWNER/NAME, and a private one needs HF_TOKEN"
    elif _HUB_NAME.fullmatch(given) and not os.path.isdir(os.path.dirname(given)):
        message += f", or for a data set on the Hugging Face Hub write hf://datasets/{given}"
    return InputError(f"{message}.")


def _no_shards(given: str, others: list[str]) -> InputError:
    seen = f", only other files such as {', '.join(sorted(set(others))[:3])}" if others else ""
    return InputError(f"Found no shards in {given}{seen}. Shards are {READABLE}.")
