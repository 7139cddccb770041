"""What it costs to add a corpus's last tenth to the rest, beside deduplicating that tenth alone.

    python benchmarks/adding.py CORPUS [--home .bench] [--rounds 3] [--tokenizer words]

CORPUS is a folder of Parquet shards, such as the tenfold corpus. Run this where sixnd is installed.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from measure import HERE, Cost, folder_bytes, hardware, measure, print_table

SIXND = [sys.executable, "-m", "sixnd"]


def median(costs: list[Cost]) -> Cost:
    figures = ((each.wall_seconds, each.cpu_seconds, each.peak_bytes) for each in costs)
    wall_seconds, cpu_seconds, peak_bytes = map(statistics.median, zip(*figures, strict=True))
    return Cost(wall_seconds, cpu_seconds, peak_bytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--home", type=Path, default=HERE.parent / ".bench")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokenizer", default="words")
    args = parser.parse_args()
    shards = sorted(args.corpus.resolve().glob("*.parquet"))
    tenth, home = max(len(shards) // 10, 1), args.home.resolve() / "out/adding"
    first, ninth, last = shards[: -2 * tenth], shards[-2 * tenth : -tenth], shards[-tenth:]
    rest, grown, alone = home / f"rest-{Path(args.tokenizer).name}", home / "grown", home / "alone"
    dedup = [*SIXND, "dedup", "--ngram", "5", "--tokenizer", args.tokenizer]
    if not (rest / "index").exists():  # the first addition builds it
        subprocess.run([*dedup, *first, "--out", rest, "--quiet"], check=True)
        subprocess.run([*SIXND, "add", *ninth, "--to", rest, "--quiet"], check=True)

    costs: dict[str, list[Cost]] = {"the tenth alone": [], "added to the rest": []}
    for _ in range(args.rounds):
        costs["the tenth alone"].append(measure([*dedup, *last, "--out", alone], alone))
        # An addition replaces files and never writes into one, so links serve as a copy. They
        # count as touching the shards, so each of those is checksummed too.
        shutil.rmtree(grown, ignore_errors=True)
        shutil.copytree(rest, grown, copy_function=os.link)
        costs["added to the rest"].append(measure([*SIXND, "add", *last, "--to", grown], alone))
    medians = {name: median(some) for name, some in costs.items()}
    base_seconds = medians["the tenth alone"].wall_seconds
    rows = [[n, *c.cells, f"{c.wall_seconds / base_seconds:.2f}"] for n, c in medians.items()]
    print_table(hardware(), ["", "wall s", "CPU s", "peak MB", "times the tenth alone"], rows)
    kept = json.loads((grown / "report.json").read_text())["dedup"]["documents"]["kept"]
    print(f"The index takes {folder_bytes(grown / 'index') / kept:.0f} bytes a document.")


if __name__ == "__main__":
    main()
