"""YuniKorn's part in a replay. Start at `rules`, which the event loop calls.

`partition` makes the scheduling passes over the `queues` and their `pods`, within their `limits`. `order` says who goes
first, `nodes` where a pod goes, and `preemption` who makes way. `obstacles` says why a pod waits.
"""
