import pytest

from tests.console.browser import chromium


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright runs an event loop, which would be in the way of asyncio tests."""
    with chromium() as started:
        yield started


@pytest.fixture
def tab(browser):
    """A new profile's page. A script error, a dialog or a breach of the page's policy fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        yield page
    assert not faults
