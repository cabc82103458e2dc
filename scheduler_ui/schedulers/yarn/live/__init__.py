"""Talks to a running ResourceManager. Start at `client.py`.

Poll      `poller` reads `identity`, `listing` and `nodes`, whose JSON `replies` decodes. `state` indexes the queues.
Describe  `applications`, `queues`, `queue_limits` and `user_limits` build what is stored. `waiting` explains waits.
Change    `rollout_plan` lists the steps to a new config. `writer` drains queues and writes to the `config_store`.
          `predicted_limits` shows what that config would do to today's limits.
"""
