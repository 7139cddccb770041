"""Turns a memory limit into the sizes of the blocks. No size changes the answer."""

import math
from dataclasses import dataclass, field

from sixnd.dedup.engine.fingerprint import NOT_IN_KEY
from sixnd.dedup.engine.machine import machine_bytes
from sixnd.dedup.errors import InputError
from sixnd.shared.errors import Message

# The interpreter, Arrow, Numba and a tokenizer, before any data.
FIXED_BYTES = 400_000_000
WORKER_BYTES = 300_000_000
_LEAST_WORKER_BYTES = 40_000_000
LEAST_BYTES = FIXED_BYTES + _LEAST_WORKER_BYTES

# The records of one file, from its listing to the report, as benchmarks/small_files.py finds them.
FILE_BYTES = 4000
FILES_WITHIN_FIXED = 10_000

# One GIL feeds about so many threads. A process takes this much before any data, and a second or
# two to start, which a smaller corpus does not repay.
MOST_THREADS = 12
PROCESS_BYTES = 300_000_000
PROCESS_CORPUS_BYTES = 2**32
_COMPILER_BYTES = 400_000_000

# Larger blocks are no faster, until there are so many that the partitions between stages get small.
_FAST_BLOCK_BYTES = 2**25
_LARGEST_BLOCK_BYTES = 2**29
_PARTITION_BYTES = 2**17

# Work is cut at least this finely, so that a stage does not end on one busy core.
TASKS_PER_WORKER = 4


@dataclass(frozen=True)
class Plan:
    """Every size of a task follows from one, so that most changes of workers or limit resume."""

    block_bytes: int
    # What the limit leaves for all the workers together.
    spare_bytes: int = field(default=0, compare=False, metadata=NOT_IN_KEY)
    # A larger shuffle is regrouped in waves of this size, and each wave's inputs are then deleted.
    wave_bytes: int = 2**30
    # Opening a block costs about as much as writing and reading the sets of this many shingles.
    visit_shingles: int = 2**15
    # After bad input, less finished work than this is not worth leaving behind.
    worth_keeping_bytes: int = field(default=2**28, metadata=NOT_IN_KEY)

    @property
    def batch_bytes(self) -> int:
        return min(2**21, self.block_bytes // 4)

    @property
    def view_bytes(self) -> int:
        """The size of a batch that is used and dropped, and never stored."""
        return min(2**23, self.block_bytes // 4)

    @property
    def block_rows(self) -> int:
        return max(self.block_bytes // 512, 1)

    @property
    def candidate_bytes(self) -> int:
        """The shingle sets that are verified together."""
        return 2 * self.block_bytes

    @property
    def arena_bytes(self) -> int:
        """The most that a task holds in memory of arrays that grow with the corpus."""
        return 4 * self.block_bytes

    @property
    def whole_arena_bytes(self) -> int:
        """The same for a task that runs alone. Its mapped pages take up to half as much again."""
        return max(self.spare_bytes // 2, self.arena_bytes)

    def partitions(self, total_bytes: int) -> int:
        """A power of two, so that a few more rows seldom change it."""
        return 1 << (max(math.ceil(total_bytes / self.block_bytes), 1) - 1).bit_length()


def _wanted_block_bytes(corpus_bytes: int) -> int:
    wanted = max(_FAST_BLOCK_BYTES, math.isqrt(corpus_bytes * _PARTITION_BYTES))
    return min(1 << wanted.bit_length() - 1, _LARGEST_BLOCK_BYTES)


def default_memory_limit(workers: int, corpus_bytes: int, ceiling: int | None = None) -> int:
    """What the fastest blocks need, within a ceiling or four fifths of the machine's memory."""
    share = WORKER_BYTES * _wanted_block_bytes(corpus_bytes) // _FAST_BLOCK_BYTES
    return min(FIXED_BYTES + workers * share, ceiling or machine_bytes() * 4 // 5)


def limit_beside_files(memory_limit: int | None, files: int) -> int | None:
    """What a limit leaves once the files have their records."""
    if memory_limit is None or files <= FILES_WITHIN_FIXED:
        return memory_limit
    if (left := memory_limit - files * FILE_BYTES) < LEAST_BYTES:
        raise InputError(
            Message(
                "{files:,} files need {mb:,} MB, since a run keeps a record of each. Raise "
                "{memory_limit} to that, or pack them into fewer and larger files.",
                files=files,
                mb=math.ceil((LEAST_BYTES + files * FILE_BYTES) / 10**6),
            )
        )
    return left


def affordable_workers(workers: int, memory_limit: int) -> int:
    return max(1, min(workers, (memory_limit - FIXED_BYTES) // _LEAST_WORKER_BYTES))


def affordable_compilers(workers: int, memory_limit: int | None) -> int:
    """How many processes may compile kernels, in the room that the workers leave."""
    room = (memory_limit or machine_bytes() * 4 // 5) - FIXED_BYTES - workers * WORKER_BYTES
    return min(workers, room // _COMPILER_BYTES)


def limit_beside_processes(workers: int, memory_limit: int | None, corpus_bytes: int) -> int | None:
    """What a limit leaves once each worker has a process, or None if threads serve better."""
    if workers <= MOST_THREADS or corpus_bytes < PROCESS_CORPUS_BYTES:
        return None
    room = (memory_limit or machine_bytes() * 4 // 5) - workers * PROCESS_BYTES
    if room < FIXED_BYTES + workers * WORKER_BYTES:
        return None
    return room if memory_limit else default_memory_limit(workers, corpus_bytes, room)


def plan_for(memory_limit: int, workers: int, corpus_bytes: int) -> Plan:
    """Size the blocks for a process that runs `workers` tasks at once."""
    share = max((memory_limit - FIXED_BYTES) // workers, _LEAST_WORKER_BYTES)
    block_bytes = min(1 << (share // 8).bit_length() - 1, _wanted_block_bytes(corpus_bytes))
    return Plan(block_bytes, share * workers)
