"""Says who holds the guarantee of a queue that finds no room, and why preemption does not take it back."""

from msgspec.structs import replace

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.resources import excess
from scheduler_ui.schedulers.waiting import name_borrowers
from scheduler_ui.schedulers.yarn.config.site import MONITOR, POLICIES, POLICY
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.waiting.request import PendingRequest

RESTART = "in yarn-site.xml, and restart the ResourceManager."


def add_borrowers(waiting: Waiting, state: ClusterState, request: PendingRequest) -> Waiting:
    """Adds the borrowers and the advice on preemption to a wait for room, if its queue is below its guarantee."""
    leaf = request.leaf
    guaranteed = state.counted(leaf.capacity_in(request.partition).effective_min_resource.amounts())
    used = leaf.usage_in(request.partition).used.amounts()
    is_below = all(used.get(name, 0) < amount for name, amount in guaranteed.items() if amount)
    borrowers = _find_borrowers(state, request.partition)
    if not (guaranteed["memory-mb"] and is_below and borrowers):
        return waiting
    waiting = name_borrowers(waiting, leaf.path, [queue.path for queue in borrowers])

    if state.site.get(MONITOR, "").strip().lower() != "true":
        opening = "Preemption is off" if state.site else "We cannot see whether preemption is on"
        advice = f"{opening}. To take the guarantee back, set {MONITOR} to true {RESTART}"
        return replace(waiting, setting=MONITOR, setting_in="yarn-site.xml", operator_advice=advice)
    if POLICY not in state.site.get(POLICIES, POLICY):
        advice = f"No monitor preempts. To take the guarantee back, add {POLICY} to {POLICIES} {RESTART}"
        return replace(waiting, setting=POLICIES, setting_in="yarn-site.xml", operator_advice=advice)
    if all(queue.info.preemption_disabled for queue in borrowers):
        setting, owner = borrowers[0].locate("disable_preemption")
        advice = (
            f"Preemption leaves the borrowers alone. To take the guarantee back, set {setting} to false on {owner}."
        )
        edits = [Edit("set", owner, setting, "false")]
        return replace(waiting, setting=setting, queue=owner, operator_advice=advice, preemption_edits=edits)
    advice = (
        "Preemption is on, and takes the guarantee back a little at a time. It spares AMs longest, and queues that are "
        "less than a tenth above their guarantee. If the wait goes on, add nodes."
    )
    return replace(waiting, operator_advice=advice)


def _find_borrowers(state: ClusterState, partition: str) -> list[LiveQueue]:
    """Returns the leaves that use more than their guarantee. The one that has borrowed most is first."""
    if partition not in state.borrowers:
        size = state.resources[partition]
        borrowed = {}
        for queue in state.queues.values():
            used = state.counted(queue.usage_in(partition).used.amounts())
            above = excess(used, queue.capacity_in(partition).effective_min_resource.amounts())
            if queue.is_leaf and above:
                borrowed[queue] = max(amount / max(size.get(name, 0), 1) for name, amount in above.items())
        state.borrowers[partition] = sorted(borrowed, key=borrowed.__getitem__, reverse=True)
    return state.borrowers[partition]
