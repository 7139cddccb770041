"""A kernel is compiled again when anything in it changes, and only then."""

import importlib
import os
import sys

import pytest

from sixnd.dedup.engine.kernels import cache, intrinsics
from sixnd.dedup.engine.kernels.ahead import Compilers
from sixnd.dedup.engine.kernels.cache import name_of
from sixnd.dedup.text import folding, minhash, split

PARTS = """
from sixnd.dedup.engine.kernels.jit import helper
STEP, UNUSED = {step}, {unused}
@helper
def stepped(value):
    return value {sign} STEP
"""
WHOLE = """{blank}
from sixnd.dedup.engine.kernels.jit import kernel
from upgraded.{home} import stepped
@kernel("int64")
def twice(value):
    return stepped(stepped(value))
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Installs a version of a package, and gives its kernel's result and whether that compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "upgraded").mkdir()

    def install(step=1, sign="+", unused=0, blank="", home="parts"):
        (tmp_path / f"upgraded/{home}.py").write_text(PARTS.format_map(locals()))
        (tmp_path / "upgraded/whole.py").write_text(WHOLE.format_map(locals()))
        importlib.invalidate_caches()
        compiled = []
        try:
            with Compilers(lambda: compiled.append(True)):
                return importlib.import_module("upgraded.whole").twice(10), bool(compiled)
        finally:
            for name in ("upgraded", f"upgraded.{home}", "upgraded.whole"):
                sys.modules.pop(name, None)

    return install


def test_an_upgrade_of_another_file(installed):
    assert installed() == (12, True)
    assert installed(unused=1, blank="\n\n") == (12, False)
    assert installed(step=5) == (20, True)
    assert installed(step=5, sign="-") == (0, True)
    assert installed(home="moved") == (12, False)


def test_a_damaged_file_is_made_again(installed, tmp_path):
    installed()
    [file] = (tmp_path / "cache/sixnd").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert [installed(), installed()] == [(12, True), (12, False)]


def test_a_file_under_the_name_of_another_is_made_again(installed, tmp_path):
    installed(step=7)
    [file] = (folder := tmp_path / "cache/sixnd").iterdir()
    installed(step=8)
    [other] = {*folder.iterdir()} - {file}
    other.replace(file)
    assert installed(step=7) == (24, True)


def test_another_users_file_is_not_run_from_a_folder_open_to_all(installed, tmp_path, monkeypatch):
    installed()
    (tmp_path / "cache").chmod(0o777)
    assert installed() == (12, False)
    [file] = (tmp_path / "cache/sixnd").iterdir()
    if os.geteuid():
        monkeypatch.setattr(os, "geteuid", lambda: 0)
    else:
        os.chown(file, 12345, -1)
    assert installed() == (12, True)


def test_an_install_that_cannot_be_written_uses_the_users_folder(installed, tmp_path, monkeypatch):
    installed(step=2)  # reads the compiler's source
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(cache, "__file__", "/dev/null/cache.py")
    assert [installed(), installed()] == [(12, True), (12, False)]
    assert len([*tmp_path.glob("home/sixnd/twice-*")]) == 1


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (intrinsics, "I8", intrinsics.I32),
        (intrinsics, "_letters", intrinsics._not_ascii),
        (folding, "ROW_BYTES", 32),
        (split, "FIRST_BYTES", split.FIRST_BYTES[::-1]),
    ],
)
def test_what_the_splitter_is_made_of_is_in_its_key_alone(monkeypatch, module, name, value):
    before = name_of(split._split), name_of(minhash._sign)
    monkeypatch.setattr(module, name, value)
    assert (name_of(split._split) == before[0], name_of(minhash._sign) == before[1]) == (
        False,
        True,
    )
