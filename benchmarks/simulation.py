"""The simulator's speed and memory: many runs together, against the same runs one at a time."""

import resource
from time import process_time

import click
import numpy as np

from murphy.api.schemas.simulations import SimulationRequest
from murphy.simulation.planning import run_simulation

TEN_ARMS = {
    "test": {
        "question": {"type": "threshold", "of": "min", "threshold": 0},
        "arms": list("abcdefghij"),
        "outcome": {"family": "gaussian", "sigma": 1},
    },
    "means": dict(zip("abcdefghij", np.linspace(-1, 1, 10).tolist(), strict=True)),
}
SMALL_GAP = {
    "test": {"question": {"type": "threshold", "of": "max", "threshold": 0.05}, "arms": ["a", "b"]},
    "means": {"a": 0.048, "b": 0.053},
    "batch": {"growth": 0.05},
}
AB = {
    "test": {"question": {"type": "best_arm"}, "arms": ["a", "b"]},
    "means": {"a": 0.05, "b": 0.054},
}


def measure_case(name: str, requests: list[dict]) -> float:
    """Prints a row, and gives the processor time for each observation."""
    loaded = [SimulationRequest().load(request | {"time_limit": 60}) for request in requests]
    start = process_time()
    responses = [run_simulation(request) for request in loaded]
    seconds = process_time() - start
    if any(response["cut_short"] for response in responses):
        raise click.ClickException(f"{name}: a run was cut short.")
    runs = sum(response["runs"] for response in responses)
    mean = np.mean([response["observations"]["mean"] for response in responses])
    wrong = np.mean([response["error_rate"] for response in responses])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(f"| {name} | {runs:,} | {mean:,.1f} | {wrong:.2%} | {seconds:.2f} | {peak:.0f} |")
    return seconds / (runs * mean)


@click.command()
@click.option("--runs", default=10_000, help="Of the ten arms, together.")
@click.option("--singles", default=200, help="Of the ten arms, one at a time.")
def main(runs: int, singles: int) -> None:
    click.echo("| Case | Runs | Mean size | Wrong | Seconds | Peak MB so far |")
    click.echo("| --- |" + " ---: |" * 5)
    together = measure_case("Ten arms", [TEN_ARMS | {"runs": runs}])
    alone = measure_case(
        "One at a time", [TEN_ARMS | {"runs": 1, "seed": n} for n in range(singles)]
    )
    measure_case("Ten arms, delay 20", [TEN_ARMS | {"runs": 1000, "delay": {"assignments": 20}}])
    measure_case("Small gap, growing batches", [SMALL_GAP | {"runs": 200}])
    measure_case("A/B", [AB])
    measure_case("A/B, delay 1,000", [AB | {"delay": {"assignments": 1000}}])
    click.echo(f"\nTogether, an observation costs {alone / together:.0f} times less.")


if __name__ == "__main__":
    main()
