- id: scheduler-ui-check
  name: Check scheduler queue configs
  description: Refuses a capacity-scheduler.xml or queues.yaml that the scheduler would refuse.
  entry: scheduler-ui check
  language: python
  files: (^|/)(capacity-scheduler\.xml|queues\.ya?ml|yunikorn-configs\.ya?ml)$
