"""YuniKorn's part in a replay. Start at `rules`, which the event loop calls.

`partition` makes the scheduling passes over the `queues` and their `pods`, within their `limits`. `order` says who goes
first, and `backlog` keeps the lines short. `nodes` and `reservations` say where a pod goes, and `preemption` and
`victims` who makes way. `obstacles` says why a pod waits, and `left_out` names what is not modelled.
"""
