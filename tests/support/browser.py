"""Headless Chromium. A conftest.py that imports both fixtures can use `open_page`."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright keeps an event loop running, which would break asyncio.run.
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need the chromium package, which `make test` installs"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Opens a file. The test fails if the page raises an error or an alert, or loads anything."""
    contexts, trouble = [], []

    def open_file(path, **context_options):
        options = {"viewport": {"width": 1200, "height": 900}, **context_options}
        contexts.append(browser.new_context(offline=True, **options))
        page, address = contexts[-1].new_page(), path.resolve().as_uri()

        def on_request(request):
            if request.url != address and not request.url.startswith("data:"):
                trouble.append(f"loaded {request.url}")

        def on_dialog(dialog):
            trouble.append(f"dialog {dialog.message}")
            dialog.dismiss()

        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", on_dialog)
        page.on("request", on_request)
        page.goto(address)
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert not trouble
