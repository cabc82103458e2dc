"""Says who holds the guarantee of a queue that finds no room, and why preemption does not take it back."""

from msgspec.structs import replace

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.waiting import Demand, name_borrowers
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.waiting.request import PendingRequest

POLICY = "properties.preemption.policy"


def add_borrowers(waiting: Waiting, request: PendingRequest) -> Waiting:
    """Adds the borrowers and the advice on preemption to a wait for room, if the pod fits its queue's guarantee."""
    starved = next((queue for queue in request.queues[:-1] if queue.guaranteed_resource), None)
    if not starved or Demand(request.asked, starved.allocated_resource, starved.guaranteed_resource).shortfall:
        advice = f"{waiting.operator_advice} Only a pod within its queue's resources.guaranteed may preempt others."
        return replace(waiting, operator_advice=advice)
    borrowers = [queue for queue in request.partition.borrowers if not _is_within(queue, starved)]
    if not borrowers:
        return waiting
    waiting = name_borrowers(waiting, starved.path, [queue.path for queue in borrowers])
    obstacles = _find_obstacles(request, borrowers)
    if not obstacles:
        advice = (
            "Preemption is on, and starts after the queue's preemption.delay. It takes no pod of a higher priority, "
            "and none that would leave its queue below its guarantee. If the wait goes on, add nodes."
        )
        return replace(waiting, operator_advice=advice)

    partition = None if request.partition.name == DEFAULT_PARTITION else request.partition.name
    edits = [replace(edit, partition=partition) for edit, _ in obstacles]
    are_listed = all(not edit.queue or request.partition.queues[edit.queue].is_managed for edit in edits)
    return replace(
        waiting,
        setting=edits[0].setting,
        queue=edits[0].queue,
        operator_advice=" ".join(advice for _, advice in obstacles),
        preemption_edits=edits if are_listed else [],
    )


def _find_obstacles(request: PendingRequest, borrowers: list[replies.Queue]) -> list[tuple[Edit, str]]:
    """Returns each edit that the pod needs before it may preempt one of the borrowers, with a sentence on it."""
    obstacles = []
    if not request.partition.summary.preemption_enabled:
        advice = "Preemption is off in this partition: set preemption.enabled to true."
        obstacles.append((Edit("set", "", "preemption.enabled", "true"), advice))
    preemptable = [queue for queue in borrowers if queue.preemption_enabled and _policy_of(queue) != "disabled"]
    victims = preemptable or borrowers[:1]
    for queue in request.queues:
        is_fence = queue.is_preemption_fence or _policy_of(queue) == "fence"
        if is_fence and not any(_is_within(victim, queue) for victim in victims):
            advice = f"The fence on {queue.path} keeps it from preempting outside: set preemption.policy to default."
            obstacles.append((Edit("set", queue.path, POLICY, "default"), advice))
    if not preemptable:
        advice = f"Preemption is disabled for {victims[0].path}: set its preemption.policy to default."
        obstacles.append((Edit("set", victims[0].path, POLICY, "default"), advice))
    return obstacles


def _policy_of(queue: replies.Queue) -> str:
    return queue.properties.get("preemption.policy", "").lower()


def _is_within(queue: replies.Queue, ancestor: replies.Queue) -> bool:
    return f"{queue.path}.".startswith(f"{ancestor.path}.")
