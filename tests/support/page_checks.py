"""What the browser tests ask of any page."""

from axe_playwright_python.sync_playwright import Axe


def flaws(page):
    """Violations that axe-core finds in either theme, and sideways scrolling on a laptop or a phone."""
    found = []
    for width, theme in [(390, "dark"), (1280, "dark"), (1280, "light")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=theme)
        violations = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        found += [(page.url, width, theme, each["id"], each["nodes"][0]["html"][:200]) for each in violations]
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((page.url, width, "scrolls sideways"))
    return found
