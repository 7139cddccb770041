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
        if cache.is_empty():  # setting Numba up takes longer than a run takes to need a kernel
            self._start()
        _open.append(self)

    def __exit__(self, *_: object) -> None:
        _open.remove(self)
        with self._changing:
            self._modules = []
        if self._child:
            with suppress(OSError), self._child:  # which waits for it
                if self._child.poll() is None:
                    os.killpg(self._child.pid, signal.SIGKILL)

    def _start(self) -> None:
        if self._child or not (self._modules and cache.writable_folder()):
            return
        given = json.dumps([[*map(str, sys.path)], os.getpid(), self._count])
        with suppress(OSError):
            self._child = subprocess.Popen(
                # Kernels are named after their bytecode, which -OO changes.
                [sys.executable, *["-O"] * sys.flags.optimize, "-P", "-c", _PROGRAM, given],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent
            )

    def will_compile(self, module: str) -> bool:
        if announce := self._announce:
            self._announce = None
            announce()
        with self._changing:
            if module not in self._modules:
                return False
            self._start()
            if self._child and (orders := self._child.stdin) and not orders.closed:
                del self._modules[: self._modules.index(module)]
                with suppress(OSError), orders:
                    orders.write(" ".join(self._modules).encode() + b"\n")
        return self._child is not None and self._child.poll() is None


def awaited(module: str, name: str) -> cache.Code | None:
    """The code of a kernel that was not in the cache, if another process makes it."""
    for compilers in _open.copy():
        while compilers.will_compile(module):
            if code := cache.read(name):
                return code
            time.sleep(_POLL_SECONDS)
    return cache.read(name)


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
            if not cache.read(name):
                kernel.compile(name)


def serve(parent: int, count: int) -> None:
    """Set Numba up once, and fork. Each process takes the next module's number from one pipe."""
    _end_with(parent)
    gc.disable()
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would load its linear algebra
    from sixnd.dedup.engine.kernels import compiler

    compiler.take_over_process()
    modules = input().split()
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
