"""Drives Chromium. A test module imports the fixtures `browser` and `page` from here."""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.real import require

TIMEOUT_MS = 60_000

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def chromium():
    require("chromium")
    # Playwright keeps an event loop running, which Django would take for async code.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="true"), sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def new_page(browser, width=1280, height=800, **options):
    """Opens a page in a new session. `page.console_messages` collects its console output and script errors."""
    with browser.new_context(viewport={"width": width, "height": height}, **options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.console_messages = []
        page.on("console", lambda message: page.console_messages.append(message.text))
        page.on("pageerror", lambda error: page.console_messages.append(str(error)))
        yield page


def sign_in(page, url, password, username="admin"):
    """Signs in to the site at `url`, which leads to its home page."""
    page.goto(f"{url}/login/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Gives a page, and fails the test if anything is written to its console."""
    with new_page(browser) as opened:
        yield opened
        assert opened.console_messages == []
