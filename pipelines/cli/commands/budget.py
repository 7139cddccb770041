"""`sixnd budget`."""

from typing import Annotated

import typer

from sixnd.budget import BudgetSettings, estimate
from sixnd.pipelines.cli import terminal
from sixnd.pipelines.cli.budget_view import print_budget, print_warnings
from sixnd.pipelines.cli.options import Given, Json, Options, settings_options
from sixnd.pipelines.errors import PipelineError
from sixnd.pipelines.stored import corpus_tokens

Report = Annotated[
    str | None,
    typer.Option(
        "--report",
        metavar="PATH",
        help="Take the tokens from a finished run's report.json, or its folder.",
    ),
]

# Any one of these is enough to solve for the rest.
_STARTING_POINTS = frozenset(
    ("params", "model", "tokens", "flops", "spend", "fill_deadline", "gpus", "deadline_days")
)


@settings_options
def command(
    given: Annotated[Given, Options(BudgetSettings, "Budget")],
    report: Report = None,
    json: Json = False,
) -> None:
    """Work out the time, GPUs and cost of a training run. What you leave out is solved for.

    \b
    sixnd budget --params 70B --tokens 15T --gpus 4096
    sixnd budget --tokens 300B
    sixnd budget --report cleaned/ --spend 50k
    sixnd budget --gpus 64 --deadline-days 14
    """
    settings = BudgetSettings.model_validate(given)
    if report is None and not _STARTING_POINTS & given.keys():
        raise PipelineError(
            "nothing to budget; give --tokens or --report, --params or --model, --flops, --spend, "
            "or --gpus and --deadline-days"
        )
    tokens, raw_tokens = (None, None) if report is None else corpus_tokens(report)
    budget = estimate(settings, tokens=tokens, raw_tokens=raw_tokens)
    if json:
        terminal.print_json(budget.to_dict())
        print_warnings(budget)
    else:
        print_budget(budget)
