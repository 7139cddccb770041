"""Keeps each kernel's machine code in a file, named after all that is compiled into it.

Numba's own cache looks only at the kernel's file, so it would go on running a helper, an intrinsic
or a constant that an upgrade has changed elsewhere. It also cannot be read without Numba.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import llvmlite
import numpy as np
import xxhash
from llvmlite import binding

from sixnd.dedup.engine.storage.folder import Folder

_SETTINGS = "BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT"


class Code(NamedTuple):
    result: str  # as `struct` writes it
    object_file: bytes


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _used_by(function: FunctionType, packages: set[str]) -> Iterator[Any]:
    """A function's instructions, and every value that they name."""
    yield from function.__defaults__ or ()
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    for code in _codes(function.__code__):
        yield code.co_code, code.co_names
        yield from (constant for constant in code.co_consts if not isinstance(constant, CodeType))
        for value in map(function.__globals__.get, code.co_names):
            yield value
            if isinstance(value, ModuleType) and _package(value.__name__) in packages:
                yield from map(vars(value).get, code.co_names)


def _package(module: str) -> str:
    return module.partition(".")[0]


@cache
def _toolchain() -> bytes:
    """All but the kernel that its code depends on. Each Numba has an llvmlite of its own."""
    machine = [binding.get_process_triple(), binding.get_host_cpu_name()]
    with suppress(RuntimeError):  # LLVM cannot tell on every system
        machine.append(binding.get_host_cpu_features().flatten())
    settings = [os.environ.get(f"NUMBA_{name}") for name in _SETTINGS]
    versions = llvmlite.__version__, sys.implementation.cache_tag, object.__basicsize__
    compiler = Path(__file__).with_name("compiler.py").read_bytes()
    return repr((machine, settings, versions)).encode() + compiler


def name_of(kernel: Any) -> str:
    """Hash a kernel with the helpers, intrinsics and constants that it reaches, and no others."""
    packages = {_package(__name__), _package(kernel.__module__)}
    state, pending, seen = xxhash.xxh3_64(_toolchain()), [kernel], set()
    while pending:
        value = pending.pop()
        if hasattr(value, "recipe"):
            fields = [each.fields._fields for each in value.recipe if hasattr(each, "fields")]
            state.update(repr((value.recipe, fields)).encode())
        value = getattr(value, "__wrapped__", value)
        if isinstance(value, FunctionType) and _package(value.__module__) in packages:
            if value not in seen:
                seen.add(value)
                pending += _used_by(value, packages)
        elif isinstance(value, np.ndarray):
            state.update(repr((value.dtype, value.shape)).encode() + value.tobytes())
        else:
            name = getattr(value, "__name__", None) or repr(value)
            state.update(repr((name, getattr(value, "_fields", None))).encode())
    return f"{kernel.__name__}-{state.hexdigest()}"


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "sixnd")]
    own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "sixnd")
    return [Path(__file__).with_name("__pycache__"), *[own] * own.is_absolute()]


def is_empty() -> bool:
    with suppress(OSError):
        return not any(any(folder.glob("*.kernel")) for folder in _folders())
    return True


def writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _checksum(name: str, content: bytes) -> bytes:
    return xxhash.xxh3_128_hexdigest(name.encode() + content).encode()


def _may_be_planted(owner: int, folder: Path) -> bool:
    """Whether a file is another user's, in a place such as /tmp where anyone could have put it."""
    places = folder.absolute(), *folder.absolute().parents
    return owner not in (0, os.geteuid()) and any(p.stat().st_mode & stat.S_IWOTH for p in places)


def read(name: str) -> Code | None:
    """None unless the file is there, whole, and safe to run."""
    for folder in _folders():
        with suppress(OSError), open(folder / f"{name}.kernel", "rb") as file:
            if _may_be_planted(os.fstat(file.fileno()).st_uid, folder):
                continue
            checksum, _, content = file.read().partition(b"\n")
            if checksum == _checksum(name, content):
                result, _, object_file = content.partition(b"\n")
                return Code(result.decode(), object_file)
    return None


def write(name: str, code: Code) -> None:
    """Keep the code, if there is anywhere to put it."""
    if folder := writable_folder():
        content = code.result.encode() + b"\n" + code.object_file
        sealed = _checksum(name, content) + b"\n" + content
        with suppress(OSError):
            Folder(str(folder)).write(f"{name}.kernel", sealed, beside=True)


@cache
def _linker() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine()
    linker = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    linker.finalize_object()
    return linker


def link(name: str, code: Code) -> int:
    """Put the code in memory, for as long as the process lives, and return its address."""
    if not _linker().get_function_address(name):
        _linker().add_object_file(binding.ObjectFileRef.from_data(code.object_file))
        _linker().finalize_object()
    return int(_linker().get_function_address(name))
