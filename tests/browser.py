"""The system's Chromium, for the tests of pages."""

import os
import shutil
from contextlib import contextmanager

import pytest

HOSTILE = "😀<img src=x onerror=alert(1)></script>"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

needs_chromium = pytest.mark.skipif(
    not (shutil.which("chromium") or os.environ.get("CI")), reason="needs chromium on the PATH"
)


@contextmanager
def opened(url):
    """A page at `url`, with the addresses that it asks for in `page.asked`. Its scripts must raise no error."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET).new_page()
        page.asked = set()
        errors = []
        page.on("request", lambda request: page.asked.add(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        yield page
        assert page.locator("img").count() == 0
        assert errors == []


def fits_a_phone(page):
    """Whether a window 400 pixels wide shows the page without scrolling sideways."""
    page.set_viewport_size({"width": 400, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
