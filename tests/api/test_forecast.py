"""The status's estimate of what a test still needs."""

import pytest

from tests.support.client import build_threshold, build_totals


def build_totals_at_rate(count, rate=0.55):
    return build_totals("a", count, round(count * rate))


def test_the_estimate_is_slightly_under_what_noiseless_data_takes(api):
    test = api.create_test(arms=["a"])
    assert test.get_status()["forecast"] is None
    test.report(build_totals_at_rate(400))
    forecast = test.get_status()["forecast"]
    assert not forecast["verdict_unlikely"]
    remaining = forecast["remaining_observations"]
    assert test.report(build_totals_at_rate(int(remaining)))["status"] == "running"
    assert test.report(build_totals_at_rate(int(0.5 * remaining)))["status"] == "stopped"
    assert test.get_status()["forecast"] is None


def test_a_mean_at_the_threshold_needs_an_epsilon_or_a_maximum(api):
    def get_forecast(**fields):
        test = api.create_test(arms=["a"], **fields)
        test.report(build_totals_at_rate(1000, 0.5))
        return test.get_status()["forecast"]

    endless, tolerant = get_forecast(), get_forecast(epsilon=0.02)
    # The gap may be real but small, and then a test without a maximum ends.
    assert (endless["remaining_observations"], endless["verdict_unlikely"]) == (None, False)
    assert "epsilon" in endless["detail"]
    # By ln(1/δ)/d(0.5, 0.52), about 3,700 is the least that any rule needs.
    assert 2700 < tolerant["remaining_observations"] < 12_000
    assert not tolerant["verdict_unlikely"]
    assert get_forecast(stopping={"max_observations": 1500})["verdict_unlikely"]
    assert not get_forecast(stopping={"max_observations": 20_000})["verdict_unlikely"]


def create_with_missing_outcomes(api, clock, rates, size, **fields):
    """A tenth of each arm's outcomes are missing. The rest succeed at exactly the arm's rate."""
    outcome = {"window_seconds": 60, "default": "missing"}
    test = api.create_test(arms=list(rates), outcome=outcome, seed=1, **fields)
    assigned, outcomes = test.assign(size), []
    for arm, rate in rates.items():
        reported = [item["id"] for item in assigned if item["arm"] == arm]
        del reported[::10]
        successes = round(rate * len(reported))
        outcomes += [
            {"assignment": name, "value": at < successes} for at, name in enumerate(reported)
        ]
    test.report(outcomes)
    clock.advance(100)
    return test


@pytest.mark.parametrize(
    ("rates", "fields"),
    [
        ({"a": 0.53}, {}),
        ({"a": 0.52}, {"epsilon": 0.005}),
        ({"a": 0.53}, {"stopping": {"max_observations": 9000}}),
        ({"a": 0.3, "b": 0.35}, {"question": {"type": "beats_control", "control": "a"}}),
    ],
)
def test_missing_outcomes_are_reported_when_they_prevent_a_verdict(api, clock, rates, fields):
    test = create_with_missing_outcomes(api, clock, rates, 1000 * len(rates), **fields)
    forecast = test.get_status()["forecast"]
    assert forecast["remaining_observations"] is None
    assert "vouch" in forecast["detail"]
    assert "epsilon" not in forecast["detail"]
    forecast = test.post("vouch")["forecast"]
    assert forecast["remaining_observations"]
    assert not forecast["verdict_unlikely"]


def test_losses_that_outweigh_any_plausible_effect_make_a_verdict_unlikely(api, clock):
    test = create_with_missing_outcomes(api, clock, {"a": 0.52}, 6000)
    assert test.get_status()["forecast"]["verdict_unlikely"]


def test_open_windows_with_only_conversions_do_not_bias_the_estimate(api, clock):
    outcome = {"window_seconds": 60, "default": 0}
    test = api.create_test(arms=["a"], question=build_threshold("max", 0.1), outcome=outcome)
    test.report_value(test.assign(1000)[8::9], 1)
    clock.advance(100)
    before = test.get_status()["forecast"]["remaining_observations"]
    test.report_value(test.assign(1000)[8::9], 1)
    after = test.get_status()["forecast"]["remaining_observations"]
    assert after == pytest.approx(before, rel=0.2)


def test_a_zero_effect_is_not_attributed_to_missing_outcomes(api, clock):
    detail = create_with_missing_outcomes(api, clock, {"a": 0.5}, 1000).get_status()["forecast"][
        "detail"
    ]
    assert "epsilon" in detail
    assert "vouch" not in detail


def test_the_estimate_allows_for_future_missing_outcomes(api, clock):
    def get_status_at_size(size):
        return create_with_missing_outcomes(
            api, clock, {"a": 0.6}, size, question=build_threshold("max", 0.5)
        ).get_status()

    early = get_status_at_size(500)
    needed = (early["observations"] + early["forecast"]["remaining_observations"]) / 0.9
    assert get_status_at_size(int(0.75 * needed))["status"] == "running"
    assert get_status_at_size(int(1.4 * needed))["status"] == "stopped"


@pytest.mark.parametrize("assigned_by", ["service", "caller"])
@pytest.mark.parametrize(
    "outcome",
    [
        {"family": "gaussian"},
        {"family": "gaussian", "sigma": 1},
        {"family": "poisson"},
        {"family": "exponential"},
        {"family": "bounded", "low": 0, "high": 10},
    ],
)
def test_the_estimate_for_a_comparison_of_each_family(api, outcome, assigned_by):
    question = {"type": "beats_control", "control": "a"}
    test = api.create_test(question=question, outcome=outcome, assigned_by=assigned_by)

    def report_totals(size):
        fields = {"variance": 1.0}
        if assigned_by == "service":
            fields["allocation"] = test.get("allocation")["version"]
        count = size // 2
        means = {"a": 1.0, "b": 1.05}
        totals = [build_totals(arm, count, round(count * means[arm]), **fields) for arm in means]
        return test.report(totals)["status"]

    report_totals(2000)
    remaining = test.get_status()["forecast"]["remaining_observations"]
    assert report_totals(remaining) == "running"
    assert report_totals(remaining // 2) == "stopped"
