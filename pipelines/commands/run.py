"""`sixnd run`."""

from typing import Annotated

from budget import BudgetSettings
from dedup.settings import DedupSettings
from pipelines.job import execute
from pipelines.options import Given, Inputs, Json, Options, Out, settings_options
from pipelines.progress import shown_progress
from pipelines.run_view import print_run


@settings_options
def command(
    dedup: Annotated[Given, Options(DedupSettings, "Dedup")],
    budget: Annotated[Given, Options(BudgetSettings, "Budget", exclude=["tokens"])],
    inputs: Inputs = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Deduplicate a corpus, count the tokens D that survive, and budget a run on them."""
    settings = DedupSettings.model_validate(dedup), BudgetSettings.model_validate(budget)
    with shown_progress() as progress:
        result = execute(inputs or [], out, *settings, progress)
    print_run(result, out, json=json)
