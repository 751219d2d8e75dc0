"""The stored state is what the log says, and the log and the seed replay the test."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from murphy.engine.commands import Cancel, ChangeStatus, ReportAndAssign
from murphy.procedures.registry import build_procedure, load_design
from tests.support.client import build_threshold, build_totals
from tests.support.oracle import Oracle
from tests.support.simulation import simulate_runs
from tests.support.storage import apply_in_one_transaction, load_state

ARMS = list("abc")
MODELS = [{}, {"family": "gaussian", "sigma": 1}, {"family": "bounded", "low": 0, "high": 1}]


class RandomCaller:
    """Sends random commands, some of them invalid."""

    def __init__(self, rng, rate):
        self.rng, self.rate, self.assigned = rng, rate, []

    def draw_value(self):
        return float(self.rng.random() < self.rate)

    def draw_totals(self, arm, count, before=(0, 0), mode="increment"):
        n, total = before[0] + count, before[1] + sum(self.draw_value() for _ in range(count))
        return build_totals(arm, n, total, mode, variance=total * (1 - total / n) / max(n - 1, 1))

    def draw_outcome(self, oracle):
        rng, index = self.rng, self.rng.randrange(len(ARMS))
        if self.assigned and rng.random() < 0.6:
            assigned = rng.choice(self.assigned[-6:])
            name = (
                {"unit": assigned["unit"]} if "unit" in assigned else {"assignment": assigned["id"]}
            )
            return name | {"value": self.draw_value()}
        seen = oracle.compute_observations().seen.select_at((0, index))
        return rng.choice(
            [
                {"arm": ARMS[index], "value": self.draw_value(), "id": str(rng.randrange(20))},
                self.draw_totals(ARMS[index], rng.randint(1, 3)),
                self.draw_totals(ARMS[index], 2, (int(seen.n), float(seen.total)), "cumulative"),
            ]
        )

    def draw_command(self, oracle):
        rng = self.rng
        (kind,) = rng.choices(["ask", "report", "all", "cancel", "change_status"], [6, 12, 1, 2, 1])
        if kind == "change_status":
            return ChangeStatus(action=rng.choice(["pause", "resume", "resume", "resume"]))
        if kind == "cancel" and self.assigned:
            return Cancel(assignment=rng.choice(self.assigned[-6:])["id"])
        if kind == "all":
            waiting = Counter(oracle.open.values())
            return ReportAndAssign(outcomes=[self.draw_totals(*each) for each in waiting.items()])
        outcomes = [self.draw_outcome(oracle) for _ in range(rng.randint(kind == "report", 2))]
        units = [rng.choice([None, f"u{rng.randrange(40)}"]) for _ in range(rng.randint(1, 3))]
        return ReportAndAssign(outcomes=outcomes, units=units if kind == "ask" else [])


def check_history(api, store, clock, seed):
    """Returns the kinds of entry that the history logged."""
    rng = Random(seed)
    window = {"window_seconds": 12, "grace_seconds": 2, "default": rng.choice([0, "missing"])}
    test = api.create_test(
        question=build_threshold(rng.choice(["min", "max"])),
        arms=ARMS,
        outcome=MODELS[seed % 3] | (window if seed % 2 else {}),
        sampling={"rule": rng.choice(["murphy", "thompson", "lcb", "uniform"])},
        stopping={"min_observations": rng.choice([0, 30])},
        seed=seed,
    )
    caller, log = RandomCaller(rng, rng.choice([0.2, 0.5, 0.8])), test.get_log()
    oracle = Oracle(log[0]["data"], seed)
    for _ in range(40):
        clock.advance(rng.choice([0, 1, 3]))
        commands = [caller.draw_command(oracle) for _ in range(rng.randint(1, 4))]
        responses = [
            each
            for each in apply_in_one_transaction(store, test.id, commands)
            if type(each) is dict
        ]
        caller.assigned += [
            each for response in responses for each in response.get("assignments", [])
        ]
        entries = store.reader.list_log_entries(test.id, 1000, len(log))["entries"]
        log += entries
        for entry in entries:
            oracle.apply_entry(entry["kind"], entry["data"])
        accepted = sum(response.get("accepted", 0) for response in responses)
        assert accepted == sum(entry["kind"] in ("outcome", "revised") for entry in entries)
        state = load_state(store, test.id)
        for stored, rebuilt in zip(state.observed, oracle.compute_observations(), strict=True):
            np.testing.assert_allclose(stored, rebuilt, atol=1e-9, err_msg=f"seed {seed}")
        assert (state.decision is None) == (oracle.verdict is None)
    return {entry["kind"] for entry in log}


def test_random_histories_agree_with_the_oracle(api, store, clock):
    kinds = set().union(*(check_history(api, store, clock, seed) for seed in range(18)))
    assert kinds >= {"outcome", "pooled", "cancelled", "expired", "late", "paused", "decided"}


def test_the_prefix_does_not_depend_on_how_commands_were_grouped(api, store):
    """The log does not record the groups, so a replay could not follow them."""
    prefixes = []
    for together in (True, False):
        test = api.create_test(arms=ARMS, sampling={"rule": "lcb"})
        test.assign(3)
        commands = [
            ReportAndAssign(outcomes=[{"arm": "a", "value": 1.0}]),
            ReportAndAssign(outcomes=[build_totals("b", 2, 1.0)]),
        ]
        for group in [commands] if together else [[each] for each in commands]:
            apply_in_one_transaction(store, test.id, group)
        prefixes.append(load_state(store, test.id).observed.prefix.n.tolist())
    assert prefixes == [[[1, 0, 0]]] * 2


@pytest.mark.parametrize("sampler", ["murphy", "thompson", "lcb", "uniform"])
def test_a_live_test_draws_as_run_0_of_its_simulation(api, sampler):
    test = api.create_test(
        question=build_threshold("min", 0),
        arms=ARMS,
        outcome={"family": "gaussian", "sigma": 1},
        sampling={"rule": sampler},
        seed=5,
    )
    procedure, history = (
        build_procedure(load_design(test.get_log("created")[0]["data"]["design"])),
        [],
    )

    def draw_outcomes(played, uniforms):
        values = np.array([0.8, 1.0, 1.5])[played] + uniforms - 0.5
        history.append((ARMS[played[0]], values[0]))
        return values

    runs = simulate_runs(procedure, draw_outcomes, runs=3, seed=5, cap=500)
    arms, values = zip(*history[: int(runs.counts[0].sum())], strict=True)
    outcomes = iter(values)
    assert test.run_until_stopped(lambda _: next(outcomes)) == list(arms)
    assert (
        test.get_status()["decision"]["verdict"]
        == procedure.hypotheses.verdicts[runs.verdict[0]]
        == "above"
    )
