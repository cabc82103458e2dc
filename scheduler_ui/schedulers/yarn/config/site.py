"""The yarn-site.xml settings that Scheduler UI uses. No others are kept, because that file also holds passwords."""

import re
from collections.abc import Mapping

from scheduler_ui.schedulers.files.secrets import SECRET_NAME
from scheduler_ui.schedulers.yarn.config.configuration import VARIABLE
from scheduler_ui.schedulers.yarn.config.keys import PREFIX, split_key, split_template
from scheduler_ui.schedulers.yarn.config.settings import find_spec

MONITOR = "yarn.resourcemanager.scheduler.monitor.enable"
POLICIES = "yarn.resourcemanager.scheduler.monitor.policies"
POLICY = "ProportionalCapacityPreemptionPolicy"
# Keys with this prefix count in the scheduler's own config too, and not only in yarn-site.xml.
PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption."
SITE_KEYS = {
    "yarn.acl.enable",
    "yarn.admin.acl",
    "yarn.cluster.max-application-priority",
    "yarn.node-labels.enabled",
    "yarn.resource-types",
    PREEMPTION + "intra-queue-preemption.enabled",
    PREEMPTION + "max_ignored_over_capacity",
    PREEMPTION + "max_wait_before_kill",
    PREEMPTION + "monitoring_interval",
    PREEMPTION + "natural_termination_factor",
    PREEMPTION + "observe_only",
    PREEMPTION + "total_preemption_per_round",
    "yarn.resourcemanager.scheduler.class",
    MONITOR,
    POLICIES,
    "yarn.scheduler.configuration.store.class",
    "yarn.scheduler.maximum-allocation-mb",
    "yarn.scheduler.maximum-allocation-vcores",
    "yarn.scheduler.minimum-allocation-mb",
    "yarn.scheduler.minimum-allocation-vcores",
    "yarn.scheduler.queue-placement-rules",
    "yarn.scheduler.queue-placement-rules.app-name",
}
RESOURCE_TYPE_KEY = re.compile(r"yarn\.resource-types\..+\.(?:units|minimum-allocation|maximum-allocation)")
WHOLE_NUMBER = re.compile(r"-?[0-9]+")


def used_site_settings(site: Mapping[str, str]) -> dict[str, str]:
    """Returns the settings that we read, and the numbers that those use as variables. Leaves out all others.

    For example, the maximum allocation is often written as `${yarn.nodemanager.resource.memory-mb}`.
    """
    used = {key: value for key, value in site.items() if _is_used(key)}
    variables = [match[1] for value in used.values() for match in VARIABLE.finditer(value) if match[1] in site]
    for name in dict.fromkeys(variables):
        if WHOLE_NUMBER.fullmatch(site[name].strip()) and not SECRET_NAME.search(name):
            used[name] = site[name]
    return used


def is_scheduler_setting(key: str) -> bool:
    """Checks whether `key` is a `yarn.scheduler.capacity.*` key that the Capacity Scheduler reads."""
    if not key.startswith(PREFIX) or key.startswith(PREFIX + "yarn."):
        return False
    queue, setting = split_key(key)
    _, name = split_template(setting)
    return find_spec(queue, name) is not None


def _is_used(key: str) -> bool:
    return key in SITE_KEYS or RESOURCE_TYPE_KEY.fullmatch(key) is not None or is_scheduler_setting(key)
