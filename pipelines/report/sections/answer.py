"""Tokens in, D out, and what training costs."""

from collections.abc import Iterator

from sixnd.budget.text.formatting import (
    format_bytes,
    format_count,
    format_days,
    format_gpus,
    format_money,
    format_number,
    format_percent,
)
from sixnd.dedup.result import DedupResult
from sixnd.dedup.settings import WORDS
from sixnd.pipelines.report import charts
from sixnd.pipelines.report.blocks import Block, Columns, Figure, Paragraph, Table, Tile, Tiles
from sixnd.pipelines.report.run import Run
from sixnd.pipelines.report.sections import certainty
from sixnd.pipelines.report.wording import counted, share


def blocks(run: Run) -> Iterator[Block]:
    result = run.dedup
    yield Paragraph(f"{survival(result)} {_training(run)}".strip(), "lead")
    if result.tokens.input:
        yield Tiles(list(_tiles(run)))
    yield from certainty.alarms(result)
    for warning in result.warnings:
        if certainty.UNPROVEN not in warning:  # which the alarms have said at greater length
            yield Paragraph(f"{warning.removesuffix('.')}.", "warning")
    if result.documents.input:
        yield Columns(
            [
                Figure("Tokens", lambda: charts.waterfall(result.tokens, "D")),
                Figure("Documents", lambda: charts.waterfall(result.documents, "Kept")),
            ]
        )
        yield totals(result)


def survival(result: DedupResult) -> str:
    tokens, documents = result.tokens, result.documents
    if not documents.input:
        return "The corpus has no documents, so D = 0 and there is nothing to train on."
    if documents.kept == documents.input:
        return f"No duplicates were found, so all D = {format_count(tokens.kept)} tokens survive."
    return (
        f"Of {format_count(tokens.input)} tokens, D = {format_count(tokens.kept)} survive "
        f"deduplication ({share(tokens.kept, tokens.input)})."
    )


def totals(result: DedupResult) -> Table:
    documents, tokens, size = result.documents, result.tokens, result.bytes
    lines = (
        ("Input", documents.input, tokens.input, size.input),
        ("Exact copies", documents.exact, tokens.exact, size.exact),
        ("Near duplicates", documents.near, tokens.near, size.near),
        ("Kept", documents.kept, tokens.kept, size.kept),
    )
    rows = [
        (name, f"{texts:,}", f"{count:,}", share(count, tokens.input), format_bytes(text_bytes))
        for name, texts, count, text_bytes in lines
    ]
    settings = result.settings
    notes = ["Tokens are counted as words."] if settings.tokenizer == WORDS else []
    if settings.extra_tokens:
        notes.append(f"Each text counts {counted(settings.extra_tokens, 'extra token')}.")
    if documents.null:
        notes.append(f"The kept include {counted(documents.null, 'row')} with a null text.")
    if references := sum(shard.rows for shard in result.shards if shard.reference):
        notes.append(f"The reference corpus's {counted(references, 'row')} are in no figure here.")
    return Table("", ("", "Documents", "Tokens", "Of tokens", "Text"), rows, " ".join(notes))


def _training(run: Run) -> str:
    budget = run.budget
    if not budget["tokens"]:
        return ""
    opening = "At the default budget options, training" if run.default_budget else "Training"
    epochs = "" if budget["epochs"] == 1 else f" for {format_number(budget['epochs'], 3)} epochs"
    optimal = budget["basis"] == "params_for_tokens"
    model = "a compute-optimal model" if optimal else "a model"
    if not optimal or budget["params"] >= 1000:  # a trial corpus solves to a fraction of a weight
        model += f" of {format_count(budget['params'])} parameters"
    return (
        f"{opening} {model} on them{epochs} takes "
        f"{format_days(budget['days'])} on {format_gpus(budget['settings']['gpus'])} and costs "
        f"{format_money(budget['cost_usd'])}."
    )


def _tiles(run: Run) -> Iterator[Tile]:
    tokens, documents, budget = run.dedup.tokens, run.dedup.documents, run.budget
    lost = tokens.input - tokens.kept
    yield Tile("Tokens in", format_count(tokens.input), counted(documents.input, "document"))
    yield Tile("D, tokens out", format_count(tokens.kept), f"{share(lost, tokens.input)} removed")
    if not budget["tokens"]:
        return
    yield Tile("Compute", format_number(budget["flops"], 3), "FLOPs, as 6ND")
    lower = budget["lower_mfu"]
    for label, key, shown in (
        ("Wall clock", "days", format_days),
        ("Cost", "cost_usd", format_money),
    ):
        value, worse = shown(budget[key]), shown(lower[key])
        detail = f"{'even' if worse == value else worse} at MFU {format_percent(lower['mfu'])}"
        yield Tile(label, value, detail)
