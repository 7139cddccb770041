"""A run or an addition, then the budget, then the reports that show both."""

import json
import os
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from sixnd.budget import Budget, BudgetError, BudgetSettings
from sixnd.dedup.in_memory import taking_tables
from sixnd.dedup.output.folder import AddTo
from sixnd.dedup.output.names import CARD, PAGE, REPORT
from sixnd.dedup.output.report import TokenCount
from sixnd.dedup.output.report_text import report_text
from sixnd.dedup.progress import Progress
from sixnd.dedup.results.published import published
from sixnd.dedup.results.run import DedupResult
from sixnd.dedup.settings import DedupSettings
from sixnd.pipelines.config import with_context
from sixnd.pipelines.errors import PipelineError
from sixnd.pipelines.model_tokens import lacking_tokenizer, tokenizer_of
from sixnd.pipelines.pricing import check_run, open_report, price, stored_budget
from sixnd.pipelines.version import VERSION
from sixnd.shared.display import Rows, Shown
from sixnd.shared.errors import Message, with_flags
from sixnd.shared.keywords import check_keywords, with_keywords

if TYPE_CHECKING:
    import pyarrow as pa
    from distributed import Client

    from sixnd.dedup.run import Inputs


@dataclass(frozen=True)
class RunResult(Shown):
    """What survived, and what training on it costs.

    A few budget settings prove impossible only once D is known. The dedup stands all the same:
    `budget` is then None, and `budget_error` says why.
    """

    dedup: DedupResult
    budget: Budget | None
    budget_error: str | None = None
    _directory: str = field(default_factory=os.getcwd, compare=False)

    @property
    def failed(self) -> tuple[str, ...]:
        """Each limit of `fail_if` that was passed, with its figure."""
        return self.dedup.failed

    def removals(self, limit: int = 1000, reason: str | None = None) -> "pa.Table":
        """The first of the removal table, with each row's `text` and its twin's `kept_text`."""
        return self.dedup.removals(limit, reason)

    def matches(self) -> "pa.Table":
        """Each benchmark item that was found, and in which row."""
        return self.dedup.matches()

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those of the dedup, then those of the budget or the reason why there is none."""
        of_budget = self.budget.warnings if self.budget else filter(None, [self.budget_error])
        return (*self.dedup.warnings, *of_budget)

    def _headline(self) -> dict[str, object]:
        figures: dict[str, object] = {"dedup.tokens.kept": self.dedup.tokens.kept}
        if self.budget:
            figures |= {"budget.days": self.budget.days, "budget.cost_usd": self.budget.cost_usd}
        return figures

    def _tables(self) -> list[tuple[str, Rows]]:
        return [*self.dedup._tables(), *(self.budget._tables() if self.budget else ())]

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json."""
        report = self.dedup.to_dict()
        # Relative paths among the inputs and settings start from this directory.
        how = report.pop("run") | {"directory": self._directory, "version": VERSION}
        if self.budget:
            report["budget"] = self.budget.to_dict()
        if self.budget_error:
            report["budget_error"] = with_flags(self.budget_error)
        return dict(json.loads(json.dumps(published(report | {"run": how}))))

    def to_json(self) -> str:
        """The text of report.json."""
        content = replace(self, dedup=replace(self.dedup, shards=())).to_dict()
        return report_text(content, self.dedup.shards)


def _priced(
    result: DedupResult, tokens: TokenCount, asked: BudgetSettings | None, before: Budget | None
) -> RunResult:
    settings, counted = (before.settings, before.model) if before else (asked, None)
    if settings is None:
        return RunResult(result, None)
    tokens = replace(tokens, note=before.counting) if before else tokens
    try:
        return RunResult(result, price(tokens, settings, counted))
    except BudgetError as error:
        return RunResult(result, None, error.message)


def _reports(result: RunResult, front_matter: str) -> dict[str, str]:
    from sixnd.pipelines.report.dataset_card import card
    from sixnd.pipelines.report.run import Run
    from sixnd.pipelines.report.to_html import page

    # As it is stored, so that `sixnd report` draws the very same page.
    stored = result.budget and published(result.budget.to_dict(), locations=True)
    budget = TypeAdapter(Budget).validate_python(stored) if stored else None
    run = Run.of(result.dedup, budget)
    return {
        CARD: card(run.dedup, front_matter),
        PAGE: page(run),
        REPORT: result.to_json(),
    }


def adding_to(to: str | os.PathLike[str] | None) -> AddTo:
    if not to:
        raise PipelineError(Message("{to} is needed: name the output folder of a finished run"))
    return AddTo(to)


def execute(
    inputs: "Inputs",
    out: str | os.PathLike[str] | AddTo | None,
    dedup: DedupSettings,
    budget: BudgetSettings | None,
    progress: Progress,
    client: "Client | None" = None,
) -> RunResult:
    """A run has a budget if it has settings for one, and an addition if its corpus had one."""
    if out == "":  # as an unset shell variable gives, and which would mean the current folder
        raise PipelineError(
            Message("{out} is empty; name a folder, or leave it out to write nothing")
        )
    lacks = False
    if budget and budget.model and "tokenizer" not in dedup.model_fields_set:
        lacks = not (own := tokenizer_of(budget.model))
        dedup = dedup.model_copy(update={"tokenizer": own or dedup.tokenizer})
    from sixnd.dedup.start import start_job
    from sixnd.dedup.tools.plain import with_tables

    check = partial(check_run, budget, dedup.tokenizer, progress) if budget else None
    reported: RunResult | None = None

    def priced(result: DedupResult) -> RunResult:
        before = stored_budget(open_report(out.folder)) if isinstance(out, AddTo) else None
        tokens = TokenCount.of(result)
        return _priced(result, lacking_tokenizer(tokens) if lacks else tokens, budget, before)

    def reporter(result: DedupResult, front_matter: str) -> dict[str, str]:
        nonlocal reported
        return _reports(reported := priced(result), front_matter)

    result = start_job(inputs, out, dedup, progress, client, reporter, check)
    folder = out.folder if isinstance(out, AddTo) else out
    ended = reported or priced(result)
    return replace(ended, dedup=with_tables(ended.dedup, folder))


@taking_tables
def run(
    inputs: "Inputs",
    out: str | os.PathLike[str] | None = None,
    dedup: DedupSettings | None = None,
    budget: BudgetSettings | None = None,
    *,
    progress: Progress | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> RunResult:
    """Deduplicate files, folders or globs, and budget a run on the tokens that survive.

    With `out`, write the survivors, the removal table and the reports there. With a Dask `client`,
    run on its cluster. Raises DedupError or BudgetError for anything that the user can mend.
    Any setting of either kind may be given as a keyword, such as `threshold=0.7, params="7B"`.
    """
    check_keywords(options, [*DedupSettings.model_fields, *BudgetSettings.model_fields])
    of_budget = {name: options.pop(name) for name in BudgetSettings.model_fields if name in options}
    dedup = with_keywords(DedupSettings, dedup, options)
    of_budget = of_budget if budget else with_context(of_budget, dedup.max_length)
    budget = with_keywords(BudgetSettings, budget, of_budget)
    return execute(inputs, out, dedup, budget, progress or Progress(), client)


@taking_tables
def add(
    inputs: "Inputs",
    to: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> RunResult:
    """Add files, folders or globs to the output of a finished run, as if that run had had them.

    The result describes the whole corpus, and `dedup.additions` what each addition brought. The
    settings are the corpus's: a keyword may set a resource, such as `workers=8`, or say where the
    `tokenizer`, `against` or `benchmark` files are now. With a Dask `client`, run on its cluster.
    Raises DedupError for anything that the user can mend.
    """
    asked = with_keywords(DedupSettings, None, options)
    return execute(inputs, adding_to(to), asked, None, progress or Progress(), client)
