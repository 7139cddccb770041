"""What --benchmark adds to a run, and that run beside decon. Prints docs/benchmarks.md's tables.

    python benchmarks/decontamination.py CORPUS BENCHMARKS [--decon PYTHON] [--rounds 5]

CORPUS is a folder of Parquet with `text`; if its rows have `id` and `kind`, the flagged ones are
counted by kind. BENCHMARKS is a folder of .jsonl.gz files with `question` and `answer`. PYTHON is
that of an environment with decontaminate, numpy, orjson, pyarrow and xxhash.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
from measure import HERE, Command, hardware, measure, medians, print_table

PLAIN, OURS, DECON = "sixnd", "sixnd --benchmark", "decon"


def print_hits(corpus: Path, outs: dict[str, Path]) -> None:
    has_kinds = "kind" in pq.ParquetDataset(corpus).schema.names
    rows = pq.read_table(corpus, columns=["id", "kind"] if has_kinds else ["id"]).to_pylist()
    kinds = {row["id"]: row.get("kind", "all") for row in rows}
    removed = pq.read_table(outs[OURS] / "removed").to_pylist()
    flagged = {OURS: {row["id"] for row in removed if row["reason"] == "benchmark"}}
    if DECON in outs:
        flagged[DECON] = kinds.keys() - pq.read_table(outs[DECON], columns=["id"])["id"].to_pylist()
    counts = [Counter(map(kinds.get, ids)) for ids in (kinds, *flagged.values())]
    table = (
        [kind, *(f"{count[kind]:,}" for count in counts)] for kind in sorted(counts[0], key=str)
    )
    print_table("Rows flagged", ["", "rows", *flagged], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--decon", type=Path, metavar="PYTHON")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        plain: Command = [sys.executable, "-m", "sixnd", "dedup", args.corpus, "--workers", "2"]
        plain = [*plain, "--ngram", "5", "--tokenizer", "words"]
        commands: dict[str, Command] = {
            PLAIN: plain,
            OURS: [*plain, "--benchmark", args.benchmarks],
        }
        outs = {name: Path(scratch, str(number)) for number, name in enumerate(commands)}
        runs = {name: ([*commands[name], "--out", out], out) for name, out in outs.items()}
        if args.decon:
            out = outs[DECON] = Path(scratch, DECON)
            driver = HERE / "peers/decon_leaks.py"
            runs[DECON] = [args.decon, driver, args.corpus, out, args.benchmarks], out
        measure(*runs[OURS])  # compiles the kernels
        costs = medians(runs, args.rounds)
        print(f"{hardware()}; medians of {args.rounds} rounds.\n")
        ours = costs[OURS].wall_seconds
        rows = (
            [name, *cost.cells, f"{ours / cost.wall_seconds:.2f}"] for name, cost in costs.items()
        )
        print_table("Time", ["", "wall s", "CPU s", "peak MB", f"{OURS} over this"], rows)
        print_hits(args.corpus, outs)


if __name__ == "__main__":
    main()
