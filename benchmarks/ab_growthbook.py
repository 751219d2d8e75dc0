"""GrowthBook's sequential test on rates. Run this file to check it against `gbstats` 0.8.0.

That package pins old dependencies, so it needs its own environment. This file needs only NumPy.
"""

import numpy as np

TUNING_SAMPLE_SIZE = 5000


def compute_excess(n_a, successes_a, n_b, successes_b, alpha):
    """How far a's rate is above b's, less the half-width of their confidence sequence."""
    with np.errstate(divide="ignore", invalid="ignore"):
        rate_a, rate_b = successes_a / n_a, successes_b / n_b
        variance = rate_a * (1 - rate_a) / n_a + rate_b * (1 - rate_b) / n_b
        u = (n_a + n_b) * (-2 * np.log(alpha) + np.log(1 - 2 * np.log(alpha))) / TUNING_SAMPLE_SIZE
        width = np.sqrt(variance * 2 * (1 + 1 / u) * np.log(np.sqrt(1 + u) / alpha))
    # The package gives no result while an arm's outcomes are all equal.
    has_variance = (rate_a * (1 - rate_a) > 0) & (rate_b * (1 - rate_b) > 0)
    return np.where(has_variance, rate_a - rate_b - width, -np.inf)


def simulate_winners(rates, delta, batch, cap, runs, seed):
    """An even split until the leader is above every other arm. Gives sizes, and arms or -1."""
    rng, arms = np.random.default_rng(seed), len(rates)
    n, successes = np.zeros((2, runs, arms))
    winner, now = np.full(runs, -1), 0
    while now < cap and (running := np.flatnonzero(winner < 0)).size:
        size = min(batch.compute_size(now), cap - now)
        now += size
        new = rng.multinomial(size, np.full(arms, 1 / arms), len(running))
        n[running] += new
        successes[running] += rng.binomial(new, rates)
        leader = (successes[running] / np.maximum(n[running], 1)).argmax(axis=1)
        top = running[:, None], leader[:, None]
        beaten = (
            compute_excess(
                n[top], successes[top], n[running], successes[running], delta / (arms - 1)
            )
            > 0
        )
        winner[running] = np.where(beaten.sum(axis=1) == arms - 1, leader, -1)
    return n.sum(axis=1), winner


def check_against_gbstats(cases=2000):
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models.statistics import ProportionStatistic

    rng, max_gap, stops = np.random.default_rng(1), 0.0, 0
    for _ in range(cases):
        n = (10 ** rng.uniform(1, 6) * rng.uniform(1, 1.5, 2)).astype(int).tolist()
        successes = rng.binomial(n, rng.uniform(0.005, 0.5) * np.array([1, 1.2])).tolist()
        alpha = 0.05 / rng.integers(1, 20)
        result = SequentialTwoSidedTTest(
            *(
                ProportionStatistic(n=size, sum=total)
                for size, total in zip(n, successes, strict=True)
            ),
            SequentialConfig(difference_type="absolute", alpha=alpha),
        ).compute_result()
        ours = compute_excess(*np.array([n[1], successes[1], n[0], successes[0]], float), alpha)
        if (ours > 0) != (result.ci[0] > 0) or np.isinf(ours) != bool(result.error_message):
            raise SystemExit(f"The decisions differ at sizes {n} with successes {successes}.")
        stops += int(ours > 0)
        if not result.error_message:
            max_gap = max(max_gap, abs(ours - result.ci[0]))
    print(
        f"{cases} decisions agree, {stops} of them stops. Bounds differ by at most {max_gap:.1e}."
    )
    if max_gap > 1e-12:
        raise SystemExit("The bounds differ.")


if __name__ == "__main__":
    check_against_gbstats()
