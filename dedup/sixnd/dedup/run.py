"""The job from end to end, whether it begins a corpus or adds to an earlier one."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sixnd.dedup.engine.exchange import remaking_lost_files
from sixnd.dedup.engine.plan import Plan, limit_beside_files
from sixnd.dedup.engine.scheduler import Engine
from sixnd.dedup.engine.session import finish_commit, scratch_folder, session
from sixnd.dedup.engine.storage.files import File
from sixnd.dedup.engine.storage.folder import Folder, writable
from sixnd.dedup.engine.storage.versions import check_all
from sixnd.dedup.errors import InputError
from sixnd.dedup.inputs.extensions import format_of
from sixnd.dedup.inputs.id_lists import with_listed_ids
from sixnd.dedup.inputs.layouts import EarlierLayouts
from sixnd.dedup.inputs.survey import Inputs, Survey, survey
from sixnd.dedup.inputs.writing import check_addable
from sixnd.dedup.output.folder import AddTo, Output
from sixnd.dedup.output.names import CARD, DATA, PAGE, REMOVED, REPORT
from sixnd.dedup.progress import Progress
from sixnd.dedup.results.run import DedupResult
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.settings.checking import Limit
from sixnd.dedup.stages import index
from sixnd.dedup.stages.annotations import added_columns
from sixnd.dedup.stages.contents import identify
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.decontaminate.files import ItemSet, find_benchmarks
from sixnd.dedup.stages.order import run_stages
from sixnd.dedup.stages.publish import Reporter, Staged, publish
from sixnd.dedup.stages.replacing import refuse_edited_reports, refuse_replacing
from sixnd.dedup.tokens.templates import load_template, templated
from sixnd.dedup.tokens.tokenizer import Loading, load_tokenizer
from sixnd.shared.errors import Message, Setting

if TYPE_CHECKING:
    from distributed import Client

    from sixnd.dedup.stages.index.earlier import Earlier

__all__ = ["Inputs", "Reporter", "run_job"]


def _is_data(url: str) -> bool:
    """Whether a file's name would make it a shard, or get it refused as data of another format."""
    try:
        return format_of(File(url, 0, "unread"), named=False) is not None
    except InputError:
        return True


def _surveyed(
    inputs: Inputs, settings: DedupSettings, earlier: "Earlier | None", *, whole: bool
) -> tuple[Survey, tuple[ItemSet, ...]]:
    """The input, the references and the benchmarks, with all refused that their listing shows."""
    records = earlier.result.shards if earlier else ()
    sources = {each.source: each.source_is_named for each in records if each.source}
    found, listed = (
        survey(inputs, settings, EarlierLayouts.of(records), sources),
        find_benchmarks(settings, earlier.result.benchmarks if earlier else ()),
    )
    if whole and (added := added_columns(settings).names):
        for shard in found.corpora[0].shards:
            check_addable(shard, added)
    corpora, warnings = found.corpora + listed.corpora, found.warnings + listed.warnings
    return replace(found, corpora=corpora, warnings=warnings), listed.sets


def _opened(
    out: str | os.PathLike[str] | AddTo | None, progress: Progress
) -> tuple[Output | None, "Earlier | None"]:
    if out is None:
        return None, None
    setting, location = ("to", out.folder) if isinstance(out, AddTo) else ("out", out)
    output = Output(writable(setting, location), _is_data, setting)
    resumed = finish_commit(output.folder, progress)
    return output, index.Earlier(output, resumed) if isinstance(out, AddTo) else None


def _check_output(output: Output, found: Survey, earlier: "Earlier | None", overwrite: bool) -> int:
    """Returns how many files of ours it has."""
    found.refuse_overlap("to" if earlier else "out", output.folder)
    shards = (f"{DATA}/{shard.name}" for shard in found.corpora[0].shards)
    ours = output.ours({CARD, PAGE, REPORT, f"{REMOVED}/part-00000.parquet", *shards})
    if not overwrite:
        refuse_edited_reports(output)
    return len(ours)


def _idle_limits(
    settings: DedupSettings, found: Survey, earlier: "Earlier | None"
) -> Iterator[str]:
    """A gate that cannot fail looks like one that was passed."""
    held = any(shard.held_out or shard.rows_held_out for shard in found.corpora[0].shards)
    sought = {"leaked": held or bool(earlier and earlier.result.held_out)}
    sought |= {"benchmark": bool(settings.benchmark), "near": not settings.exact_only}
    for text in settings.fail_if:
        if not sought.get(Limit.of(text).figure, True):
            yield Message.of(Setting("fail_if", text), " checks rows that this run never looks for")


def _working(
    out: Folder | None,
    found: Survey,
    corpus_bytes: int,
    settings: DedupSettings,
    progress: Progress,
    client: "Client | None",
) -> AbstractContextManager[tuple[Engine, Plan]]:
    """A session in the job's own scratch folder."""
    urls = [piece.shard.url for piece in found.pieces[:1]]
    on_cluster = client is not None or settings.scheduler is not None
    scratch = scratch_folder(out, settings, (found.inputs, urls), on_cluster)
    if settings.work_dir:
        found.refuse_overlap("work_dir", scratch)
    return session(out, scratch, settings, corpus_bytes, progress, client)


def run_job(
    inputs: Inputs,
    out: str | os.PathLike[str] | AddTo | None,
    settings: DedupSettings,
    progress: Progress,
    client: "Client | None",
    reporter: Reporter,
    loading: Loading | None,
) -> DedupResult:
    """Refuse what can be refused, run the stages, and commit the output folder.

    An input that the earlier corpus has had changes nothing, and `reporter` is then not called.
    """
    settings = with_listed_ids(settings)
    output, earlier = _opened(out, progress)
    asked = settings.model_fields_set
    named = settings.text_column  # an addition may name those of its own files
    settings = index.settings_for(earlier.result.settings, settings) if earlier else settings
    reading = settings.model_copy(update={"text_column": settings.text_column or named})
    found, sets = _surveyed(inputs, reading, earlier, whole=output is not None)
    held_files = _check_output(output, found, earlier, settings.overwrite) if output else 0
    found = replace(found, warnings=(*found.warnings, *_idle_limits(settings, found, earlier)))
    tokenizer = load_tokenizer(settings.tokenizer, progress, loading)
    if earlier:
        index.check_tokenizer(earlier.result, settings.tokenizer, tokenizer)
    if earlier and earlier.result.examples:
        template = earlier.result.template
    else:
        template = load_template(settings, tokenizer, found.corpora[0].shards)
    found = replace(found, pieces=templated(found.pieces, template))
    folder = output.folder if output else None
    size_bytes = found.estimated_bytes + (earlier.unindexed_bytes if earlier else 0)

    count = sum(len(each.shards) for each in found.corpora) + held_files
    limit = limit_beside_files(settings.memory_limit, count)
    resources = (
        settings
        if client or settings.scheduler
        else settings.model_copy(update={"memory_limit": limit})
    )

    with _working(folder, found, size_bytes, resources, progress, client) as (engine, plan):
        context = Context(engine, plan, settings, tokenizer, template)
        contents = identify(context, found, earlier.result.shards if earlier else ())
        if output:
            output.refuse_clashes(shard.name for shard in found.corpora[0].shards)
        if earlier:
            earlier.refuse_changed()  # by another run, before this one had the lock
            earlier.refuse_changed_comparisons(found, contents, asked)
        elif output and not settings.overwrite:
            refuse_replacing(context, output, found, contents)
        stages = partial(run_stages, context, found, sets, earlier, contents)
        if not isinstance(staged := remaking_lost_files(engine, stages), Staged):
            limits = staged.settings.model_copy(update={"fail_if": settings.fail_if})
            return replace(staged, settings=limits)
        check_all((shard.url, shard.version) for each in found.corpora for shard in each.shards)
        return publish(context, output, staged, contents, reporter) if output else staged.result
