"""The cores and memory that this process may use.

psutil does not read cgroups, and Dask reads memory limits only at the root of the tree, so misses
that of a Slurm job or a systemd service.
"""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

CGROUP_LIST = Path("/proc/self/cgroup")
CGROUP_TREE = Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """This process's cgroup and each above it, since the tightest limit among them holds.

    A container may see its own group as the root, and then the deeper folders do not exist.
    """
    lines = []
    with suppress(OSError):
        lines = CGROUP_LIST.read_text().splitlines()
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # v2 names none
            group = PurePosixPath(path.lstrip("/"))
            mount = CGROUP_TREE / controller if controllers else CGROUP_TREE
            yield from (mount / each for each in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """Empty where there is no such file, or it says "max" or -1 for no limit."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for file in files for word in file.read_text().split()]
        return numbers if min(numbers) > 0 else []
    return []


def usable_cores() -> int:
    """The cores that the affinity mask and the container's quota allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = (
        _numbers(group / "cpu.max")
        or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        for group in _groups("cpu")
    )
    return min([cores or 1, *(math.ceil(time / period) for time, period in filter(None, quotas))])


def has_interpreter() -> bool:
    """Whether there is a Python to start, as there is not in a frozen or embedding program."""
    return os.path.basename(sys.executable or "").startswith("python")


def machine_bytes() -> int:
    """The memory of the machine, or of the container if that has less."""
    names = "memory.max", "memory.high", "memory.limit_in_bytes"
    limits = [n for group in _groups("memory") for name in names for n in _numbers(group / name)]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits])
