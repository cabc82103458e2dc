apiVersion: v2
name: scheduler-ui
description: The control room for queues on YARN's Capacity Scheduler and YuniKorn
version: 0.1.0
