"""Starts a job. What another core can do begins first, while this one imports the stages."""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sixnd.dedup.engine.kernels.ahead import Compilers
from sixnd.dedup.engine.kernels.cache import writable_folder
from sixnd.dedup.engine.machine import usable_cores
from sixnd.dedup.engine.plan import affordable_compilers
from sixnd.dedup.output.folder import AddTo
from sixnd.dedup.progress import Progress
from sixnd.dedup.results.run import DedupResult
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.foreseen import kernel_modules
from sixnd.dedup.tokens.tokenizer import begin_loading

if TYPE_CHECKING:
    from distributed import Client

    from sixnd.dedup.run import Inputs, Reporter


def _announce(progress: Progress) -> None:
    progress.note(
        "compiling kernels, which later runs load from a cache"
        if writable_folder()
        else "compiling kernels, as every run will until NUMBA_CACHE_DIR is a folder it can write"
    )


def start_job(
    inputs: "Inputs",
    out: str | os.PathLike[str] | AddTo | None,
    settings: DedupSettings,
    progress: Progress,
    client: "Client | None",
    reporter: "Reporter",
    check: Callable[[list[str]], None] | None = None,
) -> DedupResult:
    """As `run_job`, which it calls once `check` has seen the names of the sources."""
    cores = min(usable_cores(), settings.workers or sys.maxsize)
    on_cluster = client or settings.scheduler
    count = 0 if on_cluster else affordable_compilers(cores, settings.memory_limit)
    with Compilers(partial(_announce, progress), kernel_modules(settings), count):
        # An addition's tokenizer is its corpus's.
        loading = None if isinstance(out, AddTo) else begin_loading(settings.tokenizer)
        from sixnd.dedup.inputs.sources import source_names
        from sixnd.dedup.run import run_job

        if check:
            check(source_names(inputs))
        return run_job(inputs, out, settings, progress, client, reporter, loading)
