"""The output folder: which of its files are ours, and the order in which they may change.

A finished run lists its files in report.json, and an unfinished one in a claim. Nothing that is on
neither list is ever replaced or deleted.
"""

import json
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress

from sixnd.dedup.errors import StorageError
from sixnd.dedup.storage.folder import Folder

REPORT = "report.json"
CARD = "README.md"
PAGE = "report.html"

_PRIVATE = ".sixnd/"
_CLAIM = f"{_PRIVATE}claim.json"
_LEFT_BY_DESKTOPS = (".DS_Store", "Thumbs.db")


class Output:
    def __init__(self, folder: Folder, scratch: Folder) -> None:
        self.folder = folder
        self._scratch = scratch
        self._claimed: set[str] = set()

    def _listed(self, name: str) -> list[str]:
        with suppress(ValueError, TypeError, KeyError, OSError):
            return [*json.loads(self.folder.read(name) or b"")["run"]["files"]]
        return []

    def ours(self) -> set[str]:
        """The files of earlier runs. Raises StorageError if the folder holds any others."""
        if self.folder.local and os.path.exists(url := self.folder.url) and not os.path.isdir(url):
            raise StorageError(f"--out {url} is a file: name a new or empty folder")
        present = {
            name
            for name in self.folder.names()
            if not name.startswith(_PRIVATE)
            and not self._scratch.holds(f"{self.folder.url}/{name}")
            and name.rpartition("/")[2] not in _LEFT_BY_DESKTOPS
        }
        if foreign := sorted(present - {*self._listed(_CLAIM), *self._listed(REPORT)}):
            raise StorageError(
                f"--out {self.folder.url} holds files that sixnd did not write, such as "
                f"{', '.join(foreign[:3])}: move them, or name a new or empty folder"
            )
        return present

    def _claim(self, names: Collection[str]) -> None:
        self._claimed |= {*names}
        self.folder.write(_CLAIM, json.dumps({"run": {"files": sorted(self._claimed)}}).encode())

    def begin(self, names: Collection[str]) -> None:
        """Claim these files, and delete an earlier run's others, starting with its report."""
        earlier = self.ours()
        self._claim(earlier | {*names})
        self.folder.remove([REPORT])
        self.folder.remove(earlier - {*names})

    def finish(self, links: Mapping[str, str], contents: Mapping[str, bytes]) -> None:
        """Add second names for some files, then the small files, the report last."""
        self._claim([*links, *contents])
        for name, target in links.items():
            with self.folder.fetched(target) as source, self.folder.landing(name) as draft:
                try:
                    os.link(source, draft)
                except OSError:
                    shutil.copyfile(source, draft)
        for name in sorted(contents, key=lambda name: name == REPORT):
            self.folder.write(name, contents[name])
        self.folder.remove([_CLAIM])
