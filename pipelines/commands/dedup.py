"""`sixnd dedup`."""

from typing import Annotated

from dedup.settings import DedupSettings
from pipelines.job import execute
from pipelines.options import Given, Inputs, Json, Options, Out, settings_options
from pipelines.progress import shown_progress
from pipelines.run_view import print_run


@settings_options
def command(
    dedup: Annotated[Given, Options(DedupSettings, "Dedup")],
    inputs: Inputs = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Deduplicate a corpus and count the tokens D that survive."""
    settings = DedupSettings.model_validate(dedup)
    with shown_progress() as progress:
        result = execute(inputs or [], out, settings, None, progress)
    print_run(result, out, json=json)
