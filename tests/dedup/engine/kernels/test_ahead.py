"""Other processes fill the cache, and a run depends on them for nothing."""

import os
import signal
import subprocess
import sys
import time

import pytest

from sixnd.dedup.engine.plan import affordable_compilers

KERNEL = """
from sixnd.dedup.engine.kernels.jit import kernel
@kernel("int64")
def {name}(value):
    "Its docstring is among its constants."
    return max(value, 0) * {factor}
"""
# What a module does when a compiling process imports it.
ELSEWHERE = "import os, sys, time\nif sys.argv[0] == '-c':\n    {}\n"
STALLS = ELSEWHERE.format("open(f'{os.getpid()}.pid', 'w').close(); time.sleep(600)")
# It has no guard for its main part.
SCRIPT = """
import sys
from sixnd.dedup.engine.kernels.ahead import Compilers
with Compilers(lambda: print("announced"), ["first", "second", "third"], 2):
    import first, second, third
    print(first.twice(5), {then}, "numba" in sys.modules)
"""


def begun(folder, then="second.thrice(5)", second="", third="", cache="cache", flags=()):
    (folder / "first.py").write_text(KERNEL.format(name="twice", factor=2))
    (folder / "second.py").write_text(second + KERNEL.format(name="thrice", factor=3))
    (folder / "third.py").write_text(third)
    (folder / "script.py").write_text(SCRIPT.format(then=then))
    return subprocess.Popen(
        [sys.executable, *flags, "script.py"],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder / cache)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def printed(run):
    return run.communicate("\n", timeout=120)[0].split()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_runs_at_once_get_their_kernels_without_numba_and_leave_them_to_the_next(tmp_path):
    (tmp_path / "one").mkdir()
    (tmp_path / "other").mkdir()
    runs = [begun(tmp_path / name, cache="../cache") for name in ("one", "other")]
    outputs = [*map(printed, runs)]
    assert [each[-3:] for each in outputs] == [["10", "15", "False"]] * 2
    assert any(each[0] == "announced" for each in outputs)
    assert printed(begun(tmp_path)) == ["10", "15", "False"]


def test_they_compile_for_a_python_that_drops_docstrings_and_disables_numba(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    assert printed(begun(tmp_path, flags=["-OO"])) == ["announced", "10", "15", "False"]


def test_a_run_compiles_what_they_die_over(tmp_path):
    run = begun(tmp_path, second=ELSEWHERE.format("os.kill(os.getpid(), 9)"))
    assert printed(run)[:3] == ["announced", "10", "15"]


def test_with_nowhere_to_keep_kernels_a_run_compiles_them_itself(tmp_path):
    assert printed(begun(tmp_path, cache="script.py/cache")) == ["announced", "10", "15", "True"]


@pytest.mark.parametrize("killed", [False, True])
def test_they_end_with_the_run(tmp_path, killed):
    with begun(tmp_path, then="input()", second=STALLS, third=STALLS) as run:
        until(lambda: len([*tmp_path.glob("*.pid")]) == 2)
        pids = [file.stem for file in tmp_path.glob("*.pid")]
        assert all(map(is_running, pids))
        run.send_signal(signal.SIGKILL) if killed else printed(run)
    until(lambda: not any(map(is_running, pids)))


def test_they_take_only_the_memory_that_the_workers_leave():
    limits = 10**9, 1_500_000_000, 2 * 10**9, 10**11
    assert [affordable_compilers(2, limit) for limit in limits] == [0, 1, 2, 2]
