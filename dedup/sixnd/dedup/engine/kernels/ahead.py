"""Compiles on several cores. Numba holds the GIL, so that takes processes, which fill the cache.

They are only a shortcut: whatever they fail to leave there, the run compiles itself.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from sixnd.dedup.engine.kernels import cache
from sixnd.dedup.engine.machine import has_interpreter

_POLL_SECONDS = 0.01
_PROGRAM = f"""
import json, sys
sys.path[:], *given = json.loads(sys.argv[1])
from {__name__} import serve
serve(*given)
"""
_open: list["Compilers"] = []


class Compilers:
    """Within the block, the first kernel that is not in the cache is announced. If it is in one of
    `modules`, up to `count` processes then compile that module's kernels and the later ones'."""

    def __init__(
        self, announce: Callable[[], None], modules: Sequence[str] = (), count: int = 0
    ) -> None:
        self._announce: Callable[[], None] | None = announce
        self._modules = list(modules) if count > 1 and has_interpreter() else []
        self._count = count
        self._child: subprocess.Popen[bytes] | None = None
        self._changing = threading.Lock()

    def __enter__(self) -> None:
        _open.append(self)

    def __exit__(self, *_: object) -> None:
        _open.remove(self)
        with self._changing:
            self._modules = []
        if self._child and self._child.poll() is None:
            with suppress(OSError):  # it has just ended
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def will_compile(self, function: Callable[..., Any]) -> bool:
        if announce := self._announce:
            self._announce = None
            announce()
        with self._changing, suppress(OSError):
            if function.__module__ not in self._modules:
                return False
            if not self._child and cache.writable_folder(function):
                del self._modules[: self._modules.index(function.__module__)]
                given = [[*map(str, sys.path)], os.getpid(), self._modules, self._count]
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM, json.dumps(given)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                    start_new_session=True,  # Ctrl-C is for the parent
                )
        return self._child is not None and self._child.poll() is None


def awaited(
    function: Callable[..., Any], cached: Callable[[], cache.Code | None]
) -> cache.Code | None:
    """The code of a kernel that was not in the cache, if another process makes it."""
    for compilers in _open.copy():
        while compilers.will_compile(function):
            if code := cached():
                return code
            time.sleep(_POLL_SECONDS)
    return cached()


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(10 * _POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _fill_cache(module: str) -> None:
    for kernel in list(vars(import_module(module)).values()):
        if getattr(kernel, "__module__", "") == module and hasattr(kernel, "compile"):
            name = cache.name_of(kernel)
            if not cache.read(kernel.function, name):
                kernel.compile(name)


def serve(parent: int, modules: Sequence[str], count: int) -> None:
    """Set Numba up once, and fork. Each process takes the next module's number from one pipe."""
    _end_with(parent)
    gc.disable()
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would load its linear algebra
    from sixnd.dedup.engine.kernels import compiler

    compiler.take_over_process()
    import_module(modules[0])
    queue, end = os.pipe()
    os.write(end, bytes(range(len(modules))))
    os.close(end)
    first = os.getpid()
    for _ in range(min(count, len(modules)) - 1):
        if not os.fork():
            _end_with(first)
            break
    while number := os.read(queue, 1):
        _fill_cache(modules[number[0]])
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)
