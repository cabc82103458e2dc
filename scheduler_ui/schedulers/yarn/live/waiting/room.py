"""The gates that every container meets, an AM's included."""

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.resources import Resources, excess, format_resources
from scheduler_ui.schedulers.waiting import Overdraft, only
from scheduler_ui.schedulers.yarn.config.keys import labelled
from scheduler_ui.schedulers.yarn.live import user_limits
from scheduler_ui.schedulers.yarn.live.state import ClusterState
from scheduler_ui.schedulers.yarn.live.waiting.case import Case, Said

SKIPPED_NODES = {
    Said.BLACKLISTED: "The last node tried is on its blacklist.",
    Said.LOCALITY: "It asks for certain hosts or racks, and the last node tried is not among them.",
}


def nodes(state: ClusterState, case: Case) -> Waiting | None:
    if case.partition not in state.partitions:
        place = case.place if case.partition or not state.partitions else "the default partition"
        return Waiting(
            "no_nodes",
            f"There is no running node in {place}.",
            evidence=case.evidence(Said.EMPTY_CLUSTER),
            shortfall=case.asked,
            user_advice="Tell an operator. No change to your application will help.",
            operator_advice=f"Start a NodeManager in {place}, or repair its unhealthy and lost nodes.",
        )
    if shortfall := state.partitions[case.partition].short_when_empty(case.ask):
        return Waiting(
            "too_large",
            f"It asks for a container of {format_resources(case.asked)}, which no node in {case.place} could hold.",
            shortfall=shortfall,
            user_advice=f"Ask for {format_resources(shortfall)} less in each container.",
            operator_advice=f"Add a larger node to {case.place}.",
        )
    if not case.leaf.may_use(case.partition):
        return Waiting(
            "node_constraints",
            f"Queue {case.leaf.path} may not use {case.place}.",
            setting="accessible-node-labels",
            queue=case.leaf.path,
            user_advice="Use a queue that may.",
            operator_advice=f"Add {case.partition} to accessible-node-labels on {case.leaf.path}, with a capacity.",
        )
    return None


def free_capacity(state: ClusterState, case: Case) -> Waiting | None:
    partition, used = state.partitions[case.partition], state.used[case.partition]
    free = partition.free
    if not case.reserved:  # Room that is reserved for others is not free for it.
        free = {name: min(amount, max(0, partition.size[name] - used.get(name, 0))) for name, amount in free.items()}
    if not (shortfall := excess(case.asked, free)):
        return None
    return Waiting(
        "cluster_full",
        f"{case.place[0].upper()}{case.place[1:]} is full. It is {format_resources(shortfall)} short.",
        shortfall=shortfall,
        arithmetic=f"{only(case.asked, shortfall)} asked > {only(free, shortfall)} free",
        user_advice="Wait for running applications to free some room.",
        operator_advice="Add nodes, or let preemption take back what other queues have borrowed.",
    )


def queue_maximum(state: ClusterState, case: Case) -> Waiting | None:
    """From the top, since a queue's maximum is a share of its parent's."""
    _root, *queues = reversed(list(case.leaf.lineage()))
    for queue in queues:
        maximum = queue.info.capacities.on(case.partition).effective_max_resource
        used = queue.info.resources.on(case.partition).used
        over = Overdraft(case.asked, used.amounts(), maximum.amounts())
        if over.shortfall and not case.reserved:
            # On a label, a queue without a capacity has no maximum either.
            setting = labelled(
                case.partition, "maximum-capacity" if maximum.memory or not case.partition else "capacity"
            )
            waiting = Waiting(
                "queue_maximum",
                f"Queue {queue.path} has reached its maximum in {case.place}.",
                setting=setting,
                queue=queue.path,
                user_advice="Wait for this queue's applications to free some room, or use another queue.",
                operator_advice=f"Raise {setting} on {queue.path}.",
            )
            return over.added_to(waiting)
    return None


def user_limit(state: ClusterState, case: Case) -> Waiting | None:
    """A user is blocked only once above the limit, whatever they ask for."""
    leaf, user, size = case.leaf, case.user, state.resources[case.partition]
    used = state.weighed(user.resources.on(case.partition).used.amounts())
    limit = user_limits.user_limit(state, leaf, user, case.partition)
    if not limit["memory-mb"] or case.reserved or _shares(used, size) <= _shares(limit, size):
        return None
    over = excess(used, limit)
    factor = leaf.info.user_limit_factor or 0
    cap = user_limits.user_cap(state, leaf, case.partition)
    capped = factor > 0 and any(limit[name] >= cap.get(name, 0) for name in over)
    setting, value = ("user-limit-factor", factor) if capped else ("minimum-user-limit-percent", leaf.info.user_limit)
    return Waiting(
        "user_limit",
        f"User {case.username} is {format_resources(over)} above the limit for one user of this queue.",
        setting=setting,
        queue=leaf.path,
        evidence=case.evidence(Said.USER_LIMIT),
        shortfall=over,
        arithmetic=f"{only(used, over)} in use > {only(limit, over)}",
        user_advice="Wait for your own containers in this queue to finish, or use another queue.",
        operator_advice=f"Raise {setting} (now {value:g}) on {leaf.path}.",
    )


def _shares(amounts: Resources, size: Resources) -> list[float]:
    """In the order that the scheduler compares them."""
    return sorted((amount / size[name] for name, amount in amounts.items() if size.get(name)), reverse=True)


def node_fit(state: ClusterState, case: Case) -> Waiting | None:
    if shortfall := state.partitions[case.partition].short_now(case.ask):
        return Waiting(
            "node_constraints",
            f"There is room in {case.place}, but no single node has {format_resources(case.asked)} free.",
            shortfall=shortfall,
            user_advice=f"Wait for a node to clear, or ask for {format_resources(shortfall)} less in each container.",
            operator_advice="Add a node.",
        )
    reported = next((words for said, words in SKIPPED_NODES.items() if said in case.said), None)
    if reported or case.pinned:
        return Waiting(
            "node_constraints",
            reported or "It asks for certain hosts or racks, and will take no others.",
            evidence="reported" if reported else "inferred",
            user_advice="Wait for a suitable node, or loosen where it may run.",
        )
    return None
