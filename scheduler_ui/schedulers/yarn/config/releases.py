"""The table of what each Hadoop release does, where releases differ. No other module compares version numbers."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.schedulers.release_names import parse_version
from scheduler_ui.schedulers.yarn.config.keys import FLEXIBLE, MANAGED, TEMPLATE_PREFIXES

# Ends the version of a vendor's build that has the features of Hadoop 3.4 under an older number, as Cloudera's has.
WITH_WEIGHTS = "+weights"
APACHE_VERSION = re.compile(r"v?\d+\.\d+(\.\d+)?")


class Release(Struct, frozen=True, eq=False):
    """How one line of Hadoop releases behaves. The defaults are those of the latest."""

    name: str
    is_tested: bool = True  # Whether our answers are compared with those of its own code.

    # Reading the config
    unread_queue_settings: tuple[str, ...] = ()  # A name that ends in a dot stands for all that start with it.
    unread_global_settings: tuple[str, ...] = ()
    has_amounts: bool = True  # Capacities such as `[memory=8Gi]`.
    has_weights: bool = True  # Capacities such as `2w`, and vectors such as `[memory=50%,vcores=2w]`.
    skips_unknown_units: bool = True  # Otherwise `memory=10GB` is an error.
    keeps_vectors_without_memory: bool = True  # Otherwise such a vector counts as not set.
    has_decimal_user_limits: bool = True  # Otherwise minimum-user-limit-percent is a whole number.
    weighs_any_user_name: bool = True  # Otherwise a user with a dot or a dash in the name can have no weight.
    root_has_all_labels: bool = True  # Otherwise root has only the labels that its own keys name.
    # If these are False, amounts without memory count as 0%: in the rule that siblings use one kind, and for the queue.
    brackets_are_absolute_among_siblings: bool = True
    brackets_make_queue_absolute: bool = True

    # Refusals
    allows_capacity_above_maximum: bool = True
    checks_inherited_maximum: bool = True  # Whether absolute amounts must also fit the maximum of an ancestor.
    checks_children_by_kind: bool = True  # Otherwise by their sums alone, and root may mix percentages and amounts.
    allows_childless_root: bool = True  # If it creates queues.
    allows_repeated_leaf_names: bool = True
    converts_leaf_under_stopped_parent: bool = True  # Otherwise the leaf itself must be STOPPED to become a parent.

    # Sizes and limits
    sizes_on_parents_labels: bool = False  # Otherwise a queue is sized on the labels that its own keys name.
    root_maximum_is_partition: bool = False  # Otherwise amounts in its maximum-capacity bound its children.
    has_infinite_shares: bool = False  # Otherwise a share of a parent that has nothing is 0.
    limits_applications_by_best_label: bool = True  # Otherwise by one label, and with no cap at the cluster's limit.
    has_unlimited_users: bool = True  # A user-limit-factor of -1, or no guarantee, lets a user reach the maximum.
    entitlement_tolerance: float = 0.001  # How far a managed parent's leaves may together exceed its share.
    reservations_take_plans_limits: bool = False  # A reservable queue's hidden leaf has its application limit.

    # Placement
    has_mapping_rules: bool = True  # Otherwise `engine/queue_mappings` places, and only a mapping creates a queue.
    # Otherwise a managed parent's leaf reads only the template, takes no amounts from it, and has application limits.
    managed_leaves_read_whole_config: bool = True

    def reads(self, queue: str, setting: str) -> bool:
        """Returns whether this release reads a queue's setting, or a global one if `queue` is ""."""
        unread = self.unread_queue_settings if queue else self.unread_global_settings
        family, dot, _ = setting.partition(".")
        return setting not in unread and family + dot not in unread


HADOOP_3_5 = Release("3.5.0")
HADOOP_3_4 = replace(
    HADOOP_3_5,
    name="3.4.2",
    keeps_vectors_without_memory=False,
    brackets_are_absolute_among_siblings=False,
)
HADOOP_3_3 = replace(
    HADOOP_3_4,
    name="3.3.6",
    unread_queue_settings=(FLEXIBLE, "allow-zero-capacity-sum"),
    unread_global_settings=(
        FLEXIBLE,
        "legacy-queue-mode.enabled",
        "mapping-rule-format",
        "mapping-rule-json",
        "mapping-rule-json-file",
        "minimum-user-limit-percent",
        "user-limit-factor",
    ),
    has_weights=False,
    skips_unknown_units=False,
    has_decimal_user_limits=False,
    weighs_any_user_name=False,
    root_has_all_labels=False,
    brackets_make_queue_absolute=False,
    allows_capacity_above_maximum=False,
    checks_inherited_maximum=False,
    checks_children_by_kind=False,
    allows_childless_root=False,
    converts_leaf_under_stopped_parent=False,
    sizes_on_parents_labels=True,
    root_maximum_is_partition=True,
    has_infinite_shares=True,
    limits_applications_by_best_label=False,
    has_unlimited_users=False,
    entitlement_tolerance=0.0001,
    reservations_take_plans_limits=True,
    has_mapping_rules=False,
    managed_leaves_read_whole_config=False,
)
HADOOP_3_2 = replace(
    HADOOP_3_3,
    name="3.2",
    is_tested=False,
    unread_queue_settings=(*HADOOP_3_3.unread_queue_settings, "max-parallel-apps"),
    unread_global_settings=(*HADOOP_3_3.unread_global_settings, "max-parallel-apps", "user."),
    allows_repeated_leaf_names=False,
)
HADOOP_3_1 = replace(
    HADOOP_3_2,
    name="3.1",
    unread_queue_settings=(*HADOOP_3_2.unread_queue_settings, "maximum-allocation", "multi-node-sorting."),
    unread_global_settings=(*HADOOP_3_2.unread_global_settings, "multi-node-sorting."),
)
HADOOP_3_0 = replace(
    HADOOP_3_1,
    name="3.0",
    unread_queue_settings=(*HADOOP_3_1.unread_queue_settings, MANAGED, TEMPLATE_PREFIXES["legacy"]),
    has_amounts=False,
)
LATEST = HADOOP_3_5

# By the first version that behaves so, oldest first.
RELEASES = {
    (0, 0): HADOOP_3_0,
    (3, 1): HADOOP_3_1,
    (3, 2): HADOOP_3_2,
    (3, 3): HADOOP_3_3,
    (3, 4): HADOOP_3_4,
    (3, 5): HADOOP_3_5,
}


@lru_cache(maxsize=64)
def find_release(version: str) -> Release:
    """Returns the behaviour of a version such as `3.3.6` or `3.1.1.7.2+weights`. "" gives the latest."""
    number = parse_version(version, unknown=max(RELEASES))
    release = RELEASES[max(first for first in RELEASES if first <= number)]
    if version.endswith(WITH_WEIGHTS) and not release.has_weights:
        return HADOOP_3_4
    return release


def first_version_reading(queue: str, setting: str) -> str:
    """Returns the first version that reads a setting, such as `3.4`."""
    major, minor = next(first for first, release in RELEASES.items() if release.reads(queue, setting))
    return f"{major}.{minor}"


def mark_back_ports(version: str, reports_weights: bool) -> str:
    """Returns a live ResourceManager's version, marked if it has weights although Apache's of that number has none."""
    if reports_weights and not find_release(version).has_weights:
        return version + WITH_WEIGHTS
    return version


def describe_assumption(version: str) -> str:
    """Says what is assumed about a version whose behaviour we do not know. Returns "" if we know it."""
    if not version:
        return ""
    release = find_release(version)
    number = parse_version(version, unknown=(0, 0))
    if number == (0, 0) or number > max(RELEASES):
        return f"Hadoop {version} is not a release that we know, so it is judged as {release.name}."
    if version.endswith(WITH_WEIGHTS):
        return f"Hadoop {version} has weights, so it is assumed to have all the features and rules of {release.name}."
    if release.has_weights:
        return ""
    sentences = []
    if not release.is_tested:
        sentences.append(f"Hadoop {version} is judged as {HADOOP_3_3.name}, less the features that came later.")
    if not APACHE_VERSION.fullmatch(version):
        sentences.append(
            f"The build {version} is assumed to behave as Apache's {release.name}, with no back-ported features. "
            f"A build that has weights is written {version}{WITH_WEIGHTS}."
        )
    return " ".join(sentences)
