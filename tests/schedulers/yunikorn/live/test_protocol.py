"""Our copy of YuniKorn's read protocol, beside the real one."""

import json

import pytest
from rest_framework.test import APIClient

from scheduler_ui.clusters.sync.poll import sync_now
from tests.support.factories import body_of
from tests.support.real import eventually
from tests.support.yunikorn import TWO_PARTITIONS, yunikorn
from tests.support.yunikorn_replies import canonical

P = "partition/default"
FOUND = f"""
    clusters partitions history/apps history/containers scheduler/healthcheck scheduler/node-utilizations
    {P}/queues {P}/placementrules {P}/nodes {P}/node/node-0002
    {P}/queue/root {P}/queue/root?subtree {P}/queue/ROOT.Small?subtree=false {P}/queue/root.small.inner
    {P}/queue/root.teams {P}/queue/root.teams.web {P}/queue/root.a%252Fb%2523c {P}/queue/root.a%252Fb%23c/applications
    {P}/applications/active {P}/applications/Completed {P}/applications/rejected {P}/applications/rejected?status=x
    {P}/applications/active?status=NEW {P}/applications/active?status=running&status=x {P}/applications/active?status=
    {P}/applications/active?status=failing {P}/applications/active?Status=x
    {P}/queue/root.default/applications {P}/queue/root.default/applications?status=x {P}/queue/root/applications
    {P}/queue/Root.Small.Inner/applications/active {P}/queue/root.small.inner/applications/ACTIVE?status=accepted
    {P}/application/new {P}/application/reused {P}/application/waits {P}/queue/root.default/application/twice
    {P}/usage/users {P}/usage/groups {P}/usage/user/ana {P}/usage/group/ml partition/none/usage/users
""".split()
REFUSED = f"""
    partition/none/queues partition/Default/nodes partition/none/node/x partition/none/placementrules
    partition/none/queue/bad! partition/none/queue/bad!/applications partition/none/queue/bad!/applications/x
    partition/none/applications/x partition/none/application/new partition/%5Bmycluster%5Ddefault/queues
    {P}/queue/root.none {P}/queue/default {P}/queue/root..a {P}/queue/root.a+b {P}/queue/root.%25zz {P}/queue/root.a%25
    {P}/queue/root.none/applications {P}/queue/root.none/applications/x {P}/queue/root.default/applications/completed
    {P}/queue/root.default/applications/active?status=x {P}/applications/all {P}/applications/active?status=completed
    {P}/application/none {P}/application/NEW {P}/application/done {P}/application/refused
    {P}/queue/root.single/application/new {P}/queue/root.none/application/new {P}/queue/bad!/application/new
    {P}/node/none {P}/usage/user/none {P}/usage/user/9 {P}/usage/user/%25zz {P}/usage/group/none {P}/usage/group/*
    {P}/queue/root.a%2Fb {P}/nothing nothing
""".split()


@pytest.fixture(scope="module")
def busy():
    """Quiet, with applications of every kind."""
    with yunikorn("--apps", 30, "--pods-per-app", 3) as real:
        real.submit(id="new")
        real.finish(real.run(id="done"))
        real.finish(real.run(id="reused"))
        real.run(id="reused", user="ana", group="ml", queue="root.teams.web")
        real.submit(id=real.run(id="twice", tags={"note": "<é&>"}))
        real.submit("root.bad name", id="refused")
        real.ask(real.submit("root.small.inner", id="waits"), 5)
        eventually(lambda: "allocationLog" in real.get(f"{P}/application/waits")["requests"][0])
        yield real


def answer(response, body):
    content_type = response.headers["Content-Type"]
    return response.status_code, content_type, canonical(json.loads(body)) if "json" in content_type else body


def assert_same_answers(real, cluster, api, paths):
    """The scheduler's own clocks tick, so a difference must outlast a few syncs."""
    for _ in range(3):
        sync_now(cluster)
        theirs = {path: answer(reply := real.http.get(f"/ws/v1/{path}"), reply.content) for path in paths}
        ours = {path: answer(reply := api.get(f"/clusters/live/ws/v1/{path}"), body_of(reply)) for path in paths}
        if ours == theirs:
            break
    assert ours == theirs
    return {status for status, _, _ in theirs.values()}


def get(api, path):
    return json.loads(body_of(api.get(f"/ws/v1/{path}")))


def test_every_reply_equals_the_schedulers(busy, mirror, api):
    assert assert_same_answers(busy, mirror(busy.url), api, FOUND) == {200}


def test_every_error_equals_the_schedulers(busy, mirror, api):
    assert assert_same_answers(busy, mirror(busy.url), api, REFUSED) == {400, 404}


def test_partitions_are_kept_apart(mirror, api):
    ends = "queues nodes queue/root.default queue/root.training applications/active application/job node/node-0000"
    paths = [f"partition/{name}/{end}" for name in ("default", "gpu") for end in ends.split()]
    with yunikorn(config=TWO_PARTITIONS) as real:
        real.submit(id="job", partition="gpu")
        real.run(id="job")
        assert_same_answers(real, mirror(real.url), api, [*paths, "clusters", "scheduler/node-utilizations"])


def test_an_application_in_state_new_is_listed(busy, mirror, api):
    mirror(busy.url)
    (new,) = get(api, f"{P}/queue/root.default/applications/active?status=new")
    assert new["applicationID"] == "new"
    assert "stateLog" not in new
    assert api.get("/api/v1/clusters/live/applications/new/").json()["state"] == "New"


def test_a_list_is_gzipped_and_conditional(busy, mirror, api):
    cluster, path = mirror(busy.url), f"/ws/v1/{P}/applications/active"
    first = api.get(path, HTTP_ACCEPT_ENCODING="gzip")
    assert first["Content-Encoding"] == "gzip"
    assert api.get(path, HTTP_IF_NONE_MATCH=first["ETag"]).status_code == 304
    later = busy.submit()
    sync_now(cluster)
    busy.remove(later)
    assert later.encode() in body_of(api.get(path, HTTP_IF_NONE_MATCH=first["ETag"], HTTP_ACCEPT_ENCODING="gzip"))


def test_an_unseen_id_is_looked_up_on_the_scheduler(real, mirror, api):
    mirror(real.url)
    assert get(api, f"{P}/application/{real.run()}")["applicationState"] == "Running"


def test_a_waiting_application_that_was_looked_up_has_a_reason(real, mirror, api):
    mirror(real.url)
    found = json.loads(body_of(api.get(f"/api/v1/clusters/live/applications/{real.submit()}/")))
    assert found["waiting"]["reason"] == "unknown"


def test_an_anonymous_reader_never_reaches_the_scheduler(real, mirror):
    seen = real.run()
    mirror(real.url, anonymous_read=True)
    assert APIClient().get(f"/ws/v1/{P}/application/{seen}").status_code == 200
    assert APIClient().get(f"/ws/v1/{P}/application/{real.run()}").status_code == 404


def test_a_stranger_is_challenged_in_yunikorns_error_shape(real, mirror):
    mirror(real.url)
    response = APIClient().get(f"/ws/v1/{P}/queues")
    assert response["WWW-Authenticate"].startswith("Bearer")
    assert response.json()["status_code"] == response.status_code == 401


def test_a_removed_application_is_not_found_as_on_the_scheduler(real, mirror, api):
    application = real.run()
    cluster = mirror(real.url)
    real.remove(application)
    sync_now(cluster)
    assert get(api, f"{P}/applications/active") == []
    assert get(api, f"{P}/application/{application}")["status_code"] == 404


def test_a_finished_application_keeps_the_name_that_its_pods_gave_it(real, mirror):
    application = real.run(tags={"kubernetes.io/label/app": "orders"})
    cluster = mirror(real.url)
    real.finish(application)
    sync_now(cluster)
    stored = cluster.applications.get(application_id=application)
    assert (stored.state, stored.name, stored.tags) == ("Completed", "orders", ["app=orders"])
