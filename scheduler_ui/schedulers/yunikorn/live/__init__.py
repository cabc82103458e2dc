"""Talks to a running YuniKorn. Start at `client.py`.

Poll      `poller` reads `identity`, `event_log`, `listing` and `nodes`, whose JSON `replies` decodes. `state` indexes
          the queues and quotas, and `runs` gives each run of an application its key.
Describe  `applications`, `queues` and `queue_limits` build what is stored. `waiting` explains waits.
Change    YuniKorn's API only reads. `predicted_limits` shows what a new config would do to today's limits.
"""
