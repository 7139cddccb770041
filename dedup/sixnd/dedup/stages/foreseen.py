"""The kernels that a run is likely to call, for a first run to compile ahead."""

from sixnd.dedup.settings import WORDS, DedupSettings


def kernel_modules(settings: DedupSettings) -> list[str]:
    """In the order of their use, but that the slowest to compile must not come last."""
    modules = ["formats.json.marks", "formats.parquet.walk", "text.split"]
    if settings.tokenizer != WORDS:
        modules += "tokens.fragments", "tokens.splinters"
    modules.append("text.marks")
    if settings.benchmark:
        parts = "sieve keys search terms rewordings"
        modules += (f"stages.decontaminate.{part}" for part in parts.split())
    if not settings.exact_only:
        parts = "candidates.buckets verify.rule candidates.rounds verify.lists sets compared"
        modules += ["text.minhash", *(f"stages.near.{part}" for part in parts.split())]
    if settings.cutting:
        parts = "lines boilerplate windows firsts rule offsets edits"
        modules += (f"stages.passages.{part}" for part in parts.split())
    return [f"sixnd.dedup.{module}" for module in modules]
