"""The training budget."""

from collections.abc import Iterator
from typing import Any

from sixnd.budget.text.formatting import (
    format_count,
    format_days,
    format_gpus,
    format_money,
    format_number,
    format_percent,
)
from sixnd.pipelines.report import charts
from sixnd.pipelines.report.blocks import Block, Bullets, Columns, Figure, Paragraph, Table
from sixnd.pipelines.report.run import Run
from sixnd.pipelines.report.sections import live

SLIVER = 0.1  # of the compute-optimal tokens
_COLUMNS_IN_HALF = 4  # a wider table takes the whole width of the page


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
    yield from _plan(budget)


def alone(budget: dict[str, Any]) -> Iterator[Block]:
    """A budget on a page of its own."""
    opening = f"The run has {format_count(budget['unique_tokens'])} unique tokens."
    yield Paragraph(f"{opening} {headline(budget)}".strip(), "lead")
    if budget["tokens"]:
        yield from _plan(budget)


def headline(budget: dict[str, Any], *, default: bool = False) -> str:
    """What training on a corpus takes, to follow a sentence about its tokens."""
    if not budget["tokens"]:
        return ""
    opening = "At the default budget options, training" if default else "Training"
    epochs = "" if budget["epochs"] == 1 else f" for {format_number(budget['epochs'], 3)} epochs"
    optimal = budget["basis"] == "params_for_tokens"
    model = "a compute-optimal model" if optimal else "a model"
    if not optimal or budget["params"] >= 1000:  # a trial corpus solves to a fraction of a weight
        model += f" of {format_count(budget['params'])} parameters"
    bill = (
        f"takes {format_days(budget['days'])} on {format_gpus(budget['settings']['gpus'])} and "
        f"costs {format_money(budget['cost_usd'])}."
    )
    if short := sliver(budget):
        return f"{short} {opening} it on these alone{epochs} {bill}"
    return f"{opening} {model} on them{epochs} {bill}"


def sliver(budget: dict[str, Any]) -> str:
    """Says so if the corpus is far too small for the model, whose bill would then mislead."""
    wanted = budget["scaling"]["optimal_tokens"] if budget["scaling"] else 0
    if budget["unique_tokens"] >= SLIVER * wanted or budget["basis"] == "params_for_tokens":
        return ""
    part = budget["unique_tokens"] / wanted
    return (
        f"That is {f'only {format_number(100 * part, 2)}%' if part >= 1e-5 else 'under 0.001%'} "
        f"of the {format_count(wanted)} tokens that a model of {format_count(budget['params'])} "
        "parameters needs."
    )


def _plan(budget: dict[str, Any]) -> Iterator[Block]:
    yield live.panel(budget, sliver=SLIVER)
    yield Paragraph("At the run's own settings", "heading")
    yield from (Paragraph(warning, "warning") for warning in budget["warnings"])
    the_run, *tables = map(_table, budget["tables"])
    slim = [table for table in tables if len(table.columns) <= _COLUMNS_IN_HALF]
    yield the_run
    yield Columns(slim[:2])
    yield from (table._replace(narrow="records") for table in tables if table not in slim)
    yield Columns([_days_figure(budget), _scale_figure(budget)])
    yield Columns([*slim[2:], Bullets("Assumptions", budget["assumptions"])])
    steps = [(f["name"], f["formula"], f["numbers"], f["result"]) for f in budget["formulas"]]
    yield Table(
        "How this was computed",
        ("", "Formula", "Numbers", "Result"),
        steps,
        align="<<<>",
        narrow="equations",
        foldable=True,
    )


def _table(table: dict[str, Any]) -> Table:
    return Table(
        table["title"], table["columns"], table["rows"], table["note"], table.get("align", "")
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
