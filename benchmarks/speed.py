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
    "rensa": ("rensa_batch.py", ["rensa"]),
    "Daft": ("daft_minhash.py", ["daft"]),
    "datasketch": ("datasketch_lsh.py", ["datasketch"]),
    # datatrove hashes str, which xxhash 4 refuses.
    "datatrove": (
        "datatrove_minhash.py",
        ["datatrove", "regex", "orjson", "spacy", "tokenizers", "xxhash<4"],
    ),
}
FAST_PEERS = ("rensa", "Daft")
COST_COLUMNS = ["wall s", "CPU s", "peak MB"]
TEXT_BYTES = (
    "import sys, pyarrow.compute as pc, pyarrow.parquet as pq;"
    "print(pc.sum(pc.binary_length(pq.read_table(sys.argv[1], columns=['text'])['text'])))"
)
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

    def sixnd(self, name: str, label: str, *options: str) -> tuple[Command, Path]:
        """Later options override the usual ones."""
        out = self.home / "out" / label
        usual = ["--ngram", "5", "--tokenizer", "words", "--workers", "2"]
        command: Command = [*self.program, "dedup", self.corpus(name), "--out", out]
        return [*command, *usual, *options], out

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


def compare_peers(bench: Bench, name: str) -> dict[str, Cost]:
    source = bench.corpus(name)
    copy, copied = bench.script(bench.python, HERE / "copy_floor.py", source, "floor")
    runs = {"copy floor": (copy, copied), "copy floor, one thread": ([*copy, "1"], copied)}
    runs["sixnd"] = bench.sixnd(name, "sixnd")
    runs["sixnd, one worker"] = bench.sixnd(name, "one", "--workers", "1")
    labels = {}
    for peer in PEERS if name == "bench" else FAST_PEERS:
        script, packages = PEERS[peer]
        python = bench.peer(peer)
        version = f"import importlib.metadata as m; print(m.version({packages[0]!r}))"
        labels[peer] = f"{peer} {output_of(python, '-c', version).strip()}"
        runs[peer] = bench.script(python, HERE / "peers" / script, source, peer)
    costs = medians(runs, bench.rounds)

    rows = []
    for tool, cost in costs.items():
        row = [labels.get(tool, tool), *cost.cells]
        row.append(f"{cost.wall_seconds / costs['copy floor'].wall_seconds:.2f}")
        if name == "bench":
            rule = "jaccard" if tool in PEERS else "careful"  # each by what it claims
            grade = {} if tool.startswith("copy floor") else bench.grade(runs[tool][1], rule)
            row += [
                f"{grade[key]:,}" if grade else "" for key in ("removed", "unjustified", "recall")
            ]
        rows.append(row)
    graded = ["removed", "unjustified", "recall"] if name == "bench" else []
    print_table(f"The {name} corpus", ["", *COST_COLUMNS, "× floor", *graded], rows)
    return costs


def peers(bench: Bench) -> None:
    small, large = compare_peers(bench, "bench"), compare_peers(bench, "tenfold")
    ours, survivors = large["sixnd"], bench.home / "out/sixnd/data"
    copy, copied = bench.script(bench.python, HERE / "copy_floor.py", survivors, "floor")
    measure(copy, copied)
    ratios = {
        "Wall time over rensa's": ours.wall_seconds / large["rensa"].wall_seconds,
        "Wall time over the copy floor's": ours.wall_seconds / large["copy floor"].wall_seconds,
        "Speed of two workers over one": large["sixnd, one worker"].wall_seconds
        / ours.wall_seconds,
        "The same for the copy floor": large["copy floor, one thread"].wall_seconds
        / large["copy floor"].wall_seconds,
        "Wall time over the bench corpus's": ours.wall_seconds / small["sixnd"].wall_seconds,
        "Peak memory over the bench corpus's": ours.peak_bytes / small["sixnd"].peak_bytes,
        "Output size over the floor's, same rows": folder_bytes(survivors) / folder_bytes(copied),
    }
    print_table(
        "sixnd on the tenfold corpus", ["", "ratio"], ((k, f"{v:.2f}") for k, v in ratios.items())
    )
    stages = {**ours.stages, "start, report, exit": ours.wall_seconds - sum(ours.stages.values())}
    print_table(
        "Its time by stage", ["", *stages], [["wall s", *(f"{s:.1f}" for s in stages.values())]]
    )
    print(f"Scratch: {ours.scratch_bytes / 1e9:.2f} GB\n")


def scripts(bench: Bench) -> None:
    rensa = HERE / "peers" / PEERS["rensa"][0]
    runs = {
        "many scripts, rensa": bench.script(
            bench.peer("rensa"), rensa, bench.corpus("scripts"), "rensa"
        ),
        "many scripts": bench.sixnd("scripts", "scripts"),
        "Arabic with vowel marks": bench.sixnd("arabic", "arabic"),
    }
    rows, first = [], 0.0
    costs = medians(runs, bench.rounds).items()
    for name, (label, cost) in zip(("scripts", "scripts", "arabic"), costs, strict=True):
        size = int(output_of(bench.python, "-c", TEXT_BYTES, bench.corpus(name)))
        first = first or cost.wall_seconds / size
        ratio = f"{cost.wall_seconds / size / first:.2f}"
        rows.append([label, f"{size / 1e6:.0f}", *cost.cells, ratio])
    print_table("Short rows", ["", "text MB", *COST_COLUMNS, "wall a byte, × rensa"], rows)


def baseline(bench: Bench) -> None:
    if not bench.baseline:
        return
    programs, out, rows = bench.programs, bench.home / "out/baseline", []
    rest: Command = ["--out", out, "--workers", "2"]
    for program in programs.values():  # compiles the kernels and fetches the tokenizer
        measure([*program, "dedup", min(bench.corpus("bench").iterdir()), *rest], out)
    for options in ("", "--ngram 5 --tokenizer words"):
        arguments: Command = ["dedup", bench.corpus("tenfold"), *rest, *options.split()]
        runs = {label: ([*program, *arguments], out) for label, program in programs.items()}
        costs = medians(runs, bench.rounds)
        for label, cost in costs.items():
            ratio = cost.wall_seconds / costs["baseline"].wall_seconds
            rows.append([f"{label}, {options or 'defaults'}", *cost.cells, f"{ratio:.2f}"])
    print_table("The tenfold corpus", ["", *COST_COLUMNS, "× baseline"], rows)


def gzip(bench: Bench) -> None:
    forms: Command = [bench.project / "python", HERE / "inputs.py", bench.corpus("bench")]
    print(output_of(*forms, "jsonl.gz", "--home", bench.home, "--rounds", str(bench.rounds)))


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


def tokens(bench: Bench) -> None:
    added, loading, encoding = [], [], []
    for _ in range(2 * bench.rounds + 1):
        words = measure(*bench.sixnd("bench", "words"))
        gpt2 = measure(*bench.sixnd("bench", "gpt2", "--tokenizer", "openai-community/gpt2"))
        added.append(gpt2.wall_seconds - words.wall_seconds)
        alone = output_of(
            bench.project / "python", HERE / "tokenizers_alone.py", bench.corpus("bench")
        )
        loading.append(float(alone.split()[0]))
        encoding.append(float(alone.split()[1]))
    ours, load, encode = map(statistics.median, (added, loading, encoding))
    columns = ["added to sixnd", "tokenizers alone: loading", "encoding", "ratio"]
    row = [f"{figure:.2f}" for figure in (ours, load, encode, ours / (load + encode))]
    print_table("Counting GPT-2 tokens, wall seconds", columns, [row])


def sweep(bench: Bench) -> None:
    command, out = bench.sixnd("bench", "sweep", "--ngram", "3", "--sweep", "0.5,0.6,0.7,0.8,0.9")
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
    page = bench.sixnd("bench", "page", "--group-by", "source", "--sweep", "0.5,0.6,0.7,0.8,0.9")
    measure(*page)
    page_bytes = (page[1] / "report.html").stat().st_size
    commands: dict[str, Command] = {
        "`sixnd --help`": [*sixnd, "--help"],
        "`sixnd budget`": [*sixnd, "budget", "--params", "70B", "--tokens", "15T"],
        f"`sixnd report` on the bench corpus, a page of {page_bytes / 1000:.0f} kB": [
            *sixnd,
            "report",
            page[1],
        ],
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
    measure(commands["two rows, defaults"], out)  # fetches the tokenizer
    print_ratios("The least run", commands, out, bench.rounds)

    # The cache is in `out`, which is emptied before each run.
    cold = ["env", f"NUMBA_CACHE_DIR={out / 'cache'}"]
    for name, source in (("two rows", two_rows), ("the bench corpus", bench.corpus("bench"))):
        arguments: Command = ["dedup", source, "--out", out / "cleaned", "--tokenizer", "words"]
        commands = {label: [*cold, *each, *arguments] for label, each in bench.programs.items()}
        print_ratios(f"The first run, on {name}", commands, out, bench.rounds)


def main() -> None:
    every = peers, baseline, scripts, gzip, tokens, gil, sweep, start
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--home", type=Path, default=HERE.parent / ".bench")
    parser.add_argument("--baseline", type=Path, help="another checkout, to run beside this one")
    parser.add_argument("--installed", action="store_true", help="do not install this checkout")
    args = parser.parse_args()
    if "baseline" in args.parts and not args.baseline:
        parser.error("the part `baseline` needs --baseline")
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    home = args.home.resolve()
    project = tools = Path(sys.executable).parent
    if not args.installed:
        project, tools = project_environment(home), tools_environment(home)
    other = args.baseline and environment(home, "baseline", [str(args.baseline.resolve())])
    bench = Bench(home, args.rounds, project, tools / "python", other)
    measure(*bench.sixnd("bench", "sixnd"))  # compiles the kernels
    print(f"{hardware()}; medians of {args.rounds} rounds.\n")
    for name in args.parts or parts:
        parts[name](bench)
    shutil.rmtree(home / "out")


if __name__ == "__main__":
    main()
