"""Search solve times over HTTP, and their effect on a live test: python -m benchmarks.search"""

import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import click
import httpx

from benchmarks.speed import designs
from benchmarks.speed.bare_client import BareClient
from benchmarks.speed.servers import list_children, read_peak_megabytes
from murphy.cli.local_server import LocalServer, run_local_server
from murphy.search.parse import parse_structure
from murphy.search.solve import solve_structure
from tests.search.brute_force import compute_optimum

ROUTE = "/v1/search/analyze"


def list_ids(count: int) -> list[str]:
    return [f"e{index}" for index in range(count)]


def build_structure(
    count: int, goal: object, precedence_field: str | None = None, p_range=(0.05, 0.95)
) -> dict:
    experiments = [
        {"id": name, "cost": random.uniform(1, 10), "probability": random.uniform(*p_range)}
        for name in list_ids(count)
    ]
    for index in range(1, count if precedence_field else 0):
        if random.random() < 0.9:
            experiments[index][precedence_field] = [f"e{random.randrange(index)}"]
    return {"experiments": experiments, "goal": goal}


def build_general_structure(count: int) -> dict:
    """Repeats, negation and a threshold, so that only the exhaustive solver applies."""

    def draw_literal(name: str) -> object:
        return name if random.random() < 0.7 else {"not": name}

    ids = list_ids(count)
    terms = [[name, *random.sample([other for other in ids if other != name], 2)] for name in ids]
    goal = {
        "at_least": 2,
        "of": [{"and": list(map(draw_literal, term)), "cost": 1} for term in terms],
    }
    return build_structure(count, goal)


def build_tree(leaves: list[str], kind: str = "or") -> object:
    if len(leaves) == 1:
        return leaves[0]
    cuts = sorted(random.sample(range(1, len(leaves)), min(len(leaves) - 1, random.randint(1, 3))))
    groups = [leaves[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    return {kind: [build_tree(group, "and" if kind == "or" else "or") for group in groups]}


def build_flat_structure(count: int, precedence_field: str | None = None) -> dict:
    return build_structure(count, {"or": list_ids(count)}, precedence_field, p_range=(0, 0.001))


CASES = {
    "Any goal of 4": lambda: build_general_structure(4),
    "Any goal of 15": lambda: build_general_structure(15),
    "Any goal of 17": lambda: build_general_structure(17),
    "And-or tree of 28 leaves": lambda: build_structure(28, build_tree(list_ids(28))),
    "100 of 200": lambda: build_structure(200, {"at_least": 100, "of": list_ids(200)}),
    "Flat, 10,000": lambda: build_flat_structure(10_000),
    "Forest of `after`, 10,000": lambda: build_flat_structure(10_000, "after"),
    "Forest of `requires`, 10,000": lambda: build_flat_structure(10_000, "requires"),
}


def print_solve_times(client: httpx.Client, draws: int) -> None:
    print("| Structure | Median s | Slowest s | Proved optimal | Method |\n|---|---|---|---|---|")
    for name, build in CASES.items():
        responses = [client.post(ROUTE, json={"structure": build()}) for _ in range(draws)]
        reports = [response.raise_for_status().json() for response in responses]
        seconds = [response.elapsed.total_seconds() for response in responses]
        proved = sum(report["optimal"] for report in reports)
        methods = ", ".join(sorted({f"`{report['method']}`" for report in reports}))
        print(
            f"| {name} | {statistics.median(seconds):.2f} | {max(seconds):.2f} "
            f"| {proved} of {draws} | {methods} |"
        )


def print_brute_force_comparison(client: httpx.Client) -> None:
    spec = build_general_structure(11)
    response = client.post(ROUTE, json={"structure": spec})
    parsed, start = parse_structure(spec, []), time.perf_counter()
    solve_structure(parsed, parsed.probabilities, 10)
    solver_seconds, start = time.perf_counter() - start, time.perf_counter()
    expected = compute_optimum(parsed)
    brute_force_seconds = time.perf_counter() - start
    if abs(response.json()["expected_cost"] - expected) > 1e-9:
        raise click.ClickException("The solver disagrees with brute force.")
    request_seconds = response.elapsed.total_seconds()
    print(
        f"\nAt n = 11 brute force takes {brute_force_seconds:.1f} s: "
        f"{brute_force_seconds / solver_seconds:.0f} times as long as the solver, and "
        f"{brute_force_seconds / request_seconds:.0f} times as long as the request."
    )


def print_live_latency(server: LocalServer) -> None:
    with (
        BareClient(server.url, server.key) as live,
        BareClient(server.url, server.key) as other,
        ThreadPoolExecutor(1) as thread,
    ):
        test = designs.create_test(live, designs.build_threshold())
        (assignment,) = designs.create_assignments(live, test, 1)

        def measure_p99_while(is_busy) -> float:
            nonlocal assignment
            seconds = []
            while is_busy():
                start = time.perf_counter()
                assignment = live.next(test, outcome=designs.draw_outcome(assignment))["assignment"]
                seconds.append(time.perf_counter() - start)
            return statistics.quantiles(seconds, n=100)[-1] * 1e3

        end = time.monotonic() + 5
        idle = measure_p99_while(lambda: time.monotonic() < end)
        solving = thread.submit(other.analyze, {"structure": build_general_structure(17)})
        loaded = measure_p99_while(lambda: not solving.done())
        solving.result()
    print(f"A live test's p99 is {idle:.1f} ms alone, and {loaded:.1f} ms beside a goal of 17.")


@click.command(help=__doc__)
@click.option("--draws", default=3, help="Random structures of each kind.")
@click.option("--seed", default=1)
def main(draws: int, seed: int) -> None:
    random.seed(seed)
    with (
        tempfile.TemporaryDirectory() as directory,
        run_local_server(f"{directory}/murphy.db") as server,
        server.create_client() as client,
    ):
        client.post(ROUTE, json={"structure": build_general_structure(3)}).raise_for_status()
        print_solve_times(client, draws)
        print_brute_force_comparison(client)
        print_live_latency(server)
        (worker,) = list_children(server.pid)
        print(f"The solver's peak memory is {read_peak_megabytes(list_children(worker)):.0f} MB.")


if __name__ == "__main__":
    main()
