"""Settings in, budget out."""

from dataclasses import asdict, replace

from sixnd.budget.allocation import Allocation, allocate
from sixnd.budget.architectures import Model
from sixnd.budget.errors import BudgetError
from sixnd.budget.fleet import Bill, Fleet, build_fleet
from sixnd.budget.hardware import Device, choose_device
from sixnd.budget.laws import LAWS
from sixnd.budget.memory import training_state
from sixnd.budget.models import load_model
from sixnd.budget.published import overruns
from sixnd.budget.result import Attention, Budget, Overrun, RawCorpus
from sixnd.budget.scaling import judge_repeats, judge_scaling
from sixnd.budget.settings import BudgetSettings


def estimate(
    settings: BudgetSettings,
    *,
    tokens: int | None = None,
    raw_tokens: int | None = None,
    model: Model | None = None,
) -> Budget:
    """Work out the budget of a run, solving for whatever the settings leave out.

    `tokens` is a corpus's count of unique tokens, in place of `settings.tokens`. It may be 0, which
    gives a budget of no FLOPs and a warning. `raw_tokens` is the count before deduplication, and
    adds the comparison of the two. `model` is an earlier budget's count of `settings.model`, whose
    config is then not read again. Raises BudgetError for anything that the user can mend.
    """
    device, fleet, model = _resolve(settings, model, corpus=tokens is not None)
    unique_tokens = settings.tokens if tokens is None else tokens
    _check_counts(unique_tokens, raw_tokens)
    total = model.params if model else settings.params
    active = model.active_params if model else settings.active_params or total
    available = _available_flops(settings, fleet, sized=bool(total) or unique_tokens is not None)

    law = LAWS[settings.law]
    run = allocate(
        law, params=active, unique_tokens=unique_tokens, epochs=settings.epochs, flops=available
    )
    params = total or run.active_params
    bill = fleet.bill(run.flops, run.tokens)
    ideal = replace(fleet, lost_time=1.0).bill(run.flops, run.tokens)
    usable_bytes = device.memory_bytes * settings.usable_memory
    memory = training_state(params, settings.optimizer, settings.gpus, usable_bytes)
    limited_by_data = run.epochs > 1 or bool(available and unique_tokens)

    return Budget(
        **asdict(bill),
        params=_whole(params),
        active_params=_whole(run.active_params),
        tokens=_whole(run.tokens),
        unique_tokens=_whole(run.unique_tokens),
        epochs=run.epochs,
        basis=run.basis,
        available_flops=available,
        state_bytes=_whole(memory.state_bytes),
        min_gpus=memory.min_gpus,
        lower_mfu=replace(fleet, mfu=_lower_mfu(fleet.mfu)).bill(run.flops, run.tokens),
        ideal=ideal,
        overrun=_overrun(ideal),
        memory=memory,
        scaling=judge_scaling(law, run) if run.tokens else None,
        repeats=judge_repeats(run) if run.tokens and limited_by_data else None,
        attention=_attention(settings, model, run, fleet),
        failures=fleet.failures(bill),
        raw=None if raw_tokens is None else _raw_corpus(raw_tokens, run, bill, fleet),
        model=model,
        device=device,
        settings=settings,
    )


def check(settings: BudgetSettings) -> None:
    """Raise now any BudgetError that `estimate(settings, tokens=...)` would raise later.

    Call it before the work of counting a corpus.
    """
    _resolve(settings, None, corpus=True)


def _resolve(
    settings: BudgetSettings, model: Model | None, *, corpus: bool
) -> tuple[Device, Fleet, Model | None]:
    if corpus and settings.tokens:
        raise BudgetError(
            "--tokens cannot be given with a corpus, whose own count is used; "
            "to read more or less of it, use --epochs"
        )
    sized = (settings.params or settings.model) and (corpus or settings.tokens) and settings.epochs
    if sized and settings.compute_flags:
        raise BudgetError(
            f"the model, the tokens and --epochs already fix the compute, and so does "
            f"{settings.compute_flags[0]}; leave out the one that you want solved for"
        )
    device = choose_device(settings)
    fleet = build_fleet(settings, device)
    return device, fleet, (model or load_model(settings.model)) if settings.model else None


def _check_counts(tokens: int | None, raw_tokens: int | None) -> None:
    if tokens is not None and not 0 <= tokens <= 1e40:
        raise BudgetError(f"tokens is {tokens}, which is not a count of tokens")
    if raw_tokens is not None and (tokens is None or not tokens <= raw_tokens <= 1e40):
        raise BudgetError(
            f"raw_tokens is {raw_tokens}, and needs a count of cleaned tokens that is no larger"
        )


def _available_flops(settings: BudgetSettings, fleet: Fleet, *, sized: bool) -> float | None:
    if settings.flops:
        return settings.flops
    if settings.spend:
        return fleet.flops_for_dollars(settings.spend)
    return fleet.flops_by_deadline() if settings.fill_deadline or not sized else None


def _lower_mfu(mfu: float) -> float:
    """Ten points lower, or half where that would leave nothing."""
    lower = round(mfu - 0.1, 12)
    return lower if lower > 0 else mfu / 2


def _overrun(ideal: Bill) -> Overrun:
    ratios = overruns()
    low, high = ratios[0], ratios[-1]
    return Overrun(
        runs=len(ratios),
        ratio=(low, high),
        days=(ideal.days * low, ideal.days * high),
        cost_usd=(ideal.cost_usd * low, ideal.cost_usd * high),
    )


def _attention(
    settings: BudgetSettings, model: Model | None, run: Allocation, fleet: Fleet
) -> Attention | None:
    layers = model.layers if model else settings.layers
    width = model.attention_width if model else settings.hidden_size
    if not (settings.context and layers and width and run.tokens):
        return None
    per_token = 12 * layers * width * settings.context
    return Attention(
        context=settings.context,
        layers=layers,
        width=width,
        flops_per_token=per_token,
        share_of_6nd=per_token / (6 * run.active_params),
        bill=fleet.bill(run.flops + per_token * run.tokens, run.tokens),
    )


def _raw_corpus(raw_tokens: int, run: Allocation, cleaned: Bill, fleet: Fleet) -> RawCorpus:
    raw_run = replace(run, unique_tokens=raw_tokens)
    raw = fleet.bill(raw_run.flops, raw_run.tokens)
    return RawCorpus(
        tokens=_whole(raw_run.tokens),
        flops=raw.flops,
        days=raw.days,
        cost_usd=raw.cost_usd,
        saved_tokens=_whole(raw_run.tokens - run.tokens),
        saved_flops=raw.flops - cleaned.flops,
        saved_days=raw.days - cleaned.days,
        saved_cost_usd=raw.cost_usd - cleaned.cost_usd,
        saved_share=1 - run.unique_tokens / raw_tokens if raw_tokens else 0.0,
    )


def _whole(count: float) -> float:
    """A count as an int when it is exactly one, so that JSON shows 15000000000 without a point."""
    return int(count) if count == int(count) and count < 2**53 else count
