"""Small YARN configs for tests, and helpers that evaluate them. Keys are written without their prefix."""

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.yarn import scheduler
from scheduler_ui.schedulers.yarn.config.keys import PREFIX

CLUSTER = {"": {"memory-mb": 102400, "vcores": 100}}
PAIR = {"root.queues": "a,b", "root.a.capacity": "70", "root.b.capacity": "30"}
WEIGHTS = PAIR | {"root.a.capacity": "3w", "root.b.capacity": "1w"}
AMOUNTS = PAIR | {"root.a.capacity": "[memory=60Gi,vcores=60]", "root.b.capacity": "[memory=40Gi,vcores=40]"}
NESTED = PAIR | {"root.a.queues": "x,y", "root.a.x.capacity": "50", "root.a.y.capacity": "50"}
VECTORS = {"legacy-queue-mode.enabled": "false"}
V2 = "auto-queue-creation-v2."
FLEXIBLE = WEIGHTS | {f"root.a.{V2}enabled": "true"}


def lines(settings):
    """Returns the settings as the text of a `key=value` config."""
    return "".join(f"{PREFIX}{key}={value}\n" for key, value in settings.items())


def scenario(settings, current=None, resources=CLUSTER, **more):
    config = settings if isinstance(settings, str) else lines(settings)
    return Scenario(config, resources, current=current and lines(current), **more)


def evaluate(settings, **more):
    return scheduler.evaluate(scenario(settings, **more))


def queues(settings, **more):
    """Returns the queues of a valid config, by path."""
    evaluation = evaluate(settings, **more)
    assert evaluation.valid, evaluation.findings
    return {queue.path: queue for queue in evaluation.queues}


def memory(settings, **more):
    """Returns each queue's guaranteed memory in the default partition, by path."""
    return {path: queue.partitions[""].guaranteed["memory-mb"] for path, queue in queues(settings, **more).items()}


def errors(settings, **more):
    return [finding for finding in evaluate(settings, **more).findings if finding.level == "error"]
