"""The checks that every container must pass, an AM's included. One that fails returns a `Waiting`."""

from msgspec.structs import replace

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.resources import Resources, excess, format_resources
from scheduler_ui.schedulers.waiting import Demand, format_subset
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.user_limits import user_cap, user_limit
from scheduler_ui.schedulers.yarn.live.waiting.preemption import add_borrowers
from scheduler_ui.schedulers.yarn.live.waiting.request import Diagnostic, PendingRequest

SKIPPED_NODE_MESSAGES = {
    Diagnostic.BLACKLISTED: "The last node tried is on its blacklist.",
    Diagnostic.LOCALITY: "It asks for certain hosts or racks, and the last node tried is not among them.",
}
LOOSEN_LOCALITY = "Wait for a suitable node, or loosen where it may run."


def explain_borrowed_nodes(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Explains an unlabelled request where every node has a label, and some labels are non-exclusive."""
    labels = state.non_exclusive_partitions
    if request.partition or "" in state.partitions or not labels:
        return None
    nodes = f"the non-exclusive nodes of {format_list(labels)}"
    if request.is_for_am:
        setting, owner = request.leaf.locate("default-node-label-expression")
        return Waiting(
            "no_nodes",
            f"Every node has a label. Other containers may borrow {nodes}, but an AM may not.",
            setting=setting,
            queue=owner,
            user_advice="Submit it again with a node label for its AM.",
            operator_advice=f"Take the label off a node. For later applications, set {setting} on {owner}.",
        )
    message = f"Every node has a label, so its unlabelled requests borrow {nodes}"
    if all(state.partitions[label].shortfall_now(request.size) for label in labels):
        return Waiting(
            "cluster_full",
            f"{message}. None of those has {format_resources(request.asked)} free.",
            user_advice="Wait for running applications to free some room.",
            operator_advice="Add nodes.",
        )
    return Waiting("in_line", f"{message}, once no labelled request wants them.", user_advice="Wait.")


def check_nodes(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Checks that the partition has a node that is large enough, and that the queue may use it."""
    place = request.partition_label
    path = request.leaf.path
    if request.partition not in state.partitions:
        if state.partitions and not request.partition:
            place = "the default partition"
        return Waiting(
            "no_nodes",
            f"There is no running node in {place}.",
            evidence=request.evidence_for(Diagnostic.EMPTY_CLUSTER),
            shortfall=request.asked,
            user_advice="Tell an operator. No change to your application will help.",
            operator_advice=f"Start a NodeManager in {place}, or repair its unhealthy and lost nodes.",
        )
    if shortfall := state.partitions[request.partition].shortfall_when_empty(request.size):
        return Waiting(
            "too_large",
            f"It asks for a container of {format_resources(request.asked)}, which no node in {place} could hold.",
            shortfall=shortfall,
            user_advice=f"Ask for {format_resources(shortfall)} less in each container.",
            operator_advice=f"Add a larger node to {place}.",
        )
    if not request.leaf.may_use(request.partition):
        return Waiting(
            "node_constraints",
            f"Queue {path} may not use {place}.",
            setting="accessible-node-labels",
            queue=path,
            user_advice="Use a queue that may.",
            operator_advice=f"Add {request.partition} to accessible-node-labels on {path}, with a capacity.",
        )
    return None


def check_container_size(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Checks that the container would fit in its queue and in each ancestor if they were empty."""
    for queue in _below_root(request.leaf):
        demand = Demand(request.asked, {}, queue.capacity_in(request.partition).effective_max_resource.amounts())
        if demand.shortfall:
            size = format_subset(demand.asked, demand.shortfall)
            message = f"A container of {size} can never fit in the maximum of {queue.path}."
            advice = "Ask for less, or use another queue."
            if request.partition and not any(demand.limit.values()):
                message = f"Queue {queue.path} has no share of {request.partition_label}."
                advice = "Tell an operator, or use a queue that has a share."
            waiting = Waiting("too_large", message, user_advice=advice)
            return demand.add_shortfall_to(_advise_on_maximum(waiting, queue, request.partition))
    return None


def check_free_capacity(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Checks that the partition as a whole has enough free."""
    room = state.partitions[request.partition]
    free = room.free
    if not request.is_reserved:  # Room that is reserved for other applications is not free for this one.
        used = state.used[request.partition]
        free = {name: min(amount, max(0, room.size[name] - used.get(name, 0))) for name, amount in free.items()}
    shortfall = excess(request.asked, free)
    if not shortfall:
        return None
    place = f"Partition {request.partition}" if request.partition else "The cluster"
    waiting = Waiting(
        "cluster_full",
        f"{place} is full. It is {format_resources(shortfall)} short.",
        shortfall=shortfall,
        arithmetic=f"{format_subset(request.asked, shortfall)} asked > {format_subset(free, shortfall)} free",
        user_advice="Wait for running applications to free some room.",
        operator_advice="Add nodes.",
    )
    return add_borrowers(waiting, state, request)


def check_queue_maximum(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Checks the maximum of the queue and of its ancestors. It starts at the top, since each bounds those below."""
    if request.is_reserved:
        return None
    for queue in _below_root(request.leaf):
        maximum = queue.capacity_in(request.partition).effective_max_resource
        used = queue.usage_in(request.partition).used
        demand = Demand(request.asked, used.amounts(), maximum.amounts())
        if not demand.shortfall:
            continue
        waiting = Waiting(
            "queue_maximum",
            f"Queue {queue.path} has reached its maximum in {request.partition_label}.",
            user_advice="Wait for this queue's applications to free some room, or use another queue.",
        )
        return demand.add_shortfall_to(_advise_on_maximum(waiting, queue, request.partition))
    return None


def check_user_limit(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Checks that the user is not above their limit already. The size of the request plays no part."""
    leaf = request.leaf
    user = request.user
    size = state.resources[request.partition]
    used = state.counted(user.resources.in_partition(request.partition).used.amounts())
    limit = user_limit(state, leaf, user, request.partition)
    if not limit["memory-mb"] or request.is_reserved or _dominant_shares(used, size) <= _dominant_shares(limit, size):
        return None
    over = excess(used, limit)
    factor = leaf.info.user_limit_factor or 0
    cap = user_cap(state, leaf, request.partition)
    if factor > 0 and any(limit[name] >= cap.get(name, 0) for name in over):
        setting, owner = leaf.locate("user-limit-factor")
        value = factor
    else:
        setting, owner = leaf.locate("minimum-user-limit-percent")
        value = leaf.info.user_limit
    return Waiting(
        "user_limit",
        f"User {request.username} is {format_resources(over)} above the limit for one user of this queue.",
        setting=setting,
        queue=owner,
        evidence=request.evidence_for(Diagnostic.USER_LIMIT),
        shortfall=over,
        arithmetic=f"{format_subset(used, over)} in use > {format_subset(limit, over)}",
        user_advice="Wait for your own containers in this queue to finish, or use another queue.",
        operator_advice=f"Raise {setting} (now {value:g}) on {owner}.",
    )


def check_node_fit(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Checks that one single node has room for the container now, and suits it."""
    if shortfall := state.partitions[request.partition].shortfall_now(request.size):
        asked = format_resources(request.asked)
        waiting = Waiting(
            "node_constraints",
            f"There is room in {request.partition_label}, but no single node has {asked} free.",
            shortfall=shortfall,
            user_advice=f"Wait for a node to clear, or ask for {format_resources(shortfall)} less in each container.",
            operator_advice="Add a node.",
        )
        return add_borrowers(waiting, state, request)
    for diagnostic, message in SKIPPED_NODE_MESSAGES.items():
        if diagnostic in request.diagnostics:
            return Waiting("node_constraints", message, evidence="reported", user_advice=LOOSEN_LOCALITY)
    if request.is_pinned:
        message = "It asks for certain hosts or racks, and will take no others."
        return Waiting("node_constraints", message, user_advice=LOOSEN_LOCALITY)
    return None


def _below_root(leaf: LiveQueue) -> list[LiveQueue]:
    """Returns the queues on the way from root to a leaf, without root."""
    return list(leaf.lineage())[-2::-1]


def _advise_on_maximum(waiting: Waiting, queue: LiveQueue, partition: str) -> Waiting:
    # On a node label, a queue without a capacity has a maximum of 0.
    lacks_capacity = partition and not queue.capacity_in(partition).effective_max_resource.memory
    setting, owner = queue.locate(setting_for_label(partition, "capacity" if lacks_capacity else "maximum-capacity"))
    return replace(waiting, setting=setting, queue=owner, operator_advice=f"Raise {setting} on {owner}.")


def _dominant_shares(amounts: Resources, size: Resources) -> list[float]:
    """Returns each amount as a fraction of the partition, largest first, which is how the scheduler compares them."""
    return sorted((amount / size[name] for name, amount in amounts.items() if size.get(name)), reverse=True)
