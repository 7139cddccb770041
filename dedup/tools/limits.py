"""What `pairs` takes. Apart from it, so that its help can say so without loading Numba."""

MAX_PAIRS_DOCUMENTS = 100_000
MAX_PAIRS_BYTES = 250 * 10**6
DEFAULT_THRESHOLDS = (0.8, 0.6, 0.5)
