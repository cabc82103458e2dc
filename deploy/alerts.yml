# Example Prometheus rules. docs/deployment.md has the scrape job, which is named scheduler-ui.
groups:
  - name: scheduler-ui
    rules:
      - alert: SchedulerUIDown
        expr: up{job="scheduler-ui"} == 0
        for: 5m
        annotations:
          summary: The site or its database is down, or the scrape token has expired.
      - alert: SchedulerUIWorkersDown
        expr: scheduler_ui_workers_up == 0
        for: 2m
        annotations:
          summary: No worker looks for work. Check beat, Redis and the workers.
      - alert: ClusterMirrorStale
        expr: scheduler_ui_cluster_stale == 1
        for: 5m
        annotations:
          summary: "{{ $labels.cluster }} is not syncing. Its page says why."
      - alert: QueueStarved
        expr: scheduler_ui_queue_starved == 1 and on (cluster) scheduler_ui_cluster_stale == 0
        for: 15m
        annotations:
          summary: "{{ $labels.queue }} on {{ $labels.cluster }} has work waiting, and is below its guarantee."
      - alert: ApplicationsWaitLong
        expr: >-
          time() - scheduler_ui_queue_waiting_since_timestamp_seconds > 3600
          and on (cluster) scheduler_ui_cluster_stale == 0
        annotations:
          summary: "{{ $labels.queue }} on {{ $labels.cluster }} has waited over an hour: {{ $labels.reason }}."
