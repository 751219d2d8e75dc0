"""The dashboard's list, live page and report, in a real browser."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from murphy.cli.local_server import SERVE_COMMAND
from tests.dashboard.support import PHONE_VIEWPORT, has_horizontal_overflow, sign_in
from tests.support.client import build_threshold, build_totals

SPECIAL_NAMES = ["<script>alert(1)</script>", "=1+1", "日本語の腕", "<b>&amp;</b>%{x}"]


def open_test_page(page, test, suffix=""):
    page.goto(f"/ui/#/tests/{test.id}{suffix}")
    expect(page.get_by_role("heading", level=1)).to_contain_text(test.id)
    page.wait_for_selector("[aria-busy=false]")


def get_card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def test_signing_in_and_out(anonymous_page, server):
    anonymous_page.goto("/")
    expect(anonymous_page).to_have_url(f"{server.url}/ui/")
    sign_in(anonymous_page, "wrong")
    expect(anonymous_page.get_by_role("alert")).to_contain_text("unknown or revoked")
    sign_in(anonymous_page, server.key)
    expect(anonymous_page.get_by_text("No tests here yet")).to_be_visible()
    anonymous_page.get_by_role("button", name="Sign out").click()
    expect(anonymous_page.get_by_label("Key")).to_be_visible()
    assert anonymous_page.evaluate("sessionStorage.length") == 0


def start_server(directory):
    """Return the server's process, and the dashboard URL in its startup banner."""
    settings = {name: value for name, value in os.environ.items() if "MURPHY" not in name}
    settings |= {"MURPHY_PORT": "0", "MURPHY_WORKERS": "1", "MURPHY_WEBHOOK_DELIVERY": "off"}
    process = subprocess.Popen(
        SERVE_COMMAND, cwd=directory, env=settings, stdout=subprocess.PIPE, text=True
    )
    return process, next(line.split()[-1] for line in process.stdout if "/ui/" in line)


@pytest.mark.parametrize("first_start", [True, False])
def test_only_the_first_start_prints_a_link_that_signs_in(browser, tmp_path, first_start):
    if not first_start:
        (tmp_path / "murphy.key").write_text("an-earlier-key")
    process, link = start_server(tmp_path)
    with process:
        try:
            assert (tmp_path / "murphy.key").read_text().strip() not in link
            with browser.new_page() as page:
                page.goto(link)
                expect(page.get_by_role("heading", level=1)).to_have_text(
                    "Tests" if first_start else "Sign in"
                )
                assert "token" not in page.url
        finally:
            process.terminate()


def test_a_test_is_watched_to_its_verdict_with_its_names_as_typed(page, live_api):
    test = live_api.create_test(id="watched", arms=SPECIAL_NAMES, seed=1)
    link = page.get_by_role("link", name="watched")
    link.focus()
    test.report([build_totals(name, 10, 5) for name in SPECIAL_NAMES])
    expect(page.get_by_text("Observations: 40")).to_be_visible()
    expect(link).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("No verdict yet.")

    (assignment,) = test.assign(1)
    expect(
        get_card(page, "Open outcomes").get_by_role("cell", name=assignment["id"])
    ).to_be_visible()
    test.report_value([assignment], 1)
    decision = test.report(build_totals(SPECIAL_NAMES[0], 200, 190))["decision"]
    expect(page.get_by_role("status")).to_have_text(decision["summary"])
    expect(get_card(page, "Arms").locator("bdi")).to_have_text(SPECIAL_NAMES)
    expect(get_card(page, "Arms").locator(".ytick")).to_have_text(SPECIAL_NAMES)
    expect(get_card(page, "Arms")).to_contain_text("threshold 0.5")
    expect(get_card(page, "Traffic over time").locator(".legendtext")).to_have_text(SPECIAL_NAMES)
    expect(get_card(page, "Evidence over time")).to_contain_text("stopping line")
    expect(get_card(page, "Latest log entries")).to_contain_text("decided")

    page.set_viewport_size(PHONE_VIEWPORT)
    open_test_page(page, test, "/report")
    assert not has_horizontal_overflow(page)
    page.emulate_media(media="print")
    for text in (test.get_status()["log_hash"], *decision["assumes"]):
        expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_role("button", name="Print")).to_be_hidden()


def test_a_thousand_arms_are_paginated(page, live_api):
    test = live_api.create_test(arms=[f"arm-{index}" for index in range(1000)])
    test.report(build_totals("arm-777", 10, 5))
    page.set_viewport_size(PHONE_VIEWPORT)
    open_test_page(page, test)
    names = get_card(page, "Arms").locator("bdi")
    expect(names).to_have_count(20)
    expect(names.first).to_have_text("arm-777")
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.get_by_text("21–40 of 1,000")).to_be_visible()
    page.get_by_label("Find an arm").fill("arm-999")
    expect(names).to_have_text(["arm-999"])
    assert not has_horizontal_overflow(page)


def test_comparisons_trials_and_trees_have_their_own_views(page, live_api):
    ab = live_api.create_test(question={"type": "beats_control", "control": "a"})
    open_test_page(page, ab)
    expect(get_card(page, "Arms").locator(".ytick")).to_have_text(["b"])
    expect(get_card(page, "Arms")).to_contain_text("Difference from the control")

    trial = live_api.create_test(
        question={"type": "tolerated_dose", "target": 0.3},
        arms=[{"id": name, "dose": dose} for dose, name in enumerate(SPECIAL_NAMES, 1)],
        safety={"target": 0.3},
        stopping={"max_observations": 30},
    )
    trial.post("history", {"history": "1NNN 2NTN", "reason": "From paper"})
    open_test_page(page, trial)
    cohorts = get_card(page, "Cohorts by dose")
    expect(cohorts.locator(".ytick")).to_have_text(SPECIAL_NAMES)
    y_values = cohorts.locator(".chart").evaluate("chart => chart.data.map(trace => trace.y)")
    assert y_values == [[1, 1, 1, 2, 2], [2]]

    tree = {"max": [{"id": SPECIAL_NAMES[0], "min": SPECIAL_NAMES[1:3]}, SPECIAL_NAMES[3]]}
    game = live_api.create_test(
        question={"type": "best_move", "tree": tree}, arms=SPECIAL_NAMES[1:]
    )
    game.report([build_totals(name, 100, 50) for name in SPECIAL_NAMES[1:]])
    open_test_page(page, game)
    expect(get_card(page, "Tree").locator("bdi")).to_have_text(["Root", *SPECIAL_NAMES])
    bounds = get_card(page, "Tree").locator(".interval-text").nth(1).inner_text().split(" to ")
    interval = game.get_status()["moves"][0]["interval"]
    assert list(map(float, bounds)) == pytest.approx(interval, abs=1e-4)


def test_a_vouch_and_a_provisional_closure_are_shown(page, live_api):
    test = live_api.create_test(
        question={"type": "tolerated_dose", "target": 0.3},
        arms=[{"id": "low", "dose": 1}, {"id": "high", "dose": 2}],
        safety={"target": 0.3},
        stopping={"max_observations": 30},
    )
    test.post("history", {"history": "1NTT", "reason": "From paper"})
    first, *others = test.assign(3)
    test.report_value([first], 1)
    open_test_page(page, test)
    expect(page.get_by_text("may reopen")).to_have_count(2)
    expect(page.get_by_text("An admin has vouched")).to_have_count(0)
    test.report_value(others, 0)
    test.post("vouch")
    expect(page.get_by_text("An admin has vouched")).to_be_visible()
    expect(page.get_by_text("may reopen")).to_have_count(0)


def test_a_blinded_runner_sees_no_result_and_a_revoked_key_signs_out(anonymous_page, live_api):
    test = live_api.create_test(question=build_threshold(), blinded=True)
    test.report(build_totals("a", 20, 10))
    key = live_api.post("/v1/keys", {"name": "site", "role": "runner"}, expect=201)
    sign_in(anonymous_page, key["secret"])
    anonymous_page.get_by_role("link", name=test.id).click()
    expect(anonymous_page.get_by_text("This test is blinded")).to_be_visible()
    expect(get_card(anonymous_page, "Arms").locator("bdi")).to_have_text(["a", "b"])
    expect(anonymous_page.get_by_text(re.compile("Observations|Mean|Progress"))).to_have_count(0)
    live_api.post("/v1/keys/site/revoke")
    expect(anonymous_page.get_by_label("Key")).to_be_visible()
