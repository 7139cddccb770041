"""What goes into a kernel, and what comes out."""

from typing import NamedTuple

import numpy as np
import pytest

from sixnd.dedup.engine.kernels.jit import bundle, kernel


class Scaled(NamedTuple):
    factor: float
    values: np.ndarray


@kernel(f"{bundle(Scaled, 'float64 int32[][][]')} uint64 boolean int64[]!")
def mixed(scaled, number, flag, shape):
    for axis in range(3):
        shape[axis] = scaled.values.shape[axis]
    return scaled.factor * scaled.values[1, 2, 1], not flag, number, scaled.values[-1, 0, 0]


VALUES = -np.arange(24, dtype=np.int32).reshape(2, 3, 4)


def test_values_keep_their_kinds():
    shape = np.zeros(3, np.int64)
    results = mixed(Scaled(0.5, VALUES), np.uint64(2**64 - 1), False, shape)
    assert repr(results) == repr((-10.5, True, 2**64 - 1, -12))
    assert shape.tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("values", "shape"),
    [
        (VALUES.astype(np.int64), np.zeros(3, np.int64)),
        (VALUES.astype(">i4"), np.zeros(3, np.int64)),
        (VALUES[0], np.zeros(3, np.int64)),
        (VALUES, np.zeros(6, np.int64)[::2]),
        (VALUES, np.frombuffer(bytes(24), np.int64)),
        (VALUES, [0, 0, 0]),
    ],
)
def test_an_array_of_another_kind_is_refused(values, shape):
    with pytest.raises(TypeError, match="of mixed is not as declared"):
        mixed(Scaled(0.5, values), 0, False, shape)
