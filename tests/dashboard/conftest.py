"""A real browser on a real server."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.support import sign_in

TIMEOUT_MS = 60_000


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "murphy.db")


# Not session-scoped: Playwright's event loop would stay running under other tests.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("Install chromium to run the browser tests.")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def anonymous_page(browser, server):
    """A page that is not signed in. A console error or an external request fails the test."""
    errors = []

    def record_console_error(message):
        # Chromium logs the API's 4xx responses too, which the pages expect and show.
        is_api_error = "status of 4" in message.text and "/v1/" in message.location["url"]
        if message.type == "error" and not is_api_error:
            errors.append(f"{message.text} at {message.location['url']}")

    def record_external_request(request):
        if not request.url.startswith((f"{server.url}/", "data:")):
            errors.append(f"External request: {request.url}")

    page = browser.new_page(base_url=server.url)
    page.set_default_timeout(TIMEOUT_MS)
    page.on("console", record_console_error)
    page.on("request", record_external_request)
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def page(anonymous_page, server):
    """Signed in as the admin, at the list of tests. Navigate with `page.goto("/ui/#/plan")`."""
    sign_in(anonymous_page, server.key)
    expect(anonymous_page.get_by_role("heading", name="Tests", exact=True)).to_be_visible()
    return anonymous_page
