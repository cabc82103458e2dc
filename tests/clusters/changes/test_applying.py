"""Applies drafts to a real ResourceManager."""

import pytest

from scheduler_ui.clusters.changes import drafts, stopped_queues, workflow
from scheduler_ui.clusters.changes.errors import Conflict, InvalidConfig
from scheduler_ui.schedulers.live import SchedulerUnreachable
from scheduler_ui.schedulers.model import Edit
from tests.support import random_edits
from tests.support.changes import (
    QUEUES,
    REMOVE_ML,
    RESHARE,
    SPLIT_ML,
    assert_verified,
    begin,
    capacities,
    change_elsewhere,
    changes_sent,
    draft,
    forward,
    relay,
    setting,
    states,
    stored,
    synced,
    until_ended,
    until_waiting,
)
from tests.support.real import eventually
from tests.support.resource_manager import MUTABLE, ask, kill, resource_manager, stand_in, start, submit
from tests.support.users import ANA, BO

pytestmark = pytest.mark.slow

# The scheduler finds this last, when it has already changed its queues.
BAD_MAPPING = setting("", "queue-mappings", "u:ana:root.nowhere")


def assert_untouched(rm, cluster):
    assert stored(rm) == QUEUES
    assert set(states(rm).values()) == {"RUNNING"}
    assert cluster.version.number == 1


def force(cluster, edits):
    """Begins to apply a draft that we know to be invalid, as if we had misjudged it."""
    version = draft(cluster, edits)
    cluster.versions.filter(pk=version.pk).update(status="applying")
    return version


def test_new_capacities_are_applied_and_verified(rm, live):
    version = until_ended(begin(live, RESHARE))
    assert_verified(version)
    assert stored(rm) == QUEUES | {"root.etl.capacity": "50", "root.ml.capacity": "10"}
    assert version.summary == "etl +25.6 GiB, ml -25.6 GiB"


def test_values_reach_the_store_as_typed(rm, live):
    values = {"root.ml.acl_submit_applications": " ", "root.etl.acl_submit_applications": " r&d,<é>"}
    until_ended(begin(live, [setting(*key.rsplit(".", 1), value) for key, value in values.items()]))
    assert stored(rm) == QUEUES | values


def test_a_queue_is_removed_only_after_its_application_has_ended(rm, live):
    application = start(rm, "root.ml")
    version = until_waiting(begin(live, REMOVE_ML))
    assert synced(version).outcome == "Waiting for 1 application in root.ml to end."
    assert states(rm)["root.ml"] == "DRAINING"
    assert ask(rm, f"apps/{application}").json()["app"]["runningContainers"] == 1
    kill(rm, application)
    assert_verified(until_ended(version))
    assert not [key for key in stored(rm) if key.startswith("root.ml.")]


def test_an_application_held_by_the_parallel_limit_keeps_its_queue(rm, live):
    until_ended(begin(live, [setting("root.ml", "max-parallel-apps", 0)]))
    submit(rm, "root.ml")
    assert until_waiting(begin(live, REMOVE_ML)).outcome == "Waiting for 1 application in root.ml to end."


@pytest.mark.parametrize(
    "edits",
    [
        [Edit("remove", "root.users"), *capacities(etl=50)],
        [setting("root.users", "auto-queue-creation-v2.enabled", "")],
    ],
    ids=["removed", "made a leaf"],
)
def test_a_parent_waits_for_applications_in_its_auto_created_queues(rm, live, edits):
    application = start(rm, "root.users.team.ana")
    version = until_waiting(begin(live, edits))
    assert version.outcome == "Waiting for 1 application in root.users to end."
    kill(rm, application)
    assert_verified(until_ended(version))


def test_a_leaf_becomes_a_running_parent_once_it_has_drained(rm, live):
    application = start(rm, "root.ml")
    version = until_waiting(begin(live, SPLIT_ML))
    assert "root.ml.train" not in states(rm)
    kill(rm, application)
    assert_verified(until_ended(version))
    start(rm, "root.ml.train")


def test_removing_a_queue_keeps_the_keys_of_one_with_a_similar_name(rm, live):
    assert_verified(until_ended(begin(live, [Edit("remove", "root.a.b"), setting("root.a.c", "capacity", 100)])))
    assert (stored(rm)["root.a_b.capacity"], stored(rm)["root.a_b.user-limit-factor"]) == ("10", "3")


def test_restoring_a_version_restarts_the_queues_that_it_ran(rm, live):
    kill(rm, submit(rm, "root.users.ana"))
    first = live.version.config
    until_ended(begin(live, [setting("root.users", "state", "STOPPED")]))
    eventually(lambda: states(rm)["root.users.ana"] == "STOPPED")  # It drains until it hears of the kill.
    workflow.apply(restored := workflow.create(drafts.propose(live, first), ANA), ANA)
    assert_verified(until_ended(restored))
    assert stored(rm) == QUEUES


def test_an_unrelated_change_leaves_a_stopped_queue_stopped(rm, connect):
    change_elsewhere(rm, {"root.ml.state": "STOPPED"})
    assert until_ended(begin(connect(rm), RESHARE)).outcome.startswith("Verified")
    assert states(rm)["root.ml"] == "STOPPED"


def test_cancelling_restarts_every_queue_that_was_stopped(rm, live):
    start(rm, "root.users.ana")
    edits = [Edit("remove", "root.users"), Edit("remove", "root.a"), *capacities(etl=70)]
    workflow.cancel(version := until_waiting(begin(live, edits)), ANA)
    assert (until_ended(version).status, version.outcome) == ("draft", "The apply was cancelled.")
    assert_untouched(rm, live)


@pytest.mark.parametrize(
    "edits",
    [
        RESHARE,
        REMOVE_ML,
        SPLIT_ML,
        [setting("root.ml", "state", "STOPPED")],
        [Edit("add", "root.new"), *capacities(new=10, etl=30)],
        [Edit("remove", "root.a.b"), Edit("remove", "root.a.c")],
    ],
    ids=["reshare", "remove", "split", "stop", "add", "flatten"],
)
def test_a_refusal_quotes_the_scheduler_and_leaves_nothing_behind(rm, live, edits):
    before = states(rm)
    version = until_ended(force(live, [*edits, BAD_MAPPING]))
    assert version.status == "failed"
    assert version.outcome.startswith('The scheduler refused: "')
    assert version.outcome.endswith("Its config is as it was.")
    assert states(rm) == before
    assert_untouched(rm, live)


def test_restarting_a_queue_does_not_hide_a_bad_state_from_the_scheduler(rm, live):
    until_ended(begin(live, [setting("root.ml", "state", "STOPPED")]))
    assert "PAUSED" in until_ended(force(live, [setting("root.ml", "state", "PAUSED")])).outcome
    assert (stored(rm)["root.ml.state"], states(rm)["root.ml"]) == ("STOPPED", "STOPPED")


def test_on_hadoop_3_3_cancelling_restarts_the_leaves_of_a_managed_parent(connect):
    managed = {"auto-create-child-queue.enabled": "true", "leaf-queue-template.capacity": "40", "capacity": "50"}
    queues = {"root.queues": "etl,users", "root.etl.capacity": "50", "queue-mappings": "u:ana:users.mine"}
    queues |= {f"root.users.{key}": value for key, value in managed.items()}
    with resource_manager(queues, MUTABLE, "3.3.6", nodes=1, apps=0) as url:
        start(url, "default")
        edits = [Edit("remove", "root.users"), *capacities(etl=100), setting("", "queue-mappings", "")]
        workflow.cancel(version := until_waiting(begin(connect(url), edits)), ANA)
        assert until_ended(version).status == "draft"
        assert version.cluster.queues.get(path="root.users.mine").state == "running"
        assert stored(url) == queues


def test_an_invalid_draft_cannot_be_applied(live):
    with pytest.raises(InvalidConfig):
        begin(live, capacities(etl=50))


def test_a_change_made_elsewhere_after_the_preview_is_not_overwritten(rm, live):
    version = draft(live, RESHARE)
    change_elsewhere(rm, outside := {"root.etl.capacity": "30", "root.ml.capacity": "30"})
    workflow.apply(version, ANA)
    assert until_ended(version).status == "failed"
    assert "changed elsewhere (root.etl.capacity, root.ml.capacity)" in version.outcome
    assert stored(rm) == QUEUES | outside
    assert version.base_has_moved
    assert (live.version.outcome, live.version.summary) == ("Found on the scheduler.", "ml +25.6 GiB, etl -25.6 GiB")


def test_a_change_made_elsewhere_while_draining_ends_the_apply_and_says_what_is_stopped(rm, live):
    start(rm, "root.ml")
    version = until_waiting(begin(live, REMOVE_ML))
    change_elsewhere(rm, {"root.etl.user-limit-factor": "2"})
    assert until_ended(version).status == "failed"
    assert stopped_queues.left_stopped(live) == ["root.ml"]
    assert stored(rm) == QUEUES | {"root.etl.user-limit-factor": "2", "root.ml.state": "STOPPED"}
    assert live.scheduler.written_settings(live.version.config, "root.ml")["state"] == "STOPPED"


@pytest.mark.parametrize(
    ("outside", "status", "words"),
    [
        ({"root.etl.user-limit-factor": "2"}, "failed", "The scheduler has both changes."),
        ({"root.etl.capacity": "30", "root.ml.capacity": "30"}, "applied", "their change may be overwritten."),
    ],
)
def test_a_writer_between_our_check_and_our_change_is_reported(rm, connect, outside, status, words):
    with relay(rm, lambda send: change_elsewhere(rm, outside) or send()) as server:
        version = until_ended(begin(connect(server.url), RESHARE))
    assert version.status == status
    assert version.outcome.endswith(words)
    assert version.cluster.scheduler.written_settings(version.cluster.version.config, "root.etl")["capacity"] == "50"


def test_the_second_of_two_drafts_on_one_base_is_not_applied(rm, live):
    second = draft(live, capacities(etl=30, ml=30))
    first = begin(live, RESHARE)
    with pytest.raises(Conflict, match="ana is applying version 3"):
        workflow.apply(second, BO)
    until_ended(first)
    with pytest.raises(Conflict, match="in force is version 3"):
        workflow.apply(second, BO)


def test_a_change_whose_answer_is_lost_is_not_sent_again(rm, connect):
    with relay(rm, lambda send: send() and None) as server:
        version = begin(connect(server.url), RESHARE)
        with pytest.raises(SchedulerUnreachable, match="may or may not have been made"):
            synced(version)
        assert_verified(until_ended(version))
        assert changes_sent(server) == 1
        assert not [request for request in server.requests if "validate" in request.path]


def test_a_cancel_after_the_config_was_loaded_ends_as_applied(rm, connect):
    with relay(rm, lambda send: send() and None) as server:
        version = begin(connect(server.url), RESHARE)
        with pytest.raises(SchedulerUnreachable):
            synced(version)
        workflow.cancel(version, ANA)
        assert_verified(until_ended(version))
    assert version.outcome.endswith("too late to cancel.")


def test_nothing_more_is_sent_once_changes_are_no_longer_allowed(rm, connect):
    application = start(rm, "root.ml")
    with relay(rm) as server:
        version = until_waiting(begin(connect(server.url), REMOVE_ML))
        version.cluster.update(allow_apply=False)
        kill(rm, application)
        assert until_ended(version).status == "failed"
        assert changes_sent(server) == 1
    assert version.outcome.startswith("Changes are no longer allowed")


def test_one_poll_with_a_node_missing_does_not_fail_the_verification(rm, connect):
    lose_nodes = []

    def answer(request):
        if request.command == "PUT":
            lose_nodes.append(True)
        is_lost = "/nodes" in request.path and lose_nodes and lose_nodes.pop()
        status, body, headers = forward(rm, request)
        return status, body.replace(b'"RUNNING"', b'"LOST"') if is_lost else body, headers

    with stand_in(answer) as server:
        version = synced(begin(connect(server.url), RESHARE))
        assert version.outcome.endswith("once more.")
        assert_verified(until_ended(version))


def test_sizes_that_stay_other_than_predicted_are_named(rm, connect):
    def answer(request):
        status, body, headers = forward(rm, request)
        return (
            status,
            body.replace(b'"memory":131072', b'"memory":65536') if "/scheduler?" in request.path else body,
            headers,
        )

    with stand_in(answer) as server:
        version = until_ended(begin(connect(server.url), RESHARE))
    assert version.status == "applied"
    assert [finding.message for finding in version.mismatches] == [
        "The guarantee of root.etl is 64 GiB, 32 cores on the scheduler, where the config gives 128 GiB, 32 cores."
    ]


@pytest.mark.django_db
def test_random_edits_turn_out_as_predicted():
    tally, wrong = random_edits.run(seed=1, count=20, mode="weight")
    assert wrong == []
    assert min(tally["refused"], tally["in several steps"]) > 0
