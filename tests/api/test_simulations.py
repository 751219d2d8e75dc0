"""Planning a test by simulation."""

import json
from math import log

import numpy as np
import pytest
from click.testing import CliRunner

from murphy.api.schemas.simulations import SimulationRequest
from murphy.cli import main
from murphy.procedures.registry import QUESTIONS
from murphy.simulation import planning
from murphy.stats.streams import Streams
from tests.support.client import build_design, build_threshold, get_error_pointers
from tests.support.storage import REVIEW_POOL, run_due_reviews

MEANS = {"a": 0.15, "b": 0.85, "c": 0.9}
ARMS = list(MEANS)
STRUCTURE = {"experiments": [{"id": arm, "cost": 1} for arm in ARMS], "goal": {"or": ARMS}}
TREE = {"max": ["a", {"min": ["b", "c"]}]}
DESIGNS = {
    "threshold": build_design(arms=ARMS),
    "tree_threshold": {"question": {"type": "threshold", "tree": TREE, "threshold": 0.5}},
    "best_move": {"question": {"type": "best_move", "tree": TREE}},
    "best_strategy": {
        "question": {"type": "best_strategy", "structure": STRUCTURE},
        "epsilon": 0.7,
    },
    "best_arm": {"question": {"type": "best_arm"}, "arms": ARMS, "epsilon": 0.3},
    "beats_control": {"question": {"type": "beats_control", "control": "a"}, "arms": ARMS},
    "fixed_split": {
        "question": {"type": "best_arm", "goal": "min", "control": "b"},
        "arms": ARMS,
        "sampling": {"rule": "fixed", "weights": {"a": 2, "b": 1, "c": 1}},
    },
}
DOSES = [{"id": arm, "dose": dose} for dose, arm in enumerate(ARMS, 1)]
GUARDED = {
    name: {
        "question": question,
        "arms": DOSES,
        "safety": {"target": 0.3, "cohort_size": 3},
        "stopping": {"max_observations": 50},
    }
    for name, question in {
        "tolerated_dose": {"type": "tolerated_dose", "target": 0.3},
        "threshold": build_threshold("max", 0.5),
        "best_arm": {"type": "best_arm", "goal": "min"},
        "beats_control": {"type": "beats_control", "control": "a"},
    }.items()
}
NORMAL = {"family": "gaussian", "sigma": 1}
BOUNDED = {"family": "bounded", "low": 0, "high": 1}


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "murphy.db")


def build_request(**fields):
    return {"test": build_design(), "means": {"a": 0.3, "b": 0.8}, "runs": 200} | fields


def run_simulation(**fields):
    return planning.run_simulation(SimulationRequest().load(build_request(**fields)))


@pytest.mark.parametrize("kind", QUESTIONS)
def test_every_registered_question_can_be_simulated(api, kind):
    test = (GUARDED | DESIGNS)[kind]
    means = {"a": 0, "b": 0, "c": 0.1} if kind == "tolerated_dose" else MEANS
    response = api.post("/v1/simulations", build_request(test=test, means=means, runs=4))
    assert (response["cut_short"], response["error_rate"]) == (0, 0)
    assert response["verdicts"]["inconclusive"] == 0
    assert sum(response["verdicts"].values()) == pytest.approx(1)
    assert sum(response["allocation"].values()) == pytest.approx(1)


def run_live_test(api, store, test_design, batch, delay):
    """Follow the simulator's protocol over HTTP. Returns the status, allocation and size."""
    test = api.get_handle(api.post("/v1/tests", test_design, expect=201)["id"])
    noise = (
        Streams.from_seed(f"outcomes {test_design['seed']}")
        .draw_uniforms(range(1, 1000), 1)
        .ravel()
    )
    played, waiting = [], []
    for now in range(batch, 1000, batch):
        run_due_reviews(store)
        response = test.post("assignments", {"count": batch})
        if response["status"] == "stopped":
            break
        for item in response["assignments"]:
            value = bool(noise[len(played)] < MEANS[item["arm"]])
            played.append(item["arm"])
            due = len(played) + delay * (not value)
            waiting.append((due, {"assignment": item["id"], "value": value}))
        if ready := [outcome for due, outcome in waiting if due <= now]:
            test.report(ready)
        waiting = [item for item in waiting if item[0] > now]
    return test.get_status(), {arm: played.count(arm) / len(played) for arm in ARMS}, len(played)


@pytest.mark.parametrize("name", sorted({*DESIGNS, *(QUESTIONS.keys() - GUARDED.keys())}))
@pytest.mark.parametrize(
    ("stopping", "batch", "delay"),
    [({}, 1, 0), ({"min_observations": 150}, 7, 9), ({"max_observations": 26}, 4, 9)],
)
def test_one_seed_gives_one_path_live_and_simulated(
    api, store, monkeypatch, name, stopping, batch, delay
):
    monkeypatch.setattr(REVIEW_POOL, "run_job", lambda call, *args, timeout: call(*args))
    test_design = DESIGNS[name] | {"seed": 3, "stopping": stopping}
    status, allocation, size = run_live_test(api, store, test_design, batch, delay)
    by_value = [{"at_most": 0, "assignments": delay}]
    response = run_simulation(
        test=test_design, means=MEANS, runs=1, batch=batch, delay={"by_value": by_value}
    )
    assert (response["observations"]["mean"], response["allocation"]) == (size, allocation)
    assert response["verdicts"][status["decision"]["verdict"]] == 1
    named = [name for name, share in response["answers"].items() if share]
    assert (named or [None]) == [status["decision"]["arm"]]


def run_live_trial(api, test_design, means, rates):
    """Run with the simulator's random numbers. Returns the status and the patient counts."""
    test = api.get_handle(api.post("/v1/tests", test_design, expect=201)["id"])
    noise = iter(
        Streams.from_seed(f"outcomes {test_design['seed']}").draw_uniforms(range(1, 100), 2)[0]
    )
    patients = dict.fromkeys(ARMS, 0)
    while cohort := test.assign(20):
        outcomes = []
        for item, (for_value, for_toxicity) in zip(cohort, noise, strict=False):
            arm = item["arm"]
            patients[arm] += 1
            toxicity = {"toxicity": bool(for_toxicity < rates[arm])} if rates else {}
            value = bool(for_value < means[arm])
            outcomes.append({"assignment": item["id"], "value": value, **toxicity})
        test.report(outcomes)
    return test.get_status(), patients


@pytest.mark.parametrize("name", GUARDED)
@pytest.mark.parametrize(
    ("seed", "rates"),
    [(1, [0, 0, 0]), (2, [0.05, 0.3, 0.5]), (3, [0, 0.95, 0.95]), (4, [0.9, 0.9, 0.9])],
)
def test_one_seed_gives_one_trial_live_and_simulated(api, name, seed, rates):
    test, rates = GUARDED[name] | {"seed": seed}, dict(zip(ARMS, rates, strict=True))
    scenario = (
        {"means": rates} if name == "tolerated_dose" else {"means": MEANS, "toxicities": rates}
    )
    status, patients = run_live_trial(api, test, scenario["means"], scenario.get("toxicities"))
    response, decision = run_simulation(test=test, runs=1, **scenario), status["decision"]
    assert response["patients"] == patients
    assert response["toxicities"] == {arm["id"]: arm["toxicities"] for arm in status["arms"]}
    assert response["verdicts"][decision["verdict"]] == 1
    assert ([arm for arm in ARMS if response["answers"][arm]] or [None]) == [decision["arm"]]
    assert [arm for arm in ARMS if response["certified"][arm]] == status["trial"]["certified"]
    assert response["safety_stops"] == (decision["reason"] == "safety")
    assert response["closed_arm_stops"] == (decision["reason"] == "closed_arms")


def test_safety_stops_match_their_exact_probability():
    test = GUARDED["tolerated_dose"] | {"stopping": {"max_observations": 6}}
    response = run_simulation(test=test, means={"a": 0.5, "b": 0.5, "c": 0.5}, runs=20_000)
    # 1TTT; or 1NNT 1TTT; or 1NTT and then two or more.
    exact = 1 / 8 + 3 / 8 * 1 / 8 + 3 / 8 * 1 / 2
    assert response["safety_stops"] == pytest.approx(exact, abs=0.01)
    assert response["patients"] == pytest.approx({"a": 5.25, "b": 0.375, "c": 0}, abs=0.03)


def test_the_command_prints_a_trials_characteristics():
    report = CliRunner().invoke(main, ["simulate", "examples/dose-planning.yaml", "--runs", "50"])
    assert "Safety stops: 0.0%" in report.stdout
    assert "Toxicities" in report.stdout


def test_the_bounds_of_one_low_normal_arm():
    test = build_design(question=build_threshold("min", 0), outcome=NORMAL)
    response = run_simulation(test=test, means={"a": -1, "b": 1})
    assert response["characteristic_time"] == pytest.approx(2)
    assert response["lower_bound"] == pytest.approx(2 * 0.9 * log(19))
    assert response["oracle_weights"] == {"a": 1, "b": 0}
    assert response["observations"]["mean"] > response["lower_bound"]


def test_sigma_scales_the_data_and_the_bound():
    test = build_design(question=build_threshold("min", 0), outcome={"family": "gaussian"})
    unit = run_simulation(test=test, means={"a": -1, "b": 1}, runs=20)
    wide = run_simulation(test=test, means={"a": -8, "b": 8}, runs=20, sigma=8)
    assert wide["observations"] == unit["observations"]
    assert wide["lower_bound"] == pytest.approx(unit["lower_bound"])


def test_standard_errors_match_the_spread_between_seeds():
    responses = [run_simulation(runs=100, seed=seed, budget=20, batch=4) for seed in range(40)]
    for get_estimate in [
        lambda a: (a["observations"]["mean"], a["observations"]["standard_error"]),
        lambda a: (a["allocation"]["a"], a["standard_errors"]["allocation"]["a"]),
        lambda a: (a["within_budget"], a["standard_errors"]["within_budget"]),
    ]:
        values, errors = np.transpose([get_estimate(response) for response in responses])
        assert values.std(ddof=1) == pytest.approx(errors.mean(), rel=0.3)


def test_a_cap_cuts_runs_short_and_a_maximum_ends_them():
    uncapped, capped = run_simulation(budget=25), run_simulation(cap=25, budget=25)
    ended = run_simulation(test=build_design(stopping={"max_observations": 25}))
    assert 0 < capped["cut_short"] == round(200 * ended["verdicts"]["inconclusive"])
    assert capped["verdicts"]["inconclusive"] == ended["cut_short"] == 0
    sizes = capped["observations"]
    assert (sizes["mean"], sizes["p90"]) == (None, None)
    assert sizes["median"] == uncapped["observations"]["median"]
    assert (
        sizes["mean_at_least"] == ended["observations"]["mean"] < uncapped["observations"]["mean"]
    )
    assert capped["within_budget"] == uncapped["within_budget"] == ended["verdicts"]["above"]


def test_a_time_limit_cuts_runs_short(api):
    response = api.post("/v1/simulations", build_request(time_limit=1e-9, budget=100))
    assert response["cut_short"] == 200
    assert response["observations"]["mean"] is response["within_budget"] is None
    assert response["error_rate_interval"] == [0, 1]
    assert "time limit" in response["notes"][0]


def test_drift_can_make_a_verdict_wrong():
    for drift in [
        {"step": {"change": 0.5, "after": 2}},
        {"swing": {"amplitude": 0.4, "period": 800}},
    ]:
        response = run_simulation(means={"a": 0.45, "b": 0.45}, drift=drift, batch=10, cap=400)
        assert response["error_rate"] == response["verdicts"]["above"] > 0.9
        assert response["lower_bound"] is None
    assert run_simulation(drift={"step": {"change": -0.3, "after": 10**6}})["error_rate"] == 0


def test_a_verdict_waits_for_the_deciding_arms_outcomes():
    test = build_design(sampling={"rule": "uniform"})
    response = run_simulation(test=test, delay={"assignments": 10, "by_arm": {"b": 200}}, batch=10)
    assert response["observations"]["histogram"][0]["low"] > 210


def test_growing_batches_reach_large_sizes():
    test = build_design(stopping={"min_observations": 100_000})
    response = run_simulation(test=test, runs=3, batch={"growth": 1})
    assert response["observations"]["mean"] == 2**14 + 9 * 10_000


def test_an_ab_test_of_small_rates_needs_no_batch_or_cap():
    test = {"question": {"type": "best_arm"}, "arms": ["a", "b"]}
    response = run_simulation(test=test, means={"a": 0.05, "b": 0.051}, runs=20, time_limit=60)
    assert (response["cut_short"], response["verdicts"]["winner"]) == (0, 1)
    assert response["observations"]["p90"] > 1_000_000
    assert "grows by 5%" in response["notes"][0]


def test_an_ab_test_drawn_outcome_by_outcome_has_fewer_runs_by_default(api):
    body = {"test": DESIGNS["beats_control"], "means": MEANS}
    assert api.post("/v1/simulations", body)["runs"] == 1000
    assert api.post("/v1/simulations", body | {"delay": {"assignments": 5}})["runs"] == 100


def test_a_callers_declared_split_is_simulated():
    sampling = {"rule": "fixed", "weights": {"a": 3, "b": 1}}
    test = build_design(question={"type": "best_arm"}, assigned_by="caller", sampling=sampling)
    response = run_simulation(test=test, means={"a": 0.1, "b": 0.15}, runs=30)
    assert response["allocation"]["a"] == pytest.approx(0.75, abs=0.01)
    assert response["answers"]["b"] > 0.9


@pytest.mark.parametrize(
    "question", [{"type": "best_arm"}, {"type": "beats_control", "control": "a"}]
)
@pytest.mark.parametrize(
    ("fields", "limit"),
    [({"epsilon": 0.1}, "epsilon"), ({"stopping": {"max_observations": 500}}, "max_observations")],
)
def test_a_note_says_when_most_runs_end_through_a_limit(question, fields, limit):
    test = {"question": question, "arms": ["a", "b"], **fields}
    close, apart = (
        " ".join(run_simulation(test=test, means={"a": 0.5, "b": mean}, runs=30)["notes"])
        for mean in (0.49, 0.1)
    )
    assert f"end only through {limit}" in close
    assert "end only through" not in apart


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"means": {"a": 0.1}}, "/means"),
        ({"means": {"a": 0.1, "b": 0.1, "z": 0.1}}, "/means/z"),
        ({"means": {"a": 0.1, "b": 1.5}}, "/means/b"),
        ({"means": {"a": 0.1, "b": "0.5"}}, "/means/b"),
        (
            {"test": build_design(outcome={"family": "exponential"}), "means": {"a": 0, "b": 1}},
            "/means/a",
        ),
        ({"sigma": 1}, "/sigma"),
        ({"toxicities": {"a": 0, "b": 0}}, "/toxicities"),
        ({"test": GUARDED["threshold"], "means": MEANS}, "/toxicities"),
        ({"test": GUARDED["threshold"], "means": MEANS, "toxicities": {"a": 2}}, "/toxicities/a"),
        ({"test": GUARDED["tolerated_dose"], "means": MEANS, "batch": 3}, "/batch"),
        ({"test": build_design(outcome=BOUNDED), "sigma": 0.45}, "/sigma"),
        ({"drift": {"step": {"change": 0.3, "after": 5}}}, "/drift"),
        ({"delay": {"by_arm": {"z": 1}}}, "/delay/by_arm/z"),
        ({"delay": {"assignments": 100_000, "by_arm": {"a": 1}}}, "/delay"),
        ({"runs": 100_001}, "/runs"),
        ({"test": build_design(arms=list(map(str, range(21)))), "runs": 100_000}, "/runs"),
        ({"budget": 11, "cap": 10}, "/budget"),
        ({"test": build_design(question=build_threshold("max", 2))}, "/test/question/threshold"),
        ({"test": build_design(stopping={"min_seconds": 5})}, "/test/stopping/min_seconds"),
        ({"test": build_design(assigned_by="caller")}, "/test/assigned_by"),
        (
            {
                "test": {
                    "question": {
                        "type": "best_strategy",
                        "structure": STRUCTURE,
                        "mode": "searches",
                    },
                    "epsilon": 1,
                }
            },
            "/test/question/mode",
        ),
    ],
)
def test_invalid_requests_name_their_cause(api, fields, pointer):
    assert get_error_pointers(api.post("/v1/simulations", build_request(**fields), expect=422)) == [
        pointer
    ]


def test_the_command_prints_a_report_or_the_api_response(tmp_path):
    path = tmp_path / "plan.json"
    path.write_text(json.dumps(build_request()))

    def run_command(*options):
        return CliRunner().invoke(main, ["simulate", str(path), *options])

    response = run_simulation(runs=50)
    assert json.loads(run_command("--runs", "50", "--json").stdout) == response
    report = run_command("--runs", "50").stdout
    assert f"mean {response['observations']['mean']:.1f}" in report
    assert "█" in report
    rejected = run_command("--runs", "0")
    assert (rejected.exit_code, "/runs" in rejected.stderr) == (1, True)
