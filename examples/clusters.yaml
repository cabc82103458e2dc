# The made-up clusters of `scheduler-ui serve --demo`. Sizes are in GiB, with a core for each 4 GiB. Hours are in UTC.
# The simulator plays these jobs under each cluster's config. That gives its applications, waits and history.

- name: example-yarn
  config: capacity-scheduler.xml
  site:
    yarn.acl.enable: "true"
    yarn.admin.acl: yarn
    yarn.resourcemanager.scheduler.monitor.enable: "true"
    yarn.scheduler.maximum-allocation-mb: "65536"
    yarn.scheduler.maximum-allocation-vcores: "16"
  nodes: 20
  node_state: RUNNING
  prices: {currency: USD, price_per_gib_hour: "0.004", price_per_core_hour: "0.03"}
  ids: application_1767225600000_{:06}
  states: {waiting: ACCEPTED, running: RUNNING, finished: FINISHED, failed: FAILED}
  limits:  # Those that pages show, in the order in which the scheduler checks them.
    - {label: Parallel applications, reason: queue_app_limit, setting: max-parallel-apps, taken_on_admission: true}
    - {label: AM memory, reason: queue_am_limit, setting: maximum-am-resource-percent, taken_on_admission: true}
    - {label: AM memory, reason: user_am_limit, setting: user-limit-factor, taken_on_admission: true}
    - {label: Maximum memory, reason: queue_maximum, setting: maximum-capacity, holds_line: true}
    - {label: User memory, reason: user_limit, setting: user-limit-factor, allows_overshoot: true}
  changes:  # The last stays a draft.
    - author: priya
      note: Give training room for the new ranking model
      set: {root.data.ml: {capacity: "50"}, root.data.streaming: {capacity: "15"}}
    - author: marek
      note: Let the backfill catch up before the quarter closes
      set:
        root.data.etl: {capacity: "45"}
        root.data.ml: {capacity: "40"}
        root.data.etl.backfill: {maximum-capacity: "20", user-limit-factor: "4"}
  jobs:
    - {queue: root.data.ml, users: [lena, omar, wei], groups: [ml], names: [train-ranker, tune-embeddings, score-churn],
       type: SPARK, tags: {team: ml}, per_day: 14, hours: [9, 10.5], size: 16, tasks: 4, minutes: 90, master: 8, rush: 12}
    - {queue: root.data.etl.backfill, users: [reports, airflow, marek], groups: [data],
       names: [orders-backfill, ledger-backfill],
       type: MAPREDUCE, tags: {team: data}, per_day: 10, hours: [1, 2], size: 16, tasks: 6, minutes: 90, rush: 8}
    - {queue: root.data.etl.daily, users: [airflow], names: [orders-daily, clicks-hourly, inventory-sync],
       type: SPARK, tags: {team: data}, per_day: 12, hours: [0, 12], size: 32, tasks: 10, minutes: 170}
    - {queue: root.data.streaming, users: [flink], groups: [data], names: [fraud-signals, sessionize],
       type: FLINK, tags: {team: data}, per_day: 6, hours: [0, 24], size: 16, tasks: 5, minutes: 480}
    - {queue: root.product.search, users: [sofia, tomas], groups: [product], names: [reindex-catalog, query-logs],
       type: SPARK, tags: {team: product}, per_day: 8, hours: [4, 22], size: 32, tasks: 12, minutes: 330}
    - {queue: root.product.recommendations, users: [amara], groups: [product], names: [similar-items, co-views],
       type: SPARK, tags: {team: product}, per_day: 7, hours: [8, 24], size: 32, tasks: 9, minutes: 300}
    - {queue: root.product.ads, users: [noor], groups: [product], names: [attribution],
       type: TEZ, tags: {team: product}, per_day: 2, hours: [5, 7], size: 16, tasks: 3, minutes: 40}
    - {queue: root.research, users: [ines, kenji], names: [graph-walks, simulate-demand], weekend: 0.3,
       type: SPARK, tags: {team: research}, per_day: 9, hours: [13, 15], size: 32, tasks: 4, minutes: 130, rush: 6}
    - {users: [ana], names: [notebook], weekend: 0,
       type: SPARK, per_day: 2, hours: [8, 16], size: 8, tasks: 4, minutes: 120, rush: 1}
    - {users: [bo], names: [cohort-query], weekend: 0,
       type: TEZ, per_day: 3, hours: [8, 17], size: 8, tasks: 3, minutes: 70, rush: 1}
    - {users: [chen], names: [notebook], weekend: 0,
       type: SPARK, per_day: 1, hours: [10, 18], size: 16, tasks: 4, minutes: 150, rush: 1}

- name: example-yunikorn
  config: queues.yaml
  nodes: 8
  node_state: schedulable
  prices: {currency: EUR, price_per_gib_hour: "0.005", price_per_core_hour: "0.035"}
  ids: job-{:06}
  states: {waiting: Accepted, running: Running, finished: Completed, failed: Failed}
  limits:
    - {label: Running applications, reason: queue_app_limit, setting: maxapplications}
    - {label: Maximum memory, reason: queue_maximum, setting: resources.max}
  changes:
    - author: priya
      note: Run more builds at once
      set: {root.batch.ci: {maxapplications: "8"}}
    - author: marek
      note: Move 64 GiB from training to Spark
      set:
        root.batch.spark: {resources.guaranteed: "memory: 384Gi, vcore: 96", resources.max: "memory: 640Gi, vcore: 160"}
        root.batch.training: {resources.guaranteed: "memory: 320Gi, vcore: 80"}
  jobs:
    - {queue: root.services, users: [deployer], names: [checkout, gateway, catalog],
       tags: {team: product}, per_day: 8, hours: [0, 24], size: 32, tasks: 4, minutes: 600}
    - {queue: root.batch.spark, users: [argo], names: [sessions-etl, billing-export],
       type: spark, tags: {team: data}, per_day: 10, hours: [1, 2], size: 16, tasks: 6, minutes: 80, rush: 9}
    - {queue: root.batch.training, users: [lena, wei], groups: [data], names: [finetune-search],
       tags: {team: ml}, per_day: 3, hours: [8, 22], size: 32, tasks: 5, minutes: 420}
    - {queue: root.batch.ci, users: [argo], names: [build, integration-tests], weekend: 0,
       tags: {team: platform}, per_day: 20, hours: [15, 15.5], size: 4, tasks: 1, minutes: 70, rush: 13}
    - {users: [sofia], names: [dashboards],
       tags: {namespace: analytics}, per_day: 3, hours: [6, 18], size: 8, tasks: 3, minutes: 150, rush: 1}
    - {users: [bo], names: [notebook], weekend: 0,
       tags: {namespace: sandbox}, per_day: 2, hours: [8, 17], size: 8, tasks: 1, minutes: 120, rush: 1}
