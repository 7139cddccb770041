"""The training budget."""

from collections.abc import Iterator
from typing import Any

from sixnd.budget.text.formatting import (
    format_count,
    format_days,
    format_gpus,
    format_number,
    format_percent,
)
from sixnd.pipelines.report import charts
from sixnd.pipelines.report.blocks import Block, Bullets, Columns, Figure, Paragraph, Table
from sixnd.pipelines.report.run import Run


def blocks(run: Run) -> Iterator[Block]:
    budget = run.budget
    if not budget["tokens"]:
        return
    if run.default_budget:
        yield Paragraph(
            "This is the default budget, as the run was given no budget options. For your own "
            "model and fleet, run",
            command="sixnd report DIR --params 7B --gpus 64",
        )
    yield from (Paragraph(warning, "warning") for warning in budget["warnings"])
    the_run, *tables = (
        Table(t["title"], t["columns"], t["rows"], t["note"]) for t in budget["tables"]
    )
    yield the_run
    yield Columns(tables[:2])
    yield Columns([_days_figure(budget), _scale_figure(budget)])
    yield Columns([*tables[2:], Bullets("Assumptions", budget["assumptions"])])
    steps = [(f["name"], f["formula"], f["numbers"], f["result"]) for f in budget["formulas"]]
    yield Table(
        "How this was computed",
        ("", "Formula", "Numbers", "Result"),
        steps,
        align="<<<>",
        narrow="equations",
    )


def _days_figure(budget: dict[str, Any]) -> Figure:
    settings, needed = budget["settings"], budget["gpus_for_deadline"]
    deadline = f"{format_number(settings['deadline_days'])}-day deadline"
    meets = (
        f"The {deadline} needs {format_gpus(needed)}"
        if needed
        else f"No fleet meets the {deadline}"
    )
    return Figure(
        "Wall clock against GPUs",
        lambda: charts.days_against_gpus(budget),
        [
            ("kept", f"MFU {format_percent(budget['mfu'])}"),
            ("muted", f"MFU {format_percent(budget['lower_mfu']['mfu'])}"),
        ],
        f"The dot is this run: {format_days(budget['days'])} on {format_gpus(settings['gpus'])}. "
        f"{meets}, and the training state needs {format_gpus(budget['min_gpus'])}.",
    )


def _scale_figure(budget: dict[str, Any]) -> Figure:
    scaling = budget["scaling"]
    return Figure(
        "Tokens against parameters",
        lambda: charts.optimal_line(budget),
        [("kept", "This run"), ("muted", f"Compute-optimal: {scaling['law']}")],
        f"This run reads {format_count(budget['tokens'])} tokens, "
        f"{format_number(scaling['tokens_per_param'], 3)} a parameter, "
        f"and is {scaling['verdict']}. Runs above the line are over-trained.",
    )
