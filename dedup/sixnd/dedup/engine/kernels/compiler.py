"""From a kernel's Python to machine code that needs nothing of Numba to run.

Left to itself, Numba would optimise each helper three times and make machine code of it, and again
within each of its callers. Here it only writes LLVM IR, and a kernel is optimised once, whole.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils, codegen, compiler, config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.types.containers import BaseTuple, StarArgTuple
from numba.core.types.functions import BaseFunction
from numba.core.types.misc import unliteral
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from sixnd.dedup.engine.kernels.cache import Code
from sixnd.dedup.engine.kernels.kinds import Bundle, Kind

_TYPING, _TARGET = cpu_target.typing_context, cpu_target.target_context
_C_LIBRARY = ctypes.CDLL(None)
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
# What follows the object's header in NumPy's PyArrayObject: data, dimensions, shape.
_NDARRAY = ir.LiteralStructType([_BYTE.as_pointer(), ir.IntType(32), _WORD.as_pointer()])
# They serve closures, array expressions and reference counts, none of which a kernel has.
_IDLE_PASSES = {
    *("InlineClosureLikes", "MakeFunctionToJitFunction", "InlineInlinables", "InlineOverloads"),
    *("FindLiterallyCalls", "LiteralUnroll", "NopythonRewrites", "IRLegalization"),
}


class _Unoptimised(codegen.CPUCodeLibrary):  # type: ignore[misc]
    """Only keeps a function's IR, and a list of what that calls."""

    def __init__(self, name: str) -> None:
        super().__init__(_TARGET.codegen(), name)
        self.called: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.module = module

    def add_linking_library(self, library: Any) -> None:
        if library.name != "nrt":  # kernels allocate nothing, so need no reference counts
            self.called.append(library)

    def finalize(self) -> None:
        pass

    def get_llvm_str(self) -> str:
        return str(self.module)


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [each for each in manager.passes if each[0].__name__ not in _IDLE_PASSES]
        manager.finalize()
        return [manager]


@cache
def _lowered(function: Callable[..., Any], arguments: tuple[Any, ...], inlining: str) -> Any:
    flags = compiler.Flags()
    flags.nrt, flags.error_model = False, "numpy"
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    library = _Unoptimised(function.__name__)
    result = compiler.compile_extra(
        _TYPING, _TARGET, function, arguments, None, flags, {}, library, _Pipeline
    )
    library.module.get_global(result.fndesc.mangled_name).attributes.add(inlining)
    return result


def _intrinsic(result: Callable[[Any], Any], generate: Callable[..., Any]) -> Any:
    def unpacked(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        values = cgutils.unpack_tuple(builder, packed[0])
        return generate(context, builder, tuple(signature.args[0]), values)

    def typed(_context: Any, *arguments: Any) -> Any:
        return result(arguments)(StarArgTuple.from_types(arguments)), unpacked

    defined = intrinsic(typed)
    _TYPING.refresh()
    return _TYPING.resolve_value_type(defined)


def called(function: Callable[..., Any], inlining: str) -> Any:
    """The Numba type of a helper or a subroutine."""

    def generate(context: Any, builder: Any, arguments: Any, values: Any) -> Any:
        callee = _lowered(function, arguments, inlining)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, callee.signature, values)

    return _intrinsic(lambda given: _lowered(function, given, inlining).fndesc.restype, generate)


def emitted(emit: Callable[..., Any], result: str) -> Any:
    """The Numba type of an operation."""

    def generate(context: Any, builder: Any, arguments: Any, values: Any) -> Any:
        given = (
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(arguments, values, strict=True)
        )
        value = emit(builder, *given)
        return context.get_dummy_value() if result == "void" else value

    return _intrinsic(lambda _: getattr(types, result), generate)


def _numba_type(kind: Kind | Bundle) -> Any:
    if isinstance(kind, Bundle):
        return BaseTuple.from_types([*map(_numba_type, kind.kinds)], kind.fields)
    scalar = numba.from_dtype(kind.dtype)
    array = types.Array(scalar, kind.dimensions, "C", readonly=not kind.written)
    return array if kind.dimensions else scalar


def _received(builder: Any, kind: Any, passed: Iterator[Any]) -> Any:
    """Numba's value for the next of what Python has passed."""
    if isinstance(kind, BaseTuple):
        return _TARGET.make_tuple(builder, kind, [_received(builder, k, passed) for k in kind])
    if not isinstance(kind, types.Array):
        return _TARGET.data_model_manager[kind].from_data(builder, next(passed))
    body = builder.gep(next(passed), [_WORD(object.__basicsize__)])
    fields = builder.load(builder.bitcast(body, _NDARRAY.as_pointer()))
    data, _, sizes = cgutils.unpack_tuple(builder, fields, 3)
    shape = [builder.load(builder.gep(sizes, [_WORD(axis)])) for axis in range(kind.ndim)]
    strides = [_WORD(_TARGET.get_abi_sizeof(_TARGET.get_data_type(kind.dtype)))]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    array = _TARGET.make_array(kind)(_TARGET, builder)
    data = builder.bitcast(data, array.data.type)
    populate_array(array, data, shape, strides, strides[-1], None)
    return array._getvalue()


def _entry(name: str, kernel: Any, declared: Sequence[Kind | Bundle]) -> tuple[Any, str]:
    """`name(slots, *values)`, which says whether the kernel failed; and the format of the slots
    that it fills with the kernel's results."""
    passed = [
        _BYTE.as_pointer() if kind.dimensions else _TARGET.get_data_type(_numba_type(kind))
        for each in declared
        for kind in each.kinds
    ]
    module = _TARGET.create_module(name)
    entry = ir.Function(module, ir.FunctionType(_BYTE, [_WORD.as_pointer(), *passed]), name)
    builder, signature = ir.IRBuilder(entry.append_basic_block()), kernel.signature
    slots = next(given := iter(entry.args))
    values = [_received(builder, kind, given) for kind in signature.args]
    status, value = _TARGET.call_internal_no_propagate(builder, kernel.fndesc, signature, values)

    kind, formats = signature.return_type, ""
    results = [] if kind is types.none else [(kind, value)]
    if isinstance(kind, BaseTuple):
        results = [*zip(kind, cgutils.unpack_tuple(builder, value), strict=True)]
    for place, (kind, value) in enumerate(results):
        slot = builder.gep(slots, [_WORD(place)])
        _TARGET.pack_value(
            builder, kind, value, builder.bitcast(slot, _TARGET.get_data_type(kind).as_pointer())
        )
        formats += f"{as_dtype(unliteral(kind)).char}0q"
    builder.ret(builder.zext(status.is_error, _BYTE))
    return module, formats


def take_over_process() -> None:
    """Set Numba up in a process that is only ours. There it can be made to remember the type of
    each call, which it would work out again for every `+`, in a sixth of all its time."""
    resolve = BaseFunction.get_call_type
    known = cache(lambda function, context, given: resolve(function, context, given, {}))

    def remembered(function: Any, context: Any, given: Any, named: Any) -> Any:
        if named:
            return resolve(function, context, given, named)
        return known(function, context, tuple(given))

    BaseFunction.get_call_type = remembered  # type: ignore[assignment,method-assign]
    _TYPING.refresh()
    _TARGET.refresh()


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging the user's own functions. Kernels cannot run as Python."""
    config.reload_config()  # or compiling would, and put the setting back
    disabled, vars(config)["DISABLE_JIT"] = vars(config)["DISABLE_JIT"], False
    try:
        yield
    finally:
        vars(config)["DISABLE_JIT"] = disabled


def machine_code(
    function: Callable[..., Any], declared: Sequence[Kind | Bundle], name: str
) -> Code:
    """An object file that defines `name`, for this machine's processor."""
    with global_compiler_lock, _jit_enabled():
        kernel = _lowered(function, tuple(map(_numba_type, declared)), "noinline")
        entry, result = _entry(name, kernel, declared)
        whole, libraries = binding.parse_assembly(str(entry)), [kernel.library]
        for library in libraries:
            whole.link_in(binding.parse_assembly(library.get_llvm_str()))
            libraries += dict.fromkeys(
                each for each in getattr(library, "called", ()) if each not in libraries
            )
        for each in (*whole.functions, *whole.global_variables):
            if not each.is_declaration and each.name != name and not each.name.startswith("llvm."):
                each.linkage = "internal"
        whole.verify()

        machine = _TARGET.codegen()._tm
        passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3))
        passes.getModulePassManager().run(whole, passes)
        # LLVM would end the process over a function that it cannot find, such as one of Numba's.
        outside = (each.name for each in whole.functions if each.is_declaration)
        if lacking := [n for n in outside if not (n.startswith("llvm.") or hasattr(_C_LIBRARY, n))]:
            raise TypeError(f"{function.__name__} calls {lacking}, which a kernel may not")
        return Code(result, machine.emit_object(whole))
