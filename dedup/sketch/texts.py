"""Texts as kernels see them: addresses into Arrow buffers, so that choosing rows copies nothing."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from dedup.arrays import Array, byte_offsets, from_bytes


@dataclass(frozen=True)
class Texts:
    """Valid UTF-8 texts. The bytes under a null are arbitrary, so callers leave those rows out."""

    addresses: Array
    sizes: Array
    owners: Sequence[pa.Array]  # keeps the addresses valid

    @classmethod
    def of_arrays(cls, arrays: Sequence[pa.Array]) -> Self:
        addresses, sizes = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for array in filter(len, arrays):
            offsets, data = byte_offsets(array), array.buffers()[2]
            addresses.append(offsets[:-1] + (data.address if data else 0))
            sizes.append(np.diff(offsets))
        return cls(np.concatenate(addresses), np.concatenate(sizes), arrays)

    @classmethod
    def of_strings(cls, strings: Sequence[str]) -> Self:
        return cls.of_arrays([from_bytes([string.encode() for string in strings])])

    def take(self, rows: Array) -> "Texts":
        return Texts(self.addresses[rows], self.sizes[rows], self.owners)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, row: int) -> str:
        return ctypes.string_at(int(self.addresses[row]), int(self.sizes[row])).decode()
