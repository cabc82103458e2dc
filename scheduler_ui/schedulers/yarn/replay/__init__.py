"""Plays the Capacity Scheduler in a replay. Start at `rules.py`, which takes an application through these steps:

Place     `engine/placement` chooses its leaf. Each `partition` has its own tree of `queues`, and its own `nodes`.
Admit     `parallel_limits` and then `am_limits` may hold it back.
Allocate  The `queues` choose a `leaf`, which chooses one of its `applications` within the limits of its `users`.
Preempt   `ideal_shares` says what each queue should have, and `preemption` takes back the rest.

`container_sizes` rounds requests, `calculator` compares amounts as the config's resource calculator does, and
`left_out` names what is not modelled.
"""
