"""The pages that plan a test and analyse a search, in a real browser."""

import json
import re
from itertools import combinations
from math import ceil, log

import pytest
from playwright.sync_api import expect

from tests.dashboard.support import PHONE_VIEWPORT, has_horizontal_overflow

SPECIAL_NAMES = ["<script>alert(1)</script>", "=1+1", "新しい/ボタン~"]


@pytest.fixture(autouse=True)
def error_statuses(page):
    """The statuses of error responses. A test must remove those that it expects."""
    statuses = []
    page.on(
        "response", lambda response: response.status >= 400 and statuses.append(response.status)
    )
    yield statuses
    assert not statuses


@pytest.fixture
def plan_page(page):
    page.goto("/ui/#/plan")
    return page


@pytest.fixture
def search_page(page):
    page.goto("/ui/#/search")
    return page


def get_field(page, label):
    return page.get_by_label(label, exact=True)


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def get_figure(page, name):
    return page.locator(".key-figures > div").filter(has_text=name).locator("strong")


def submit_form(page, name, route):
    """Click the button `name`. Return the JSON bodies of its request and the response."""
    with page.expect_response(f"**{route}") as captured:
        get_button(page, name).click()
    return captured.value.request.post_data_json, captured.value.json()


def fill_arms(page, means):
    for position, (name, mean) in enumerate(means.items(), 1):
        if position > 2:
            get_button(page, "Add an arm").click()
        get_field(page, f"Arm {position}").fill(name)
        get_field(page, f"Assumed mean of arm {position}").fill(str(mean))


def analyze_structure(page, experiments, goal):
    get_field(page, "Structure").fill(json.dumps({"experiments": experiments, "goal": goal}))
    return submit_form(page, "Analyse", "/v1/search/analyze")[1]


def expect_field_error(page, label, pattern):
    expect(get_field(page, label)).to_have_accessible_description(re.compile(pattern))
    expect(get_field(page, label)).to_be_focused()
    expect(page.locator("[aria-invalid]")).to_have_count(1)


def test_a_test_is_planned_created_and_watched_to_its_verdict(plan_page, live_api):
    plan_page.set_viewport_size(PHONE_VIEWPORT)
    fill_arms(plan_page, dict(zip(SPECIAL_NAMES, [0.1, 0.2, 0.9], strict=True)))
    get_field(plan_page, "Threshold").fill("0.5")
    request, report = submit_form(plan_page, "Simulate", "/v1/simulations")

    assert request["means"] == dict(zip(SPECIAL_NAMES, [0.1, 0.2, 0.9], strict=True))
    expect(get_figure(plan_page, "Median size")).to_have_text(str(report["observations"]["median"]))
    expect(plan_page.locator(".histogram .point")).to_have_count(
        len(report["observations"]["histogram"])
    )
    for name in SPECIAL_NAMES:
        expect(plan_page.get_by_role("cell", name=name, exact=True).last).to_be_visible()
    assert not has_horizontal_overflow(plan_page)

    get_field(plan_page, "Test id").fill("planned")
    plan_page.keyboard.press("Enter")
    plan_page.wait_for_url("**/#/tests/planned")
    expect(plan_page.locator(".badge.running").first).to_be_visible()
    test = live_api.get_handle("planned")
    test.run_until_stopped(lambda arm: int(arm == SPECIAL_NAMES[2]))
    assert test.get_status()["decision"]["verdict"] == "above"
    expect(plan_page.locator(".badge.decided").first).to_be_visible()


def test_only_the_fields_that_apply_are_sent(plan_page):
    get_field(plan_page, "Outcome").select_option("gaussian")
    get_field(plan_page, "Sigma").fill("2")
    get_field(plan_page, "Outcome").select_option("bounded")
    get_field(plan_page, "Greatest value").fill("10")
    get_field(plan_page, "Question").select_option("beats_control")
    get_field(plan_page, "Margin").fill("0.5")
    get_field(plan_page, "Epsilon").fill("0.1")
    get_field(plan_page, "Maximum size").fill("500")
    fill_arms(plan_page, {"dropped": 1, "old": 2, "new": 8})
    get_button(plan_page, "Remove arm 1").click()
    request, report = submit_form(plan_page, "Simulate", "/v1/simulations")
    assert request == {
        "test": {
            "question": {"type": "beats_control", "goal": "max", "control": "old", "margin": 0.5},
            "arms": ["old", "new"],
            "outcome": {"family": "bounded", "low": 0, "high": 10},
            "delta": 0.05,
            "epsilon": 0.1,
            "stopping": {"max_observations": 500},
        },
        "means": {"old": 2, "new": 8},
    }
    expect(plan_page.get_by_text(report["summary"])).to_be_visible()
    expect(plan_page.get_by_text("The form has changed")).to_be_hidden()

    get_field(plan_page, "Question").select_option("best_arm")
    expect(plan_page.get_by_text("The form has changed")).to_be_visible()
    request, report = submit_form(plan_page, "Simulate", "/v1/simulations")
    assert request["test"]["question"] == {"type": "best_arm", "goal": "max"}
    expect(plan_page.get_by_text(report["summary"])).to_be_visible()


def test_a_problem_is_shown_at_its_field(plan_page, live_api, error_statuses):
    fill_arms(plan_page, {"a": 0.1, SPECIAL_NAMES[2]: 1.5})
    get_button(plan_page, "Simulate").click()
    expect_field_error(plan_page, "Assumed mean of arm 2", "from 0 to 1")

    get_field(plan_page, "Arm 2").fill("a")
    get_button(plan_page, "Simulate").click()
    expect_field_error(plan_page, "Arm 2", "Another arm has this name")

    get_field(plan_page, "Arm 2").fill("b")
    for typed, pattern in [("5%", "plain number"), ("0.9", r"0\.5")]:
        get_field(plan_page, "Delta").fill(typed)
        get_button(plan_page, "Create test").click()
        expect_field_error(plan_page, "Delta", pattern)
    assert live_api.get("/v1/tests")["tests"] == []
    assert [error_statuses.pop(), error_statuses.pop()] == [422, 422]


def test_a_double_click_after_a_lost_response_creates_one_test(plan_page, live_api, error_statuses):
    def drop_response(route):
        route.fetch()
        route.fulfill(status=408, body="")

    plan_page.route("**/v1/tests", drop_response, times=1)
    get_button(plan_page, "Create test").click()
    expect(plan_page.get_by_role("alert")).to_contain_text("408")
    error_statuses.remove(408)
    get_button(plan_page, "Create test").dblclick()
    plan_page.wait_for_url("**/#/tests/*")
    (created,) = live_api.get("/v1/tests")["tests"]
    assert plan_page.url.endswith(created["id"])


def test_any_design_can_be_entered_as_json(plan_page):
    get_field(plan_page, "Question").select_option("json")
    _, report = submit_form(plan_page, "Simulate", "/v1/simulations")
    expect(plan_page.get_by_role("columnheader", name="Patients")).to_be_visible()

    request = json.loads(get_field(plan_page, "Simulation request").input_value())
    get_field(plan_page, "Simulation request").fill(json.dumps(request | {"runs": 10, "cap": 3}))
    _, report = submit_form(plan_page, "Simulate", "/v1/simulations")
    expect(plan_page.get_by_text(report["notes"][0])).to_be_visible()
    expect(get_figure(plan_page, "Mean size")).to_have_text("≥ 3")

    get_field(plan_page, "Simulation request").fill("{")
    get_button(plan_page, "Simulate").click()
    expect_field_error(plan_page, "Simulation request", "cannot be read as JSON")

    request["test"] |= {"id": "doses", "seed": 2**62 + 1}
    get_field(plan_page, "Simulation request").fill(json.dumps(request))
    with plan_page.expect_request("**/v1/tests") as sent:
        get_button(plan_page, "Create test").click()
    assert sent.value.post_data_json == request["test"]
    plan_page.wait_for_url("**/#/tests/doses")


def test_the_example_is_analysed(search_page):
    _, report = submit_form(search_page, "Analyse", "/v1/search/analyze")
    unknown_count, max_cost = 3, 11
    sample_size = ceil(2 * (unknown_count * max_cost / 0.55) ** 2 * log(2 * unknown_count / 0.05))
    expect(get_figure(search_page, "By the theorem")).to_have_text(
        f"{unknown_count * sample_size:,}"
    )
    expect(get_figure(search_page, "Expected cost")).to_have_text(f"{report['expected_cost']:.4g}")
    expect(search_page.locator(".strategy")).to_be_visible()
    labels = search_page.locator(".is-step text").all_text_contents()
    assert set(labels) == {"noise", "vibration", "seal", "impeller"}


def test_a_long_order_shows_its_first_part_with_names_as_typed(search_page):
    search_page.set_viewport_size(PHONE_VIEWPORT)
    names = SPECIAL_NAMES + [f"check {index}" for index in range(997)]
    # At equal probabilities, the cheapest goes first.
    experiments = [{"id": name, "cost": n, "estimate": 0.5} for n, name in enumerate(names, 1)]
    analyze_structure(search_page, experiments, {"or": names})
    expect(search_page.locator(".strategy text")).to_have_text([*names[:10], "and 990 more"])
    assert not has_horizontal_overflow(search_page)


def test_a_large_graph_is_followed_by_keyboard(search_page):
    names = SPECIAL_NAMES + [f"check {index}" for index in range(17)]
    experiments = [{"id": name, "cost": n, "probability": 0.5} for n, name in enumerate(names, 1)]
    strategy = analyze_structure(search_page, experiments, {"at_least": 10, "of": names})[
        "strategy"
    ]
    expect(search_page.locator(".is-more").first).to_be_visible()
    assert search_page.locator(".strategy").evaluate(
        "frame => frame.scrollWidth <= frame.clientWidth"
    )
    boxes = [rect.bounding_box() for rect in search_page.locator(".strategy rect").all()]
    for a, b in combinations(sorted(boxes, key=lambda box: box["x"]), 2):
        assert a["x"] + a["width"] < b["x"] or abs(a["y"] - b["y"]) > a["height"]

    nodes = {node["id"]: node for node in strategy["nodes"]}
    last = search_page.locator(".is-more").last
    path = [nodes[strategy["root"]]]
    for _ in range(last.get_attribute("aria-label").count(" fails")):
        path.append(nodes[path[-1]["on_failure"]])
    path_text = ", ".join(f"{node['experiment']} fails" for node in path[:-1])
    top = search_page.locator(".is-step text").first
    get_button(search_page, f"More, after {path_text}").press("Enter")
    expect(top).to_have_text(path[-1]["experiment"])
    get_button(search_page, "Back to the start").press("Enter")
    expect(top).to_have_text(path[0]["experiment"])


def test_an_invalid_or_incomplete_structure_is_explained(search_page, error_statuses):
    analyze_structure(search_page, [{"id": "a", "cost": -1}], "a")
    expect_field_error(search_page, "Structure", "/structure/experiments/0/cost")
    error_statuses.remove(422)
    analyze_structure(search_page, [{"id": SPECIAL_NAMES[0], "cost": 1}], SPECIAL_NAMES[0])
    expect(search_page.locator(".result li")).to_have_text([SPECIAL_NAMES[0]])
    expect(get_figure(search_page, "By the theorem")).to_be_visible()
