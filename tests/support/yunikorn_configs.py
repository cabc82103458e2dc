"""A small YuniKorn config for tests, and helpers that evaluate it."""

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.yunikorn import scheduler

GI = 1 << 30
SIZE = {"default": {"memory": 200 * GI, "vcore": 100_000}}

CONFIG = """\
# Owned by the platform team.
partitions:
  - name: default
    placementrules:
      - name: provided
        create: true
    queues:
      - name: root
        adminacl: " ops"
        queues:
          - name: data  # Sized in spring.
            submitacl: ana etl
            resources:
              guaranteed: {memory: 100Gi, vcore: 40}
              max:
                memory: 150Gi  # Agreed with finance.
            properties:
              preemption.delay: 90s
              priority.offset: 5
            childtemplate:
              maxapplications: 3
              resources:
                max: {vcore: 2}
            queues:
              - name: etl
                resources:
                  guaranteed: {memory: 60Gi, vcore: 30}
              - name: ml
                resources:
                  guaranteed: {memory: 30Gi, vcore: 10}
              - name: lab
          - name: web
"""


def under_root(queues, partition="", root='submitacl: "*"'):
    """Returns a config on one line, from the flow YAML of root's children and of other settings."""
    return f"partitions: [{{name: default, queues: [{{name: root, {root}, queues: [{queues}]}}], {partition}}}]\n"


def evaluate(config=CONFIG, **scenario):
    return scheduler.evaluate(Scenario(config, **scenario))


def queues_of(evaluation):
    assert evaluation.valid, evaluation.findings
    return {queue.path: queue for queue in evaluation.queues}
