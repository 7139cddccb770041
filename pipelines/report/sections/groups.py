"""Loss by group, and which groups duplicate which."""

from collections.abc import Iterator

from sixnd.budget.text.formatting import format_count, format_percent
from sixnd.dedup.findings import FLAGGED_LOSS, Flow, Group, Groups, Loss
from sixnd.dedup.result import DedupResult
from sixnd.pipelines.report.blocks import Block, Cell, Paragraph, Table, Tone
from sixnd.pipelines.report.wording import counted, group_name, ratio, share

_SHOWN_FLOWS = 10
_NAMED_FLAGS = 5


def blocks(result: DedupResult) -> Iterator[Block]:
    groups, column = result.findings.groups, result.settings.group_by
    if groups is None or column is None or not result.documents.input:
        return
    if groups.flagged:
        yield Paragraph(_flags(groups), "warning")
    yield _losses(groups, column)
    if groups.flows:
        yield _flows(groups, result.tokens.input - result.tokens.kept)


def _flags(groups: Groups) -> str:
    names = [group_name(group.name) for group in groups.listed if group.flagged][:_NAMED_FLAGS]
    more = f" and {groups.flagged - len(names):,} more" if groups.flagged > len(names) else ""
    verb = "loses" if groups.flagged == 1 else "lose"
    return (
        f"{counted(groups.flagged, 'group')} {verb} nearly everything "
        f"({format_percent(FLAGGED_LOSS)} of tokens or more): {', '.join(names)}{more}."
    )


def _losses(groups: Groups, column: str) -> Table:
    rows = [
        (
            Cell(group_name(group.name), "flagged" if group.flagged else "", "alert"),
            *_figures(group.loss),
            _main_twin(group),
        )
        for group in groups.listed
    ]
    note = "The twin that comes first survives, so the order of the rows decides which group loses."
    if groups.others.documents:
        rest = counted(groups.count - len(rows), "other group") if groups.count else "other groups"
        rows.append((Cell(f"({rest})"), *_figures(groups.others), ""))
        note += " The largest groups are listed, with the largest of the flagged."
    if groups.count is None:
        note += (
            f" There are over {groups.limit:,} groups, so one with no more than 1/{groups.limit:,} "
            "of the tokens is neither listed nor flagged."
        )
    columns = (
        column,
        "Tokens lost",
        "Exact",
        "Near",
        "Tokens in",
        "D",
        "Documents",
        "Twins mostly in",
    )
    legend: list[tuple[Tone, str]] = [("exact", "Exact copies"), ("near", "Near duplicates")]
    return Table("", columns, rows, note, align="<<>>>>><", legend=legend, narrow="records")


def _figures(loss: Loss) -> tuple[str | Cell, ...]:
    tokens, exact, near = loss.tokens, loss.exact_tokens, loss.near_tokens
    return (
        Cell(
            share(exact + near, tokens),
            bar=[("exact", ratio(exact, tokens)), ("near", ratio(near, tokens))],
        ),
        share(exact, tokens),
        share(near, tokens),
        format_count(tokens),
        format_count(tokens - exact - near),
        f"{loss.documents:,}",
    )


def _main_twin(group: Group) -> str:
    if group.main_flow is None:
        return ""
    lost = group.loss.exact_tokens + group.loss.near_tokens
    return f"{_twin_name(group.main_flow)} ({share(group.main_flow.tokens, lost)})"


def _twin_name(flow: Flow) -> str:
    if flow.twin_is_reference:
        return "the reference" + (f": {flow.twin_group}" if flow.twin_group else "")
    return "itself" if flow.twin_group == flow.group else group_name(flow.twin_group)


def _flows(groups: Groups, lost_tokens: int) -> Table:
    shown = groups.flows[:_SHOWN_FLOWS]
    rows = [
        (
            group_name(flow.group),
            _twin_name(flow),
            Cell(share(flow.tokens, lost_tokens), bar=[("input", ratio(flow.tokens, lost_tokens))]),
            format_count(flow.tokens),
            f"{flow.documents:,}",
        )
        for flow in shown
    ]
    pairs = f"{groups.flow_count:,}" if groups.flow_count else f"over {groups.limit:,}"
    note = "" if len(shown) == groups.flow_count else f"The largest {len(shown)} of {pairs} pairs."
    columns = ("Removed from", "Twin kept in", "Of all loss", "Tokens", "Documents")
    return Table(
        "Which groups duplicate which", columns, rows, note, align="<<<>>", narrow="records"
    )
