"""Estimates from simulated runs, with their Monte Carlo errors.

The size of a run that was cut short is right-censored. An estimate that needs it is None.
"""

from math import ceil, inf, sqrt

import numpy as np
from scipy.special import betaincinv

from murphy.json_values import Json
from murphy.stats.arrays import Bools, Floats

_BIN_COUNT = 20
_QUANTILES = {"p10": 0.1, "median": 0.5, "p90": 0.9, "p99": 0.99}


def compute_share_error(share: float, runs: int) -> float:
    return sqrt(share * (1 - share) / runs)


def compute_share_interval(min_count: int, max_count: int, runs: int) -> list[float]:
    """The 95% Clopper-Pearson interval, which is valid even at a count of zero."""
    return [
        float(betaincinv(min_count, runs - min_count + 1, 0.025)) if min_count else 0.0,
        float(betaincinv(max_count + 1, runs - max_count, 0.975)) if max_count < runs else 1.0,
    ]


def _estimate_quantile(known: Floats, runs: int, level: float) -> tuple[int | None, float | None]:
    """`known` is the smallest sizes, in order. The error comes from the rank's binomial spread."""
    spread = sqrt(runs * level * (1 - level))
    low, middle, high = (
        min(max(ceil(runs * level + side * spread - 1e-9), 1), runs) - 1 for side in (-1, 0, 1)
    )
    return (
        int(known[middle]) if middle < len(known) else None,
        float(known[high] - known[low]) / 2 if runs > 1 and high < len(known) else None,
    )


def _build_histogram(sizes: Floats, runs: int) -> list[Json]:
    if not sizes.size:
        return []
    min_size = int(sizes.min())
    width = int(sizes.max() - min_size) // _BIN_COUNT + 1
    counts = np.bincount((sizes.astype(np.int64) - min_size) // width).tolist()
    return [
        {
            "low": min_size + index * width,
            "high": min_size + (index + 1) * width - 1,
            "share": n / runs,
        }
        for index, n in enumerate(counts)
    ]


def summarize_sizes(sizes: Floats, cut_short: Bools) -> Json:
    runs, is_complete = len(sizes), not cut_short.any()
    finished = np.sort(sizes[~cut_short])
    known = finished[finished <= sizes.min(where=cut_short, initial=inf)]
    quantiles = {name: _estimate_quantile(known, runs, level) for name, level in _QUANTILES.items()}
    return {
        "mean": float(sizes.mean()) if is_complete else None,
        "standard_error": float(sizes.std(ddof=1)) / sqrt(runs)
        if is_complete and runs > 1
        else None,
        "mean_at_least": float(sizes.mean()),
        **{name: value for name, (value, _) in quantiles.items()},
        "quantile_errors": {name: error for name, (_, error) in quantiles.items()},
        "histogram": _build_histogram(finished, runs),
    }


def estimate_allocation(counts: Floats) -> tuple[list[float], list[float | None]]:
    """Each arm's share of all the assignments, and the error of that ratio."""
    runs, sizes = len(counts), counts.sum(axis=1, keepdims=True)
    total = max(sizes.sum(), 1)
    shares = counts.sum(axis=0) / total
    if runs == 1:
        return shares.tolist(), [None] * len(shares)
    errors = (counts - shares * sizes).std(axis=0, ddof=1) * sqrt(runs) / total
    return shares.tolist(), errors.tolist()
