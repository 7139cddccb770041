"""A stored report with another budget, or with its excerpts taken out."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from budget import BudgetSettings, estimate

_COMPUTE = ("flops", "spend", "fill_deadline")
# The stored settings that a newly given one takes the place of, since they would contradict it.
_REPLACES = {
    "params": ("model", "active_params"),
    "model": ("params", "active_params", "layers", "hidden_size"),
    "accelerator": ("peak_tflops", "gpu_memory_gb"),
    **dict.fromkeys(_COMPUTE, _COMPUTE),
}
_FAILURES = ("mtbf_gpu_hours", "checkpoint_seconds", "restart_seconds")


def with_budget(report: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The report with its budget worked out again, from `given` over its own budget settings."""
    stored = report.get("budget", {}).get("settings", {})
    replaced = {name for option in given for name in _REPLACES.get(option, ())}
    if given.get("goodput", "estimate") != "estimate":
        replaced.update(_FAILURES)
    if "params" in given and stored.get("model"):
        replaced.add("context")  # the model was what sized its attention
    kept = {name: value for name, value in stored.items() if name not in replaced}
    tokens = report["dedup"]["tokens"]
    settings = BudgetSettings.model_validate(kept | dict(given))
    budget = estimate(settings, tokens=tokens["kept"], raw_tokens=tokens["input"])
    return report | {"budget": budget.to_dict()}


def without_excerpts(report: dict[str, Any]) -> dict[str, Any]:
    """The report as a run with --no-excerpts would have stored it."""
    report = deepcopy(report)
    findings = report["dedup"]["findings"]
    for cluster in findings["clusters"]:
        cluster["excerpt"] = None
    for pair in findings["pairs"]:
        pair["difference"] = None
    report["run"]["settings"]["excerpts"] = False
    return report
