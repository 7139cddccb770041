"""A run from Python with no budget and no page, and the way from a result to its tables."""

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sixnd.dedup.engine.storage.places import absolute
from sixnd.dedup.errors import InputError
from sixnd.dedup.in_memory import taking_tables
from sixnd.dedup.output.names import CARD, REPORT
from sixnd.dedup.output.report_text import report_text
from sixnd.dedup.progress import Progress
from sixnd.dedup.results.run import DedupResult, Documents
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.start import start_job
from sixnd.shared.keywords import with_keywords

if TYPE_CHECKING:
    from distributed import Client

    from sixnd.dedup.run import Inputs


def _reopen(url: str, documents: Documents) -> Any:
    from sixnd.dedup.tools.finished import open  # a run starts faster without it

    if (finished := open(url)).result.documents != documents:
        raise InputError(f"another run has changed {url}: read it with sixnd.open")
    return finished


def with_tables(result: DedupResult, out: str | os.PathLike[str] | None) -> DedupResult:
    reopen = partial(_reopen, absolute(os.fspath(out)), result.documents) if out else None
    return replace(result, _reopen=reopen)


def _plain_reports(result: DedupResult, front_matter: str) -> dict[str, str]:
    card = f"---\n{front_matter}---\n\nDeduplicated by sixnd. {REPORT} has the figures.\n"
    return {CARD: card, REPORT: report_text(replace(result, shards=()).to_dict(), result.shards)}


@taking_tables
def deduplicate(
    inputs: "Inputs",
    out: str | os.PathLike[str] | None = None,
    settings: DedupSettings | None = None,
    *,
    progress: Progress | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> DedupResult:
    """Remove duplicates from files, folders or globs, and count the tokens that survive.

    With `out`, write the survivors, the removal table, a dataset card and report.json there. With
    a Dask `client`, run on its cluster. Raises DedupError for anything that the user can mend.
    Any setting may be given as a keyword, such as `threshold=0.7`.
    """
    settings, progress = with_keywords(DedupSettings, settings, options), progress or Progress()
    return with_tables(start_job(inputs, out, settings, progress, client, _plain_reports), out)
