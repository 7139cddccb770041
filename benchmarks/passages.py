"""What cuts add to a run, beside Dolma and on a larger corpus.

    python benchmarks/passages.py CORPUS [--dolma PYTHON] [--larger CORPUS] [--rounds 5]

A CORPUS is a folder of Parquet with `text`, such as build_corpus.py and scale_corpus.py make.
PYTHON is that of an environment for peers/dolma_passages.py.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import HERE, Command, hardware, measure, medians, print_table

OURS = "sixnd --passages 50"


def sixnd(corpus: Path, *options: str) -> Command:
    """All but the output folder, which comes last."""
    fixed = "--workers", "2", "--ngram", "5", "--tokenizer", "words"
    return [sys.executable, "-m", "sixnd", "dedup", corpus, *fixed, *options, "--out"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--dolma", type=Path, metavar="PYTHON")
    parser.add_argument("--larger", type=Path, metavar="CORPUS")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    commands = {
        "sixnd": sixnd(args.corpus),
        OURS: sixnd(args.corpus, "--passages", "50"),
        "sixnd --boilerplate 6": sixnd(args.corpus, "--boilerplate", "6"),
    }
    if args.dolma:
        commands["Dolma"] = [args.dolma, HERE / "peers/dolma_passages.py", args.corpus]
    if args.larger:
        limited = "--passages", "50", "--memory-limit", "1GB"
        commands[f"{OURS}, larger corpus"] = sixnd(args.larger, *limited)
    with tempfile.TemporaryDirectory() as scratch:
        outs = {name: Path(scratch, str(number)) for number, name in enumerate(commands)}
        runs = {name: ([*commands[name], out], out) for name, out in outs.items()}
        both = sixnd(args.corpus, "--passages", "50", "--boilerplate", "6")
        measure([*both, outs[OURS]], outs[OURS])  # compiles the kernels
        costs = medians(runs, args.rounds)
    print(f"{hardware()}; medians of {args.rounds} rounds.\n")
    ours = costs[OURS].wall_seconds
    rows = ([name, *cost.cells, f"{cost.wall_seconds / ours:.2f}"] for name, cost in costs.items())
    print_table("Time", ["", "wall s", "CPU s", "peak MB", f"over {OURS}"], rows)


if __name__ == "__main__":
    main()
