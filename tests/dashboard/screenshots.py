"""Remakes docs/screenshots from the examples. Usage: python -m tests.dashboard.screenshots"""

import tempfile
from pathlib import Path

from tests.support.browser import chromium, new_page, sign_in
from tests.support.site import Site

FOLDER = Path(__file__).parents[2] / "docs" / "screenshots"
SHOTS = {
    "overview": ("", "light"),
    "queues": ("queues/", "dark"),
    "draft": ("versions/3/?queue=root.data.etl", "light"),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Site(folder).serve("--demo") as site, chromium() as browser:
        for name, (path, theme) in SHOTS.items():
            with new_page(browser, height=760, color_scheme=theme, device_scale_factor=1.5) as page:
                sign_in(page, site.url, site.password)
                page.goto(f"{site.url}/clusters/example-yarn/{path}", wait_until="networkidle")
                page.screenshot(path=FOLDER / f"{name}.png")
