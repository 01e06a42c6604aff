"""Debian's Chromium, with no network."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.lab.tools import require


@contextmanager
def opened(path, **options):
    """The page, which gathers its errors and its requests for other files in `troubles`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"))
        page = browser.new_page(offline=True, **options)
        page.troubles = []
        page.on("pageerror", lambda error: page.troubles.append(error))
        page.on("console", lambda message: page.troubles.append(message.text))
        page.on("request", lambda r: r.url.startswith("http") and page.troubles.append(r.url))
        page.goto(path.absolute().as_uri())
        yield page
        browser.close()
