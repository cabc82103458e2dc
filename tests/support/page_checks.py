"""Checks and helpers for the tests of any page."""

from axe_playwright_python.sync_playwright import Axe
from django.utils.html import strip_tags

PAGE_BUDGET_BYTES = 30_000  # Of gzipped HTML.


def text_of(response):
    """Returns a page's text without its tags, with single spaces between words."""
    return " ".join(strip_tags(response.text.replace("<", " <")).split())


def find_page_problems(page):
    """Returns the accessibility violations and any sideways scrolling, on a phone and on a laptop in both themes."""
    problems = []
    for width, theme in [(390, "dark"), (1280, "dark"), (1280, "light")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=theme)
        results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
        for violation in results.response["violations"]:
            problems.append((page.url, width, theme, violation["id"], violation["nodes"][0]["html"][:200]))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            problems.append((page.url, width, "scrolls sideways"))
    return problems
