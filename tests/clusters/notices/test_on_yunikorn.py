"""A real `serve`, which is killed on the way, tells a webhook of what happens on a real YuniKorn."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.browser import chromium, new_page, sign_in
from tests.support.real import eventually, free_port
from tests.support.receivers import titles
from tests.support.site import Site
from tests.support.yunikorn import NODE_GIB, yunikorn

pytestmark = pytest.mark.slow

LONG_AGO = "2000-01-01 00:00:00"
CONFIG = """partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          - {name: ml, resources: {guaranteed: {memory: 8Gi}}}
"""


def database_of(site):
    return closing(sqlite3.connect(site.folder / "data/scheduler-ui.sqlite3", timeout=60))


def is_between_turns(site):
    """Returns whether no notice is under way. One that is would be repeated after a kill."""
    with database_of(site) as database:
        return database.execute("SELECT lease ISNULL FROM clusters_receiver").fetchone()[0]


def skip_the_waits(site):
    """Makes every wait and episode old and the receiver due, so that the test need not take ten minutes."""
    with database_of(site) as database, database:
        database.execute("UPDATE clusters_application SET waiting_since = ? WHERE waiting_since NOTNULL", [LONG_AGO])
        database.execute("UPDATE clusters_receiver SET due_at = ?, episodes_told_at = NULL", [LONG_AGO])
        (text,) = database.execute("SELECT episodes FROM clusters_receiver").fetchone()
        episodes = json.loads(text)
        for by_subject in episodes.values():
            for subject, episode in by_subject.items():
                if subject or episode["is_told"] or site.is_scheduler_down:  # Not the moment after our own start.
                    episode["since"] = f"{LONG_AGO}Z"
                    episode["calm_since"] = episode["calm_since"] and f"{LONG_AGO}Z"
        database.execute("UPDATE clusters_receiver SET episodes = ?", [json.dumps(episodes)])


def add_and_test_receiver(site, address):
    with chromium() as browser, new_page(browser) as page:
        sign_in(page, site.url, site.password)
        page.goto(f"{site.url}/clusters/k8s/")
        page.locator(".switcher summary").click()
        page.get_by_role("link", name="Receivers of its notices").click()
        page.get_by_role("link", name="Add receiver").click()
        page.get_by_label("Name").fill("ops")
        page.get_by_label("Address").fill(address)
        page.get_by_label("Minutes starved").fill("1")
        page.get_by_role("button", name="Save and test").click()
        page.get_by_text("The receiver took the test notice.").wait_for()


def test_a_webhook_gets_one_notice_for_each_episode(tmp_path, hook):
    def until_told(count):
        eventually(lambda: skip_the_waits(site) or len(hook.notices) >= count, 300)
        eventually(lambda: is_between_turns(site))

    config = tmp_path / "queues.yaml"
    config.write_text(CONFIG)
    port = free_port()
    site = Site(tmp_path)
    site.is_scheduler_down = False
    with yunikorn(config=config, port=port) as real:
        site.run("cluster", "add", "k8s", "--url", real.url, "--sync-seconds", 1)
        with site.serve("--workers", 1):
            add_and_test_receiver(site, f"{hook.url}/s3cret")
            link = f"{site.url}/clusters/k8s/queues/root.ml/"
            application = real.ask(real.submit("root.ml"), 2 * NODE_GIB)
            until_told(2)
        config.write_text(CONFIG + "          - {name: etl}\n")
        with site.serve("--workers", 1):
            until_told(3)
            real.remove(application)
            until_told(4)
    with site.serve("--workers", 1):
        site.is_scheduler_down = True
        until_told(5)
        with yunikorn(config=config, port=port):
            until_told(6)
    assert titles(hook) == [
        "k8s: A test",
        "k8s: 1 queue starved for 1 minute",
        "k8s: An outside change was found, and is version 2",
        "k8s: 1 queue no longer starved",
        "k8s: The cluster is stale",
        "k8s: The cluster is no longer stale",
    ]
    reason, last_line = hook.notices[1]["message"].splitlines()
    assert (reason.startswith("root.ml: 1 waiting. "), "256 GiB" in reason, last_line) == (True, True, link)
    assert not [log for log in tmp_path.glob("*.log") if "s3cret" in log.read_text()]
