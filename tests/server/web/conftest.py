"""A real Chromium, whose pages fail their test on a console error or a request to another host."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.waiting import wait_until
from tests.conftest import skip_or_fail

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")  # a wider scope would keep Playwright's event loop running in other tests
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        skip_or_fail("Chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as instance:
        yield instance


@pytest.fixture
def browser_errors():
    """Collect the browser's errors, which fail the test unless it removes them."""
    errors = []
    yield errors
    assert not errors


@pytest.fixture
def page(browser, browser_errors):
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    hosts = set()

    def watch_page(page):
        page.on("console", lambda message: message.type == "error" and browser_errors.append(message.text))
        page.on("pageerror", lambda error: browser_errors.append(str(error)))
        for event in ("request", "websocket"):
            page.on(event, lambda request: hosts.add(urlsplit(request.url).hostname))

    context.on("page", watch_page)
    yield context.new_page()
    context.close()
    assert hosts <= {"127.0.0.1", None}


@pytest.fixture
def sign_in(page):
    def submit_token(url, token):
        page.goto(f"{url}/sign-in")
        page.get_by_label("Token").fill(token)
        page.get_by_label("Token").press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()

    return submit_token


@pytest.fixture
def expect_http_error(browser_errors):
    """Return a function that waits for Chromium's error for an HTTP `status`, and removes it."""
    return lambda status: browser_errors.remove(
        wait_until(lambda: [error for error in browser_errors if f"status of {status}" in error])[0]
    )
