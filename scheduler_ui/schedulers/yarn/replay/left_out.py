"""Names the things that a config uses and a replay does not model."""

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.yarn.config.keys import MANAGED, PREFIX
from scheduler_ui.schedulers.yarn.config.settings import UNDERUTILIZED_PREEMPTION
from scheduler_ui.schedulers.yarn.config.site import PREEMPTION
from scheduler_ui.schedulers.yarn.engine.tree import Tree
from scheduler_ui.schedulers.yarn.replay.preemption import is_preemption_on

SWITCHES = {  # By the key that turns each on.
    PREFIX + "multi-node-placement-enabled": "multi-node placement",
}
PREEMPTION_SWITCHES = {
    PREEMPTION + "intra-queue-preemption.enabled": "preemption within a queue",
    PREFIX + "lazy-preemption-enabled": "lazy preemption",
    PREFIX + UNDERUTILIZED_PREEMPTION + "enabled": "preemption by queue priority",
}
QUEUE_SETTINGS = {
    "maximum-application-lifetime": "limits on an application's lifetime",
    "default-application-lifetime": "default lifetimes",
    "ordering-policy.fair.enable-size-based-weight": "size-based weights",
    "reservable": "the reservation system",
    "acl_application_max_priority": "the priorities that ACLs give",
    MANAGED + "enabled": "the handing of an idle auto-created queue's guarantee to a busy one",
}


def find_left_out(tree: Tree) -> list[str]:
    """Returns a sentence for each such thing."""
    properties = tree.config.properties
    switches = SWITCHES | PREEMPTION_SWITCHES if is_preemption_on(properties) else SWITCHES
    things = [thing for key, thing in switches.items() if properties.get(key, "").strip().lower() == "true"]
    if properties.get(PREFIX + "workflow-priority-mappings"):
        things.append("workflow priorities")
    for setting, thing in QUEUE_SETTINGS.items():
        paths = [path for path, queue in tree.queues.items() if queue.values.get(setting) not in (None, False, -1)]
        if paths:
            things.append(f"{thing}, in {format_list(paths, most=3)}")
    if any(queue.kind == "flexible" for queue in tree.queues.values()):
        things.append("the removal of idle auto-created queues")
    if len(tree.cluster.partitions) > 1:
        things.append("the lending of idle nodes by labels that are not exclusive")
    return [f"The replay leaves out {thing}." for thing in things]
