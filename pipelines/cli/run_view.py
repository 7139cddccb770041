"""Print a finished run in the terminal."""

import shlex

from sixnd.budget.text.formatting import format_count
from sixnd.dedup.result import DedupResult
from sixnd.pipelines.cli import terminal
from sixnd.pipelines.cli.budget_view import print_budget, print_warnings
from sixnd.pipelines.errors import PipelineError
from sixnd.pipelines.job import RunResult

_FATES = {
    "input": "Input",
    "exact": "Exact copies",
    "near": "Near duplicates",
    "kept": "Kept",
}


def print_run(result: RunResult, out: str | None, *, json: bool) -> None:
    """The result on standard output and its warnings on standard error.

    Raises PipelineError, once all the rest is shown, if the budget could not be worked out.
    """
    if json:
        terminal.print_json(result.to_dict())
        if result.budget:
            print_warnings(result.budget)
    else:
        _print_dedup(result.dedup)
        if result.budget:
            terminal.print_line()
            print_budget(result.budget)
        terminal.print_line()
        _print_ending(result.dedup, out)
    for warning in result.dedup.warnings:
        terminal.print_warning(warning)
    if result.budget_error:
        source = f"--report {shlex.quote(out)}" if out else f"--tokens {result.dedup.tokens.kept}"
        raise PipelineError(
            f"no budget: {result.budget_error}. The dedup is finished and need not be repeated: "
            f"try other options with `sixnd budget {source}`"
        )


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def _cells(result: DedupResult, documents: int, tokens: int) -> tuple[str, ...]:
    return (
        *(f"{documents:,}", _share(documents, result.documents.input)),
        *(f"{tokens:,}", _share(tokens, result.tokens.input)),
    )


def _print_dedup(result: DedupResult) -> None:
    settings, columns = result.settings, ("Documents", "", "Tokens", "")
    rule = f"Jaccard {settings.threshold:g} on word {settings.ngram}-grams"
    if settings.bands and not settings.verify:  # the threshold then decides nothing
        rule = f"unverified {settings.bands} x {settings.rows} LSH on word {settings.ngram}-grams"
    terminal.print_table(
        (
            (label, *_cells(result, getattr(result.documents, fate), getattr(result.tokens, fate)))
            for fate, label in _FATES.items()
            if not (fate == "near" and settings.exact_only)
        ),
        columns=("", *columns),
        title=f"Dedup: {'exact copies only' if settings.exact_only else rule}",
    )
    if result.documents.null:
        terminal.print_paragraph(f"Kept rows with a null text: {result.documents.null:,}.")
    if references := sum(shard.rows for shard in result.shards if shard.reference):
        terminal.print_paragraph(f"Reference rows, which are not counted above: {references:,}.")
    if result.sweep:
        terminal.print_line()
        terminal.print_table(
            ((f"{p.threshold:g}", *_cells(result, p.documents, p.tokens)) for p in result.sweep),
            columns=("Threshold", *columns),
            title="What survives at each threshold",
        )


def _print_ending(result: DedupResult, out: str | None) -> None:
    """D comes last, where the eye lands after a long budget."""
    settings, kept = result.settings, result.tokens.kept
    short = f" ({format_count(kept)})" if kept >= 10**6 else ""
    extra = f", plus {settings.extra_tokens:,} a document" if settings.extra_tokens else ""
    terminal.print_heading(f"D = {kept:,} tokens{short}, counted by {settings.tokenizer}{extra}")
    if out is None:
        terminal.print_paragraph("Nothing was written. Add --out DIR for the survivors and report.")
        return
    folder = out.rstrip("/")
    terminal.print_table(
        [
            ("Survivors", f"{folder}/data"),
            ("Removals", f"{folder}/removed"),
            ("Report", f"{folder}/report.html"),
        ]
    )
