# The made-up clusters of `scheduler-ui serve --demo`. Sizes are in GiB, with a core for each 4 GiB.
# A workload with a `blocked` reason runs as many jobs as the engine's limit allows, and the rest wait.

- name: example-yarn
  config: capacity-scheduler.xml
  site: {yarn.acl.enable: "true", yarn.admin.acl: yarn, yarn.resourcemanager.scheduler.monitor.enable: "true"}
  nodes: 20
  ids: application_1767225600000_{:04}
  states: {waiting: ACCEPTED, running: RUNNING, finished: FINISHED, failed: FAILED}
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
  workloads:
    - {queue: root.data.ml, users: [lena, omar, wei], names: [train-ranker, tune-embeddings, score-churn], size: 40, jobs: 17, blocked: queue_am_limit, setting: maximum-am-resource-percent, master: 8, minutes: 14}
    - {queue: root.data.etl.backfill, users: [reports], names: [orders-backfill, ledger-backfill], size: 32, jobs: 24, blocked: queue_maximum, setting: maximum-capacity, minutes: 47, nightly: true}
    - {queue: root.data.etl.daily, users: [airflow], names: [orders-daily, clicks-hourly, inventory-sync], size: 64, jobs: 9, nightly: true}
    - {queue: root.data.streaming, users: [flink], names: [fraud-signals, sessionize], size: 48, jobs: 4}
    - {queue: root.product.search, users: [sofia, tomas], names: [reindex-catalog, query-logs], size: 48, jobs: 7}
    - {queue: root.product.recommendations, users: [amara], names: [similar-items, co-views], size: 56, jobs: 11}
    - {queue: root.product.ads, users: [noor], names: [attribution], size: 32, jobs: 3}
    - {queue: root.research, users: [ines, kenji], names: [graph-walks, simulate-demand], size: 208, jobs: 6, blocked: queue_app_limit, setting: max-parallel-apps, minutes: 6}
    - {queue: root.users.ana, users: [ana], names: [notebook], size: 24, jobs: 2}
    - {queue: root.users.bo, users: [bo], names: [cohort-query], size: 16, jobs: 3}
    - {queue: root.users.chen, users: [chen], names: [notebook], size: 96, jobs: 2}

- name: example-yunikorn
  config: queues.yaml
  nodes: 8
  ids: job-{:05}
  states: {waiting: Accepted, running: Running, finished: Completed, failed: Failed}
  changes:
    - author: priya
      note: Run more builds at once
      set: {root.batch.ci: {maxapplications: "8"}}
    - author: marek
      note: Move 64 GiB from training to Spark
      set:
        root.batch.spark: {resources.guaranteed: "memory: 384Gi, vcore: 96", resources.max: "memory: 640Gi, vcore: 160"}
        root.batch.training: {resources.guaranteed: "memory: 320Gi, vcore: 80"}
  workloads:
    - {queue: root.services, users: [deployer], names: [checkout, gateway, catalog], size: 32, jobs: 12}
    - {queue: root.batch.spark, users: [argo], names: [sessions-etl, billing-export], size: 48, jobs: 16, blocked: queue_maximum, setting: resources.max, minutes: 22, nightly: true}
    - {queue: root.batch.training, users: [lena, wei], names: [finetune-search], size: 96, jobs: 3, nightly: true}
    - {queue: root.batch.ci, users: [argo], names: [build, integration-tests], size: 4, jobs: 13, blocked: queue_app_limit, setting: maxapplications, minutes: 4}
    - {queue: root.namespaces.analytics, users: [sofia], names: [dashboards], size: 24, jobs: 4}
    - {queue: root.namespaces.sandbox, users: [bo], names: [notebook], size: 8, jobs: 3}
