"""Finding agents that answer alike: each runs once on shared transcripts, and the answers are compared."""

from bidhall_workers.similarity.comparison import SIMILARITY_THRESHOLD, find_similar_pairs
from bidhall_workers.similarity.fingerprint import (
    Fingerprint,
    FingerprintJob,
    compute_fingerprint,
    estimate_fingerprint_timeout,
)

__all__ = [
    "SIMILARITY_THRESHOLD",
    "Fingerprint",
    "FingerprintJob",
    "compute_fingerprint",
    "estimate_fingerprint_timeout",
    "find_similar_pairs",
]
