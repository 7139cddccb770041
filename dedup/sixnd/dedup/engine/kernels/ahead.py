"""Compiles on several cores. Numba holds the GIL, so that takes processes, which fill the cache.

They are only a shortcut: whatever they fail to leave there, the run compiles itself.
"""

import gc
import json
import os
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
sys.path[:], parent, modules = json.loads(sys.argv[1])
from {__name__} import serve
serve(parent, modules)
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
        self._children: list[subprocess.Popen[bytes]] = []
        self._changing = threading.Lock()

    def __enter__(self) -> None:
        _open.append(self)

    def __exit__(self, *_: object) -> None:
        _open.remove(self)
        with self._changing:
            self._modules = []
        for child in self._children:
            child.kill()
            child.wait()

    def will_compile(self, function: Callable[..., Any]) -> bool:
        if announce := self._announce:
            self._announce = None
            announce()
        with self._changing, suppress(OSError):
            wanted = function.__module__ in self._modules
            if wanted and not self._children and cache.writable_folder(function):
                del self._modules[: self._modules.index(function.__module__)]
                self._start()
        return wanted and any(child.poll() is None for child in self._children)

    def _start(self) -> None:
        """Each takes the number of the next module from one pipe, until that is empty."""
        given = json.dumps([[*map(str, sys.path)], os.getpid(), self._modules])
        queue, end = os.pipe()
        with open(end, "wb") as numbers:
            numbers.write(bytes(range(len(self._modules))))
        with open(queue, "rb"):
            for _ in range(min(self._count, len(self._modules))):
                child = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM, given],
                    stdin=queue,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                    start_new_session=True,  # Ctrl-C is for the parent
                )
                self._children.append(child)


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


def serve(parent: int, modules: Sequence[str]) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(10 * _POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.disable()
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would load its linear algebra
    while number := os.read(0, 1):
        module = import_module(modules[number[0]])
        for kernel in vars(module).values():
            if getattr(kernel, "__module__", "") == module.__name__ and hasattr(kernel, "compile"):
                name = cache.name_of(kernel)
                if not cache.read(kernel.function, name):
                    kernel.compile(name)
    os._exit(0)
