"""Says where to change a queue's limit. A dynamic queue is not in the config: its parent's template gave its limits."""

from scheduler_ui.schedulers.yunikorn.live import replies


def locate_setting(queue: replies.Queue, name: str) -> tuple[str, str]:
    """Returns the setting that gives this queue its limit `name`, and the path of the queue that has that setting."""
    if queue.is_managed:
        return name, queue.path
    return f"childtemplate.{name}", queue.path.rpartition(".")[0]


def advise_raising(queue: replies.Queue, setting: str) -> str:
    if queue.is_managed:
        return f"Raise {setting} on {queue.path}."
    return f"Raise {setting} in the namespace's annotations, or for new queues in the parent's childtemplate."
