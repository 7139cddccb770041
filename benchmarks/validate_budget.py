"""Regenerate docs/validation.md: the calculator's GPU-hours beside those of published runs.

python benchmarks/validate_budget.py
"""

from pathlib import Path
from statistics import median

from sixnd.budget import BudgetSettings, estimate
from sixnd.budget.published import PublishedRun, published_runs
from sixnd.budget.text.formatting import format_count, format_number, format_percent

PAGE = Path(__file__).parent.parent / "docs" / "validation.md"

TEMPLATE = """\
# The budget against published runs

Runs that publish a speed and, separately, a duration took {low:.2f} to {high:.2f} times the
GPU-hours that the speed predicts, median {middle:.2f}. `sixnd budget` shows that range under
"The real bill". It rests on {count} runs, so it is a guide and not a bound.

`python benchmarks/validate_budget.py` regenerates this page from `budget/data/runs.csv`. Each
prediction is `sixnd budget --params N --tokens D --accelerator PART --mfu MFU`, at a goodput of 1.
A speed that was published as tokens a second is converted to a 6ND MFU. Runs whose published
duration was itself derived from the speed are left out, as they test only arithmetic.

## Speed and duration measured independently

{independent}

## Partly independent

These do not count towards the range; the next section says why for each.

{partial}

## Caveats and sources

{notes}

## Without a measured speed

The default MFU of {default_mfu} is a guess about your run. This is how far it would have missed:

{blind}
"""


def predicted_gpu_hours(run: PublishedRun, mfu: float) -> float:
    settings = BudgetSettings(
        params=run.active_params, tokens=run.tokens, accelerator=run.accelerator, mfu=mfu
    )
    return estimate(settings).gpu_hours


def comparison(run: PublishedRun, mfu: float) -> list[str]:
    predicted = predicted_gpu_hours(run, mfu)
    ratio = run.gpu_hours / predicted
    return [format_number(predicted), format_number(run.gpu_hours), f"{ratio:.3f}"]


def table(columns: list[str], rows: list[list[str]], text_columns: int) -> str:
    rule = ["---" if number < text_columns else "---:" for number in range(len(columns))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, rule, *rows))


def render() -> str:
    runs = published_runs()
    compared = ["predicted GPU-hours", "reported GPU-hours", "reported / predicted"]
    default_mfu = BudgetSettings().mfu

    def at_own_speed(independent: bool) -> str:
        rows = [
            [
                *(run.name, run.accelerator),
                *(format_count(run.active_params), format_count(run.tokens)),
                *(format_percent(run.mfu), *comparison(run, run.mfu)),
            ]
            for run in runs
            if run.independent == independent
        ]
        return table(["run", "part", "active N", "D", "MFU", *compared], rows, 2)

    ratios = [run.gpu_hours / predicted_gpu_hours(run, run.mfu) for run in runs if run.independent]
    return TEMPLATE.format(
        low=min(ratios),
        high=max(ratios),
        middle=median(ratios),
        count=len(ratios),
        independent=at_own_speed(True),
        partial=at_own_speed(False),
        notes=table(["run", "caveat", "source"], [[r.name, r.note, r.source] for r in runs], 3),
        default_mfu=format_percent(default_mfu),
        blind=table(["run", *compared], [[r.name, *comparison(r, default_mfu)] for r in runs], 1),
    )


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
