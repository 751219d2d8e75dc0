import pytest

from murphy.errors import ValidationError
from murphy.procedures.interfaces import NONE
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import OUTCOMES, build_observations, compute_stats
from tests.support.scenarios import Scenario
from tests.support.simulation import create_procedure

GAUSSIAN = OUTCOMES["gaussian"]
THRESHOLD = {"type": "threshold", "of": "min", "threshold": 0.5}


@pytest.mark.parametrize(
    ("of", "totals", "verdict", "arm"),
    [
        ("min", [50, -50], "below", 1),
        ("min", [50, 50], "above", NONE),
        ("max", [50, -50], "above", 0),
        ("max", [-50, -50], "below", NONE),
        ("min", [-18] * 4, "below", NONE),
    ],
)
def test_verdict_and_named_arm(of, totals, verdict, arm):
    procedure = Scenario(GAUSSIAN, 0, totals, of=of).build_procedure()
    evaluation = procedure.rule.evaluate_evidence(
        procedure.create_state(1), build_observations(*(SufficientStats(50, x) for x in totals))
    )
    assert evaluation == (procedure.hypotheses.verdicts.index(verdict), arm, 1)


def test_a_finished_arm_stays_finished():
    procedure = Scenario(GAUSSIAN, 0, [1, 1]).build_procedure()
    state, later = (
        procedure.create_state(1),
        build_observations(SufficientStats(90, 10), SufficientStats(50, 50)),
    )
    assert (
        procedure.rule.evaluate_evidence(
            state, build_observations(SufficientStats(50, 50), SufficientStats(0, 0))
        ).verdict
        == NONE
    )
    assert procedure.rule.evaluate_evidence(procedure.create_state(1), later).verdict == NONE
    assert procedure.rule.evaluate_evidence(
        state, later
    ).verdict == procedure.hypotheses.verdicts.index("above")
    assert procedure.rule.compute_intervals(state, later).overall[0] == 0


def test_a_tolerance_weakens_the_claim():
    procedure = Scenario(GAUSSIAN, 0.2, [0], epsilon=0.1).build_procedure()
    assert procedure.hypotheses.describe_verdict("below", None).startswith(
        "The lowest mean is below 0.3 "
    )
    assert procedure.hypotheses.describe_verdict("above", None).startswith(
        "The lowest mean is above 0.1 "
    )


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_a_tie_is_mentioned_only_without_a_tolerance(epsilon):
    assumptions = (
        Scenario(GAUSSIAN, 0, [0], epsilon=epsilon).build_procedure().hypotheses.list_assumptions()
    )
    assert any("exactly the threshold" in line for line in assumptions) == (epsilon == 0)


def test_a_run_of_equal_values_is_explained_and_decides_nothing():
    procedure = Scenario(OUTCOMES["student"], 1, [0]).build_procedure()
    observed = build_observations(compute_stats([0.1] * 1000))
    assert procedure.rule.evaluate_evidence(procedure.create_state(1), observed).verdict == NONE
    assert "too alike" in procedure.rule.describe_unusable_data(observed)
    assert (
        procedure.rule.describe_unusable_data(build_observations(compute_stats([0, 1] * 20)))
        is None
    )


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("bernoulli", {"question": THRESHOLD | {"threshold": 1}}, "Give a threshold"),
        ("poisson", {"epsilon": 0.5}, "Lower epsilon"),
        ("bounded", {"stopping": {"rule": "box"}}, "Use the mixture rule"),
        ("student", {"stopping": {"rule": "mixture", "expected_effect": 1}}, "Give outcome.sigma"),
    ],
)
def test_invalid_designs_are_rejected(name, change, message):
    with pytest.raises(ValidationError, match=message):
        create_procedure(**{"question": THRESHOLD, "arms": 1, "outcome": OUTCOMES[name]} | change)
