"""Remakes docs/screenshots from the examples. Usage: python -m tests.dashboard.screenshots"""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.browser import chromium, new_page, sign_in
from tests.support.site import Site

FOLDER = Path(__file__).parents[2] / "docs" / "screenshots"
SHOTS = {
    "overview": ("", "light"),
    "queues": ("queues/", "dark"),
    "draft": ("versions/3/?queue=root.data.etl", "light"),
}


@contextmanager
def screenshot(browser, site, name, path, theme, height=760):
    """Opens a page of the YARN example, and saves it as the block leaves it."""
    with new_page(browser, height=height, color_scheme=theme, device_scale_factor=1.5) as page:
        sign_in(page, site.url, site.password)
        page.goto(f"{site.url}/clusters/example-yarn/{path}")
        yield page
        page.wait_for_load_state("networkidle")
        page.screenshot(path=FOLDER / f"{name}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Site(folder).serve("--demo") as site, chromium() as browser:
        for name, (path, theme) in SHOTS.items():
            with screenshot(browser, site, name, path, theme):
                pass
        with screenshot(browser, site, "replay", "", "light", height=1010) as page:
            page.get_by_role("button", name="Suggest changes").click()
            page.locator(".series-chart canvas").wait_for()
            page.mouse.move(0, 0)
