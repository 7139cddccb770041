"""An output folder, to read and to write. Opening one loads neither Arrow nor Numba."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self
from unicodedata import normalize

from sixnd.dedup.engine.storage import remote
from sixnd.dedup.engine.storage.commit import (
    STAGED,
    Journal,
    commit,
    decided_report,
    read_journal,
)
from sixnd.dedup.engine.storage.folder import PRIVATE, Folder, temporary_name
from sixnd.dedup.engine.storage.places import absolute, child
from sixnd.dedup.errors import DedupError, InputError, StorageError
from sixnd.dedup.output.files import cause, is_file
from sixnd.dedup.output.migrations import CLAIM
from sixnd.dedup.output.names import DATA, FOLDERS, REPORT, ROW_TABLES
from sixnd.dedup.output.report import Report, listed_files
from sixnd.dedup.output.unfinished import refuse_unfinished
from sixnd.shared.errors import Message, Setting

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

_LEFT_BY_DESKTOPS = ("Thumbs.db", "desktop.ini")


def _with_folders(name: str) -> list[str]:
    return [*accumulate(name.split("/"), "{}/{}".format)]


@dataclass(frozen=True)
class AddTo:
    """An output whose corpus a job adds to. Only the settings that were given count."""

    folder: str | os.PathLike[str]


class Output:
    """No file that is not ours is ever replaced or deleted.

    `is_data` says of a file's URL whether a reader might take it for rows, and `setting` is the one
    that named the folder.
    """

    def __init__(
        self, folder: Folder, is_data: Callable[[str], bool] = bool, setting: str = "out"
    ) -> None:
        self.folder = folder
        self._is_data = is_data
        self._setting = Setting(setting)

    @classmethod
    def open(cls, location: str | os.PathLike[str]) -> Self:
        """A finished output, given its folder, its report.json or a copy of that by any name.

        Raises DedupError if it is not there, not whole or cannot be read.
        """
        url = absolute(given := os.fspath(location))
        try:
            names_file = url.endswith(f"/{REPORT}") or is_file(url)
            folder, _, name = (url if names_file else child(url, REPORT)).rpartition("/")
            if name == REPORT:
                refuse_unfinished(folder)
            stored = Folder(folder).read(name)
        except DedupError:
            raise
        except Exception as error:  # each store has its own errors
            problem = f"{url}: cannot read it: {cause(error)}"
            raise StorageError(problem) from error
        output = cls(Folder(folder))
        output.report = Report(stored, given)
        return output

    @cached_property
    def report(self) -> Report:
        """As it was when first asked for. That of an interrupted commit counts."""
        return Report(decided_report(self.folder), self.folder.url)

    def url(self, name: str) -> str:
        return child(self.folder.url, name)

    def shard_url(self, shard: str) -> str:
        """Where the survivors are of one of `report.result.shards`, by its name."""
        return self.url(f"{DATA}/{shard}")

    def table(self, name: str) -> "Dataset":
        """One of `ROW_TABLES`, with its parts in order. It has none if it was not written."""
        from pyarrow.dataset import dataset

        def request(store: Any, path: str) -> "Dataset":
            parts = sorted(name for name in store.find(path) if name.endswith(".parquet"))
            return dataset(parts, format="parquet", filesystem=store)

        return remote.ask(self.url(name), request)

    def ours(self, wanted: Collection[str]) -> set[str]:
        """The files of earlier runs.

        Raises StorageError if another file is in the way of the `wanted` ones, lies among them, or
        could be taken for data. Logs, markers and hidden files are left alone.
        """
        if self.folder.local and os.path.exists(url := self.folder.url) and not os.path.isdir(url):
            raise self._refusal("is a file: name a new or empty folder")
        present = {name for name in self.folder.names() if not name.startswith(f"{PRIVATE}/")}
        for name in present.intersection((*FOLDERS, PRIVATE)):
            if os.path.islink(self.url(name)):
                raise self._refusal(
                    f"has a symbolic link as {name}/, and sixnd writes through none: put the "
                    "folder itself there, or mount it there"
                )
        journal = read_journal(self.folder)
        listed = {name for each in (CLAIM, REPORT) for name in listed_files(self.folder.read(each))}
        listed.update(journal.files if journal else ())
        others = present - listed
        taken = {each for name in wanted for each in _with_folders(name)} if others else set()
        if foreign := sorted(name for name in others if self._intrudes(name, wanted, taken)):
            raise self._refusal(
                f"holds files that sixnd did not write, such as {', '.join(foreign[:3])}: "
                "move them, or name a new or empty folder"
            )
        return present - others

    def refuse_clashes(self, names: Iterable[str]) -> None:
        """Some disks, as on macOS, take names for one that differ in case or in how an accent is
        spelt. The folder must be locked, which gives it the one name that is tried."""
        if self.folder.local and os.path.exists(self.url(PRIVATE.upper())):
            firsts: dict[str, str] = {}
            for name in names:
                if (first := firsts.setdefault(normalize("NFD", name).casefold(), name)) != name:
                    raise InputError(
                        f"The disk of {self.folder.url} does not tell {first} from {name}: "
                        "rename one of those inputs, or write to another disk"
                    )

    def _refusal(self, problem: str) -> StorageError:
        return StorageError(Message.of(self._setting, f" {self.folder.url} {problem}"))

    def _intrudes(self, name: str, wanted: Collection[str], taken: set[str]) -> bool:
        parts = name.split("/")
        if name in taken or any(folder in wanted for folder in _with_folders(name)):
            return True
        if parts[-1] in _LEFT_BY_DESKTOPS or any(part.startswith(".") for part in parts):
            return False
        among_ours = parts[0] in taken and not parts[-1].startswith("_")
        return among_ours or self._is_data(self.url(name))

    def commit(
        self,
        files: Mapping[str, str],
        links: Mapping[str, str],
        contents: Mapping[str, bytes],
        confirm: Callable[[], None],
    ) -> None:
        """Make the folder hold these, and no other file of an earlier run.

        `files` gives for each name where its file is now: staged, or under that very name if it is
        to stay. `links` are second names for some of them. `contents` must have REPORT.
        """
        wanted = {*files, *links, *contents}
        earlier = self.ours(wanted)
        moves = {name: source for name, source in files.items() if source != name}
        moves |= {name: f"{STAGED}/{temporary_name('.small')}" for name in [*links, *contents]}
        for name, target in links.items():
            self.folder.copy(files[target], moves[name])
        for name, content in contents.items():
            self.folder.write(moves[name], content, beside=True)
        stale = [*sorted(earlier - wanted), CLAIM]
        replaced = {name.partition("/")[0] for name in earlier.intersection(moves)}
        only_adds = REPORT in earlier and replaced.isdisjoint((DATA, *ROW_TABLES))
        added = sorted(wanted - earlier) if only_adds else None
        commit(self.folder, Journal(moves, stale, sorted(earlier | wanted), added), confirm)
