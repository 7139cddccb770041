"""Three Dask workers with no shared disk and an S3 server: with delay, without, and with kills.

    python benchmarks/cluster.py [--rounds 5] [--home .bench] [--corpus FOLDER] [--delay-ms 20]

Run it as root, where sixnd is installed with ".[dask,s3]" and has once fetched its tokenizer. Each
worker has a network namespace and a temporary folder of its own, and shares only the installation.
The driver, the scheduler and SeaweedFS are on the other side of the workers' links. Runs without
delay pass through the same filters, so that the ratio shows the delay and not their cost.
"""

import argparse
import json
import os
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.request import urlopen

from measure import HERE, Command, hardware, print_table
from namespaces import HUB, LINK_PROGRAMS, Host, after, from_debian, isolated, start, wait_for

if TYPE_CHECKING:
    from distributed import Client

WORKERS = 3
SCHEDULER, BUCKET = f"tcp://{HUB}:8786", "s3://bench"
S3_PORT, METRICS_PORT, NANNY_PORT = 8333, 9327, 9000
DASK = [sys.executable, "-m", "dask"]
PROGRAMS = from_debian(LINK_PROGRAMS) | {"weed": "micromamba install -c conda-forge seaweedfs"}
MODULES = dict.fromkeys(["sixnd", "distributed", "s3fs"], 'pip install ".[dask,s3]"')


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--home", type=Path, default=HERE.parent / ".bench")
    parser.add_argument("--corpus", type=Path, help="Parquet shards; the bench corpus by default")
    return parser


def corpus_of(args: argparse.Namespace) -> Path:
    if not (corpus := Path(args.corpus or args.home / "corpora/bench")).is_dir():
        sys.exit(f"There is no {corpus}: benchmarks/speed.py builds the bench corpus.")
    return corpus.resolve()


def run(*command: str | Path) -> float:
    """The seconds that Python takes with these arguments."""
    started = time.perf_counter()
    ended = subprocess.run([sys.executable, "-P", *command], capture_output=True, text=True)
    if ended.returncode:
        sys.exit(f"{command} failed:\n{ended.stderr[-4000:]}")
    return time.perf_counter() - started


def dedup(source: str | Path, out: str | Path, *options: str) -> float:
    return run("-m", "sixnd", "dedup", source, "--out", out, *options)


def check_rows(out: Path, local: Path) -> str:
    """End the benchmark unless every shard and the removal table equal the local run's."""
    import pyarrow.parquet as pq

    def shards(folder: Path) -> dict[str, Any]:
        return {path.name: pq.read_table(path) for path in (folder / "data").iterdir()}

    survivors, removed = shards(local), pq.read_table(local / "removed")
    if shards(out) != survivors:
        sys.exit("The survivors differ from the local run's.")
    if pq.read_table(out / "removed") != removed:
        sys.exit("The removal table differs from the local run's.")
    return f"{sum(map(len, survivors.values())):,} survivors and {len(removed):,} removals"


def start_store(folder: Path) -> Any:
    import s3fs

    os.environ.update(
        AWS_ENDPOINT_URL=f"http://{HUB}:{S3_PORT}",
        AWS_ACCESS_KEY_ID="bench",
        AWS_SECRET_ACCESS_KEY="bench",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
    (data := folder / "store").mkdir()
    # Its parts find one another by fixed names in /tmp, where they could meet another SeaweedFS.
    steps: list[Command] = [
        ["mkdir", "/run/store"],
        ["touch", "/run/weed"],
        ["mount", "--bind", data, "/run/store"],
        ["mount", "--bind", str(shutil.which("weed")), "/run/weed"],
        ["mount", "-t", "tmpfs", "private", "/tmp"],
        ["cd", "/run/store"],
        ["unset", "TMPDIR"],
    ]
    options = ["-dir=/run/store", f"-ip={HUB}", "-master.telemetry=false", "-master.peers=none"]
    options += ["-master.volumeSizeLimitMB=2000", "-volume.max=64", f"-metricsPort={METRICS_PORT}"]
    options += ["-s3", f"-s3.port={S3_PORT}", "-s3.port.iceberg=0"]
    start(
        folder / "store.log",
        ["unshare", "--mount", *after(steps, ["/run/weed", "server", *options])],
    )
    wait_for("SeaweedFS", lambda: socket.create_connection((HUB, S3_PORT)))
    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.mkdir(BUCKET)
    return store


def start_dask(folder: Path, hosts: Sequence[Host]) -> "Client":
    from distributed import Client

    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start(folder / "scheduler.log", [*DASK, "scheduler", "--host", HUB, *quiet])
    for host in hosts:
        own = ["--host", host.address, "--nanny-port", str(NANNY_PORT), "--nthreads", "1"]
        host.start([*DASK, "worker", SCHEDULER, *own, "--memory-limit", "2GB", *quiet])
    client = Client(SCHEDULER, timeout=90)
    wait_for("the workers", lambda: len(client.nthreads()) == len(hosts))
    return client


def requests_so_far() -> Counter[str]:
    """By kind, as the store counts them."""
    with urlopen(f"http://{HUB}:{METRICS_PORT}/metrics") as page:
        lines = re.findall(r'_s3_request_total{.*type="(\w+)"} (\S+)', page.read().decode())
    return sum((Counter({kind: int(float(count))}) for kind, count in lines), Counter())


def filter_seconds() -> float:
    """The processor time that the links have taken."""
    import psutil

    links = (each for each in psutil.process_iter(["name"]) if each.info["name"] in LINK_PROGRAMS)
    return float(sum(sum(each.cpu_times()[:2]) for each in links))


def round_trip_ms(host: Host) -> float:
    started = time.perf_counter()
    with suppress(ConnectionRefusedError):  # which takes one round trip, and bothers no program
        socket.create_connection((host.address, 1)).close()
    return 1000 * (time.perf_counter() - started)


def killing(client: "Client") -> None:
    """Have a worker killed in each stage, once it has begun a task. Its nanny starts another."""
    from distributed import SchedulerPlugin

    class Killer(SchedulerPlugin):
        def start(self, scheduler: Any) -> None:  # type: ignore[override]
            self.scheduler, self.stages = scheduler, set[str]()

        def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
            task = self.scheduler.tasks.get(key)
            if finish == "processing" and isinstance(key, tuple) and key[0] not in self.stages:
                self.scheduler.loop.call_later(0.035, self.kill, key[0], task.processing_on, task)

        def kill(self, stage: str, worker: Any, task: Any) -> None:
            if task.processing_on is worker and stage not in self.stages:
                self.stages.add(stage)
                os.kill(worker.pid, signal.SIGKILL)
                self.scheduler.log_event("kills", stage)

    client.register_plugin(Killer())


@dataclass(frozen=True)
class Figures:
    wall_seconds: float
    round_trip_ms: float
    filter_seconds: float
    requests: Counter[str]
    stages: list[dict[str, Any]]  # as the report has them, but only those with tasks


def on_cluster(store: Any, hosts: Sequence[Host], delay_ms: int, local: Path) -> Figures:
    for host in hosts:
        host.delay(delay_ms)
    trip_ms = statistics.median(round_trip_ms(host) for host in hosts for _ in range(3))
    requests, filtering = requests_so_far(), filter_seconds()
    seconds = dedup(f"{BUCKET}/in", f"{BUCKET}/out", "--scheduler", SCHEDULER)
    requests, filtering = requests_so_far() - requests, filter_seconds() - filtering
    store.get(f"{BUCKET}/out", str(out := local.with_name("fetched")), recursive=True)
    check_rows(out, local)
    stages = json.loads((out / "report.json").read_text())["run"]["stages"]
    store.rm(f"{BUCKET}/out", recursive=True)
    shutil.rmtree(out)
    print(f"{delay_ms} ms: {seconds:.2f} s, {dict(requests)}", file=sys.stderr)
    return Figures(seconds, trip_ms, filtering, requests, [s for s in stages if s["tasks"]])


def print_figures(local_seconds: float, runs: dict[str, list[Figures]]) -> None:
    median = statistics.median
    base_seconds = median(each.wall_seconds for each in next(iter(runs.values())))
    rows = [["local", f"{local_seconds:.1f}", f"{local_seconds / base_seconds:.2f}", "", "", ""]]
    for name, some in runs.items():
        seconds = median(each.wall_seconds for each in some)
        cells = [f"{seconds:.1f}", f"{seconds / base_seconds:.2f}"]
        cells.append(f"{median(each.requests.total() for each in some):,.0f}")
        cells.append(f"{median(each.round_trip_ms for each in some):.1f}")
        rows.append([name, *cells, f"{median(each.filter_seconds for each in some):.1f}"])
    columns = ["", "wall s", "times no delay", "requests", "round trip ms", "filters' CPU s"]
    print_table(hardware(), columns, rows)
    rows = [
        [stage["name"], stage["tasks"]]
        + [f"{median(each.stages[n]['seconds'] for each in some):.2f}" for some in runs.values()]
        for n, stage in enumerate(next(iter(runs.values()))[0].stages)
    ]
    print_table("Seconds in each stage", ["", "tasks", *runs], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--delay-ms", type=int, default=20, help="in each direction")
    args = parser.parse_args()
    corpus = corpus_of(args)
    folder = isolated(args.home, PROGRAMS, MODULES)
    store = start_store(folder)
    hosts = [Host(number + 1, folder, [corpus]) for number in range(WORKERS)]
    client = start_dask(folder, hosts)
    store.put(str(corpus), f"{BUCKET}/in", recursive=True)

    dedup(corpus, local := folder / "local")  # also compiles the kernels
    delays = {"no delay": 0, f"{args.delay_ms} ms each way": args.delay_ms}
    runs: dict[str, list[Figures]] = {name: [] for name in delays}
    local_seconds = []
    for _ in range(args.rounds):
        shutil.rmtree(local)
        local_seconds.append(dedup(corpus, local))
        for name, delay_ms in reversed(delays.items()):  # cold workers must not flatter the ratio
            runs[name].append(on_cluster(store, hosts, delay_ms, local))
    killing(client)
    runs["and kills, once"] = [killed := on_cluster(store, hosts, args.delay_ms, local)]
    print_figures(statistics.median(local_seconds), runs)
    if (kills := len(client.get_events("kills"))) != len(killed.stages):
        sys.exit(f"A worker was killed in only {kills} of {len(killed.stages)} stages.")
    print(f"A worker was killed in each of the {kills} stages that have tasks.")
    print(f"Every run gave the local run's {check_rows(local, local)}.")
    client.close()


if __name__ == "__main__":
    main()
