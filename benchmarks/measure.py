"""Times whole commands in turn, so that every ratio is taken side by side. Linux only."""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
Command = Sequence[str | Path]

_SAMPLE_SECONDS = 0.1
# Lets the system finish with the last run's files, so that no run pays for another.
_REST_SECONDS = 3


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: float
    scratch_bytes: float = 0
    stages: Mapping[str, float] = field(default_factory=dict)

    def then(self, other: "Cost") -> "Cost":
        """Of this command followed by another."""
        seconds = self.wall_seconds + other.wall_seconds, self.cpu_seconds + other.cpu_seconds
        return Cost(*seconds, max(self.peak_bytes, other.peak_bytes))

    @property
    def cells(self) -> list[str]:
        return [
            f"{self.wall_seconds:.1f}",
            f"{self.cpu_seconds:.1f}",
            f"{self.peak_bytes / 1e6:.0f}",
        ]


def _resident_bytes(pid: int) -> int:
    """Of a process and all below it."""
    total = 0
    with suppress(OSError):
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_resident_bytes(int(child)) for child in children.read_text().split())
    return total


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _stages(out: Path) -> dict[str, float]:
    seconds: dict[str, float] = {}
    with suppress(FileNotFoundError):
        for stage in json.loads((out / "report.json").read_text())["run"]["stages"]:
            name = stage["name"].partition(":")[0]
            seconds[name] = seconds.get(name, 0) + stage["seconds"]
    return seconds


def measure(command: Command, out: Path, environment: Mapping[str, str] | None = None) -> Cost:
    """Run a command that writes `out`. Scratch is the most that the disk held beyond the output."""
    shutil.rmtree(out, ignore_errors=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    os.sync()
    time.sleep(_REST_SECONDS)
    ended, before = threading.Event(), shutil.disk_usage(out.parent).used
    samples = [(0, before)]

    def sample() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            samples.append((_resident_bytes(process.pid), shutil.disk_usage(out.parent).used))

    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        env = {**os.environ, **(environment or {})}
        process = subprocess.Popen(command, stdout=log, stderr=log, env=env)
        threading.Thread(target=sample).start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - started
        ended.set()
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode(errors='replace')[-2000:]}")
    resident, used = map(max, zip(*samples, strict=True))
    peak_bytes = max(resident, usage.ru_maxrss * 1024)
    scratch_bytes = max(used - before - folder_bytes(out), 0)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(wall_seconds, cpu_seconds, peak_bytes, scratch_bytes, _stages(out))


def medians(runs: Mapping[str, tuple[Command, Path]], rounds: int) -> dict[str, Cost]:
    """Run every command once in each round, and take the median of each figure."""
    costs: dict[str, list[Cost]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, (command, out) in runs.items():
            costs[name].append(measure(command, out))
            print(f"{name}: {costs[name][-1].wall_seconds:.2f} s", file=sys.stderr)
    figures = ("wall_seconds", "cpu_seconds", "peak_bytes", "scratch_bytes")
    return {
        name: Cost(
            **{figure: statistics.median(getattr(c, figure) for c in some) for figure in figures},
            stages={s: statistics.median(c.stages[s] for c in some) for s in some[0].stages},
        )
        for name, some in costs.items()
    }


def environment(home: Path, name: str, packages: Sequence[str]) -> Path:
    """Make a virtual environment with these packages, and return its folder of commands."""
    folder = home / "environments" / name
    if folder.is_symlink():  # to one that is not ours to change
        return folder / "bin"
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [str(folder / "bin/pip"), "install", "--quiet", *packages]
    subprocess.run(install, check=True, stdout=sys.stderr)
    return folder / "bin"


def project_environment(home: Path) -> Path:
    """The checkout as a user would install it."""
    return environment(home, "sixnd", [str(HERE.parent)])


def tools_environment(home: Path) -> Path:
    return environment(
        home, "tools", ["numpy", "py-spy", "pyarrow", "regex", "scipy", "selectolax", "xxhash"]
    )


def corpus(home: Path, name: str, maker: Command) -> Path:
    """The folder of a corpus. `maker` writes it, given the folder as its last argument."""
    folder = home / "corpora" / name
    if not folder.exists():
        draft = folder.with_suffix(".partial")
        subprocess.run([*maker, draft], check=True, stdout=sys.stderr)
        draft.rename(folder)
    return folder


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [columns, ["---", *["--:"] * (len(columns) - 1)], *rows]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    print(f"### {title}\n\n{table}\n", flush=True)


def hardware() -> str:
    models = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line
    ]
    processor = models[0].partition(": ")[2] if models else platform.machine()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{processor}, {cores} cores, {memory:.0f} GiB, Python {platform.python_version()}"
