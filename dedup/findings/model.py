"""What the report shows beyond the totals."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Findings:
    """Distributions and samples, of a size that does not grow with the corpus."""
