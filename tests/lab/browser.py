"""Debian's Chromium, with no network."""

import subprocess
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


def printed(page):
    """The text of each sheet of A4, with every run of white space as one space."""
    command = [require("pdftotext"), "-raw", "-", "-"]
    text = subprocess.check_output(command, input=page.pdf(format="A4")).decode()
    return [" ".join(sheet.split()) for sheet in text.split("\f")[:-1]]
