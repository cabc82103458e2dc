"""Says where a queue's limit comes from. A dynamic queue has its parent's template's, or its namespace's."""

from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.yunikorn.live import replies

# For each setting, the annotation on a namespace that replaces it in a dynamic queue.
ANNOTATIONS = {
    "resources.max": "yunikorn.apache.org/namespace.quota",
    "maxapplications": "yunikorn.apache.org/namespace.maxApps",
}


class Source(NamedTuple):
    """The setting behind a limit, in the fields of a `Waiting`."""

    setting: str
    queue: str
    operator_advice: str
    setting_in: str = ""

    def add_to(self, waiting: Waiting) -> Waiting:
        return replace(waiting, **self._asdict())


def locate_setting(queue: replies.Queue, parent: replies.Queue | None, name: str) -> Source:
    """Returns where a queue's `resources.max` or `maxapplications` comes from.

    YuniKorn does not report annotations. We take a limit to come from one if it differs from the template's.
    """
    if queue.is_managed or parent is None:
        return Source(name, queue.path, f"Raise {name} on {queue.path}.")
    template = parent.template or replies.Template()
    if name == "maxapplications":
        is_from_template = queue.max_running_apps == template.max_applications
    else:
        is_from_template = queue.max_resource == template.max_resource
    if is_from_template:
        advice = f"List {queue.path} in the config with a higher {name}. Its parent's template reaches only new queues."
        return Source(f"childtemplate.{name}", parent.path, advice)
    advice = (
        f"Raise the annotation {ANNOTATIONS[name]} on its namespace. The queue takes that over when the next "
        f"application is submitted to it. If there is no such annotation, the limit is left from an earlier template, "
        f"and listing {queue.path} in the config replaces it."
    )
    return Source(ANNOTATIONS[name], queue.path, advice, setting_in="the namespace's annotations")
