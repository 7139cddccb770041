"""The few machine operations that Python has no words for, written as portable LLVM IR.

A caller pads its buffers by the width that it reads or writes. Only under NUMBA_BOUNDSCHECK=1 is
that checked.
"""

from typing import Any

from llvmlite import ir

from sixnd.dedup.engine.kernels.jit import operation

I1, I8, I32, I64, I128 = map(ir.IntType, (1, 8, 32, 64, 128))
MINHASH_LANES = 32
SLOT_LANES = 4


def _cgutils() -> Any:
    from numba.core import cgutils  # only a run that compiles loads Numba

    return cgutils


def _check(builder: Any, array: Any, index: Any, size: Any) -> None:
    """Raise IndexError unless the array has so many bytes from this element on."""
    start, room = builder.mul(index, array.itemsize), builder.mul(array.nitems, array.itemsize)
    for edge in (start, builder.add(start, size)):
        _cgutils().do_boundscheck(array._context, builder, edge, builder.add(room, I64(1)))


def _at(builder: Any, array: Any, index: Any, kind: Any) -> Any:
    if array._context.enable_boundscheck:
        count, element = getattr(kind, "count", 1), getattr(kind, "element", kind)
        _check(builder, array, index, I64(count * element.width // 8))
    return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())


def _load(builder: Any, array: Any, index: Any, kind: Any) -> Any:
    return builder.load(_at(builder, array, index, kind), align=1, typ=kind)


def _store(builder: Any, value: Any, array: Any, index: Any) -> None:
    builder.store(value, _at(builder, array, index, value.type), align=1)


def _each(vector: Any, value: int) -> Any:
    return vector.type([value] * vector.type.count)


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, count)([0] * count))


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), I64)


def _as_mask(builder: Any, flags: Any) -> Any:
    """The same behind an empty instruction, or LLVM does the caller's sums on them bit by bit."""
    return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [_as_bits(builder, flags)], False)


def _within(builder: Any, chunk: Any, first: int, count: int) -> Any:
    shifted = builder.sub(chunk, _each(chunk, first))
    return builder.icmp_unsigned("<", shifted, _each(chunk, count))


def _not_ascii(builder: Any, chunk: Any) -> Any:
    return builder.icmp_signed("<", chunk, _each(chunk, 0))


def _letters(builder: Any, folded: Any) -> Any:
    """Which bytes are in [a-z0-9], or not ASCII."""
    plain = builder.or_(_within(builder, folded, 0x61, 26), _within(builder, folded, 0x30, 10))
    return builder.or_(plain, _not_ascii(builder, folded))


def _before_first(builder: Any, flags: Any) -> Any:
    bits = builder.or_(_as_bits(builder, flags), I64(1 << flags.type.count))
    return builder.cttz(bits, I1(1))


@operation("boolean")
def likely(builder: Any, condition: Any) -> Any:
    """Ask for a branch, which the processor runs past, and not a select, which it waits for."""
    expect = builder.module.declare_intrinsic(
        "llvm.expect.i1", fnty=ir.FunctionType(condition.type, [condition.type] * 2)
    )
    return builder.call(expect, [condition, I1(1)])


@operation("void")
def prefetch(builder: Any, array: Any, index: Any) -> None:
    """Start to bring an element into the cache."""
    address = _at(builder, array, index, I8)
    kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    fetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(fetch, [address, I32(0), I32(3), I32(1)])  # to read, to keep, as data


@operation("int64")
def trailing_zeros(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, I1(0))


@operation("int64")
def leading_zeros(builder: Any, bits: Any) -> Any:
    return builder.ctlz(bits, I1(0))


@operation("int64")
def count_ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@operation("uint64")
def mix(builder: Any, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, XORed."""
    product = builder.mul(builder.zext(left, I128), builder.zext(right, I128))
    high = builder.lshr(product, I128(64))
    return builder.xor(builder.trunc(product, I64), builder.trunc(high, I64))


@operation("uint64")
def eight_bytes(builder: Any, array: Any, index: Any) -> Any:
    """The bytes from `index` on, the first in the lowest place."""
    return _load(builder, array, index, I64)


@operation("void")
def put_eight_bytes(builder: Any, array: Any, index: Any, value: Any) -> None:
    _store(builder, value, array, index)


@operation("void")
def copy_16_bytes(builder: Any, source: Any, start: Any, target: Any, index: Any) -> None:
    _store(builder, _load(builder, source, start, ir.VectorType(I8, 16)), target, index)


@operation("void")
def copy_64_bytes(builder: Any, source: Any, start: Any, target: Any, index: Any) -> None:
    _store(builder, _load(builder, source, start, ir.VectorType(I8, 64)), target, index)


@operation("void")
def copy_from_address(builder: Any, address: Any, size: Any, target: Any) -> None:
    if target._context.enable_boundscheck:
        _check(builder, target, I64(0), size)
    _cgutils().raw_memcpy(builder, target.data, builder.inttoptr(address, I8.as_pointer()), size, 1)


@operation("uint64")
def nonzero_of_64(builder: Any, array: Any, index: Any) -> Any:
    """A bit for each of the next 64 bytes, set where the byte is not zero."""
    chunk = _load(builder, array, index, ir.VectorType(I8, 64))
    return _as_bits(builder, builder.icmp_unsigned("!=", chunk, _each(chunk, 0)))


@operation("int64")
def length_within_16(builder: Any, array: Any, index: Any) -> Any:
    """The number of bytes before the next zero, or 16 if that is further."""
    chunk = _load(builder, array, index, ir.VectorType(I8, 16))
    return _before_first(builder, builder.icmp_unsigned("==", chunk, _each(chunk, 0)))


@operation("uint64")
def at_least_of_64(builder: Any, array: Any, index: Any, least: Any) -> Any:
    """A bit for each of the next 64 bytes, set where the byte is `least` or more."""
    chunk = _load(builder, array, index, ir.VectorType(I8, 64))
    limit = _repeated(builder, builder.trunc(least, I8), 64)
    return _as_mask(builder, builder.icmp_unsigned(">=", chunk, limit))


@operation("uint64")
def between_of_64(builder: Any, array: Any, index: Any, least: Any, most: Any) -> Any:
    """The same where the byte is from `least` to `most`."""
    chunk = _load(builder, array, index, ir.VectorType(I8, 64))
    low, high = (_repeated(builder, builder.trunc(each, I8), 64) for each in (least, most))
    within = builder.icmp_unsigned("<=", builder.sub(chunk, low), builder.sub(high, low))
    return _as_mask(builder, within)


@operation("uint64")
def letters_of_64(builder: Any, array: Any, index: Any) -> Any:
    """A bit for each of the next 64 bytes, set where it is in [a-z0-9] or is not ASCII."""
    return _as_mask(builder, _letters(builder, _load(builder, array, index, ir.VectorType(I8, 64))))


@operation("uint64")
def letters_of_16(builder: Any, array: Any, index: Any) -> Any:
    return _as_mask(builder, _letters(builder, _load(builder, array, index, ir.VectorType(I8, 16))))


@operation("void")
def fold_ascii(builder: Any, text: Any, index: Any, symbols: Any) -> None:
    """Lower-case the ASCII among 64 bytes. All of it but [a-z0-9] becomes zero; with `symbols` only
    white space does, and a zero becomes a space."""
    chunk = _load(builder, text, index, ir.VectorType(I8, 64))
    zero, lower = _each(chunk, 0), builder.or_(chunk, _each(chunk, 0x20))
    in_word = builder.or_(_within(builder, lower, 0x61, 26), _within(builder, chunk, 0x30, 10))
    others = builder.select(_not_ascii(builder, chunk), chunk, zero)
    _store(builder, builder.select(in_word, lower, others), text, index)
    with builder.if_then(symbols):
        blank = builder.or_(_within(builder, chunk, 9, 5), _within(builder, chunk, 0x20, 1))
        lowered = builder.or_(in_word, _within(builder, chunk, 0, 1))
        folded = builder.select(blank, zero, builder.select(lowered, lower, chunk))
        _store(builder, folded, text, index)


@operation("uint64")
def free_or_equal(builder: Any, slots: Any, index: Any, value: Any) -> Any:
    """A bit for each of the next SLOT_LANES slots, set where it is zero or holds the value."""
    chunk = _load(builder, slots, index, ir.VectorType(I64, SLOT_LANES))
    free = builder.icmp_unsigned("==", chunk, _each(chunk, 0))
    equal = builder.icmp_unsigned("==", chunk, _repeated(builder, value, SLOT_LANES))
    return _as_bits(builder, builder.or_(free, equal))


@operation("void")
def lower_minima(
    builder: Any, minima: Any, slopes: Any, intercepts: Any, lane: Any, hashes: Any, count: Any
) -> None:
    """For MINHASH_LANES permutations from `lane` on: minimum = min(minimum, a * hash + b)."""
    lanes = ir.VectorType(I32, MINHASH_LANES)
    slope, intercept = (_load(builder, array, lane, lanes) for array in (slopes, intercepts))
    least = _cgutils().alloca_once_value(builder, _load(builder, minima, lane, lanes))
    with _cgutils().for_range(builder, count) as loop:
        repeated = _repeated(builder, _load(builder, hashes, loop.index, I32), MINHASH_LANES)
        permuted = builder.add(builder.mul(repeated, slope), intercept)
        so_far = builder.load(least)
        smaller = builder.icmp_unsigned("<", permuted, so_far)
        builder.store(builder.select(smaller, permuted, so_far), least)
    _store(builder, builder.load(least), minima, lane)
