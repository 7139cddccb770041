"""sixnd beside the copy floor and its peers. Prints the tables of docs/performance.md.

    python benchmarks/speed.py [--rounds 5] [--home .bench] [--baseline CHECKOUT] [PART ...]

Builds the corpora from Debian 12 packages (run `apt-get update` first), and installs each tool in
an environment of its own, all under --home. A corpus or an environment that is a symbolic link
there is used as it is. With --installed, sixnd and the tools are those beside this interpreter.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from measure import (
    HERE,
    Command,
    Cost,
    corpus,
    environment,
    folder_bytes,
    hardware,
    measure,
    medians,
    print_table,
    project_environment,
    tools_environment,
)

PEERS = {
    "rensa": ("rensa_batch.py", ["rensa", "tokenizers>=1"]),
    "Daft": ("daft_minhash.py", ["daft"]),
    "datasketch": ("datasketch_lsh.py", ["datasketch"]),
    # datatrove hashes str, which xxhash 4 refuses.
    "datatrove": (
        "datatrove_minhash.py",
        ["datatrove", "regex", "orjson", "spacy", "tokenizers", "xxhash<4"],
    ),
}
WORDS = "--ngram", "5", "--tokenizer", "words"
COST_COLUMNS = ["wall s", "CPU s", "peak MB"]
TWO_ROWS = (
    "import os, sys, pyarrow as pa, pyarrow.parquet as pq; os.makedirs(sys.argv[1]);"
    "texts = ['A kettle of steel, which holds two litres.', 'An oak table that seats six people.'];"
    "pq.write_table(pa.table({'text': texts}), sys.argv[1] + '/two-rows.parquet')"
)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass(frozen=True)
class Bench:
    home: Path
    rounds: int
    project: Path
    python: Path  # of the environment with the tools
    baseline: Path | None  # another release's folder of commands

    @property
    def program(self) -> Command:
        return [self.project / "python", "-P", "-m", "sixnd"]

    @property
    def programs(self) -> dict[str, Command]:
        """The baseline, if any, and this checkout. Each must find its own code."""
        programs: dict[str, Command] = {}
        if self.baseline:
            programs["baseline"] = ["env", "-u", "PYTHONPATH", self.baseline / "sixnd"]
        return programs | {"this checkout": self.program}

    def corpus(self, name: str) -> Path:
        maker: Command = [self.python, HERE / "build_corpus.py", "bench"]
        if name == "tenfold":
            maker = [self.python, HERE / "scale_corpus.py", self.corpus("bench")]
        elif name != "bench":
            maker = [self.python, HERE / "script_corpus.py", name]
        return corpus(self.home, name, maker)

    def sixnd(self, name: str, label: str, *options: str, of: Command = ()) -> tuple[Command, Path]:
        """A run of this checkout, or `of` another program."""
        out = self.home / "out" / label
        command: Command = [*(of or self.program), "dedup", self.corpus(name), "--out", out]
        return [*command, "--workers", "2", *options], out

    def script(self, python: Path, script: Path, source: Path, label: str) -> tuple[Command, Path]:
        out = self.home / "out" / label
        return [python, script, source, out], out

    def peer(self, peer: str) -> Path:
        packages = [*PEERS[peer][1], "pyarrow", "numpy", "xxhash"]
        return environment(self.home, peer, packages) / "python"

    def grade(
        self, out: Path, rule: str, ngram: int = 5, threshold: float = 0.8
    ) -> dict[str, float]:
        cleaned = out / "data" if (out / "data").exists() else out
        terms = ["--ngram", str(ngram), "--threshold", str(threshold), "--rule", rule]
        printed = output_of(self.python, HERE / "judge.py", self.corpus("bench"), cleaned, *terms)
        return dict(json.loads(printed))


def compare_peers(bench: Bench, name: str, peers: Iterable[str]) -> dict[str, Cost]:
    source, labels = bench.corpus(name), {}
    runs = {"copy floor": bench.script(bench.python, HERE / "copy_floor.py", source, "floor")}
    runs["sixnd, words"] = bench.sixnd(name, "words", *WORDS)
    for peer in peers:
        script, packages = PEERS[peer]
        python = bench.peer(peer)
        version = f"import importlib.metadata as m; print(m.version({packages[0]!r}))"
        labels[peer] = f"{peer} {output_of(python, '-c', version).strip()}"
        runs[peer] = bench.script(python, HERE / "peers" / script, source, peer)
    graded = [*runs][1:] if name == "bench" else []
    runs["sixnd, defaults"] = bench.sixnd(name, "defaults")
    counting: Command = [bench.peer("rensa"), HERE / "peers/tokenizers_count.py", runs["rensa"][1]]
    runs["tokenizers"] = counting, bench.home / "out/nothing"
    if bench.baseline and name == "scripts":
        runs["baseline, defaults"] = bench.sixnd(name, "baseline", of=bench.programs["baseline"])
        measure(*runs["baseline, defaults"])  # compiles its kernels
    costs = medians(runs, bench.rounds)
    costs["rensa, then `tokenizers`"] = costs["rensa"].then(costs.pop("tokenizers"))

    rows, keys = [], ("removed", "unjustified", "recall") if graded else ()
    for tool, cost in costs.items():
        ratios = (cost.wall_seconds / costs[each].wall_seconds for each in ("copy floor", "rensa"))
        rule = "jaccard" if tool in PEERS else "careful"  # each by what it claims
        grade = bench.grade(runs[tool][1], rule) if tool in graded else {}
        cells = [*(f"{r:.2f}" for r in ratios), *(f"{grade[k]:,}" if grade else "" for k in keys)]
        rows.append([labels.get(tool, tool), *cost.cells, *cells])
    print_table(f"The {name} corpus", ["", *COST_COLUMNS, "× floor", "× rensa", *keys], rows)
    return costs


def peers(bench: Bench) -> None:
    compare_peers(bench, "bench", PEERS)


def tenfold(bench: Bench) -> None:
    costs = compare_peers(bench, "tenfold", ["rensa", "Daft"])
    rows = []
    for label in "sixnd, words", "sixnd, defaults":
        cost = costs[label]
        stages = {**cost.stages, "start, exit": cost.wall_seconds - sum(cost.stages.values())}
        rows.append([label, *(f"{x:.1f}" for x in (*stages.values(), cost.scratch_bytes / 1e9))])
    print_table("Wall seconds by stage", ["", *stages, "scratch GB"], rows)
    survivors = bench.home / "out/words/data"
    copy, copied = bench.script(bench.python, HERE / "copy_floor.py", survivors, "floor")
    measure(copy, copied)
    ratio = folder_bytes(survivors) / folder_bytes(copied)
    print(f"The output is {ratio:.2f} times the size of the floor's copy of it.\n")


def scripts(bench: Bench) -> None:
    compare_peers(bench, "scripts", ["rensa"])
    compare_peers(bench, "arabic", ["rensa"])


def gil(bench: Bench) -> None:
    out, record = bench.home / "out/gil", bench.home / "out/gil.txt"
    spy: Command = [bench.python.with_name("py-spy"), "record", "--gil", "--nonblocking"]
    spy = [*spy, "--rate", "200", "--format", "raw"]
    run: Command = [*bench.program, "dedup", bench.corpus("bench")]
    shares = []
    for _ in range(bench.rounds):
        measure([*spy, "-o", record, "--", *run, "--out", out, "--workers", "1"], out)
        stacks = [line for line in record.read_text().splitlines() if "task.py" in line]
        stages = json.loads((out / "report.json").read_text())["run"]["stages"]
        held_seconds = sum(int(line.rpartition(" ")[2]) for line in stacks) / 200
        shares.append(held_seconds / sum(stage["seconds"] for stage in stages))
    print(f"Tasks hold the GIL for {statistics.median(shares):.1%} of a default run's stages.\n")


def sweep(bench: Bench) -> None:
    command, out = bench.sixnd("bench", "sweep", "--sweep", "0.5,0.6,0.7,0.8,0.9")
    cost = measure(command, out)
    found = json.loads((out / "report.json").read_text())["dedup"]
    rows = []
    for point in found["sweep"]:
        removed = found["documents"]["input"] - point["documents"]
        by_rule = bench.grade(out, "careful", 3, point["threshold"])["rule_removes"]
        rows.append(
            [point["threshold"], f"{removed:,}", f"{by_rule:,}", f"{removed / by_rule - 1:z.2%}"]
        )
    columns = ["threshold", "sixnd removes", "the rule removes", "difference"]
    print_table(
        f"A sweep of the bench corpus, 3-grams, in {cost.wall_seconds:.1f} s", columns, rows
    )


def print_ratios(title: str, commands: dict[str, Command], out: Path, rounds: int) -> None:
    costs = medians({label: (command, out) for label, command in commands.items()}, rounds)
    first = next(iter(costs.values())).wall_seconds
    rows = (
        [label, *(f"{x:.2f}" for x in (c.wall_seconds, c.cpu_seconds, c.wall_seconds / first))]
        for label, c in costs.items()
    )
    print_table(title, ["", "wall s", "CPU s", "× the first"], rows)


def start(bench: Bench) -> None:
    out, sixnd = bench.home / "out/start", bench.program
    commands: dict[str, Command] = {
        "`sixnd --help`": [*sixnd, "--help"],
        "`sixnd budget`": [*sixnd, "budget", "--params", "70B", "--tokens", "15T"],
        "`sixnd demo`": [*sixnd, "demo", "--out", out],
    }
    costs = medians({label: (command, out) for label, command in commands.items()}, bench.rounds)
    print_table(
        "Short commands", ["", "wall s"], ((k, f"{c.wall_seconds:.2f}") for k, c in costs.items())
    )
    two_rows = corpus(bench.home, "two-rows", [bench.python, "-c", TWO_ROWS])
    imports = "import numba, pyarrow.parquet"
    commands = {
        f"`{imports}`": [bench.project / "python", "-c", imports],
        "two rows, words": [*sixnd, "dedup", two_rows, "--out", out, "--tokenizer", "words"],
        "two rows, defaults": [*sixnd, "dedup", two_rows, "--out", out],
    }
    print_ratios("The least run", commands, out, bench.rounds)

    # The cache is in `out`, which is emptied before each run.
    cold = ["env", f"NUMBA_CACHE_DIR={out / 'cache'}"]
    for name, source in (("two rows", two_rows), ("the bench corpus", bench.corpus("bench"))):
        arguments: Command = ["dedup", source, "--out", out / "cleaned", "--tokenizer", "words"]
        commands = {label: [*cold, *each, *arguments] for label, each in bench.programs.items()}
        print_ratios(f"The first run, on {name}", commands, out, bench.rounds)


def main() -> None:
    every = peers, tenfold, scripts, gil, sweep, start
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--home", type=Path, default=HERE.parent / ".bench")
    parser.add_argument("--baseline", type=Path, help="another checkout, to run beside this one")
    parser.add_argument("--installed", action="store_true", help="do not install this checkout")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    home = args.home.resolve()
    project = tools = Path(sys.executable).parent
    if not args.installed:
        project, tools = project_environment(home), tools_environment(home)
    other = args.baseline and environment(home, "baseline", [str(args.baseline.resolve())])
    bench = Bench(home, args.rounds, project, tools / "python", other)
    measure(*bench.sixnd("scripts", "first"))  # compiles the kernels and fetches the tokenizer
    print(f"{hardware()}; medians of {args.rounds} rounds.\n")
    for name in args.parts or parts:
        parts[name](bench)
    shutil.rmtree(home / "out")


if __name__ == "__main__":
    main()
