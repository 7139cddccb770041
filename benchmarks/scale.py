"""Time, memory and scratch disk on corpora of awkward shapes. Prints the table of docs/scale.md.

    python benchmarks/scale.py [--home .bench] [SHAPE ...]

Each shape runs at two sizes, to show how the cost grows. Needs about 20 GB of free disk.
"""

import argparse
import json
import shutil
from pathlib import Path

from measure import (
    HERE,
    corpus,
    hardware,
    measure,
    print_table,
    project_environment,
    tools_environment,
)

ROWS = {"short": 20_000_000, "cluster": 1_000_000, "template": 100_000, "rowgroup": 240_000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--home", type=Path, default=HERE.parent / ".bench")
    args = parser.parse_args()
    if unknown := set(args.shapes) - set(ROWS):
        parser.error(f"no such shape: {', '.join(unknown)}")
    home = args.home.resolve()
    sixnd, python = project_environment(home) / "sixnd", tools_environment(home) / "python"
    out = home / "out/scale"
    measure([sixnd, "demo", "--out", out], out)  # compiles the kernels

    table = []
    for shape in args.shapes or ROWS:
        for rows in (ROWS[shape] // 4, ROWS[shape]):
            maker = [str(python), str(HERE / "stress_corpus.py"), shape, str(rows)]
            source = corpus(home, f"{shape}-{rows}", maker)
            options = ["--tokenizer", "words", "--workers", "2", "--memory-limit", "1GB"]
            cost = measure([sixnd, "dedup", source, "--out", out, *options], out)
            found = json.loads((out / "report.json").read_text())["dedup"]
            sizes = [f"{rows:,}", f"{found['bytes']['input'] / 1e6:,.0f}"]
            kept, scratch = f"{found['documents']['kept']:,}", f"{cost.scratch_bytes / 1e6:,.0f}"
            table.append([shape, *sizes, kept, *cost.cells, scratch])
    columns = ["shape", "rows", "text MB", "kept", "wall s", "CPU s", "peak MB", "scratch MB"]
    print_table(hardware(), columns, table)
    shutil.rmtree(out)


if __name__ == "__main__":
    main()
