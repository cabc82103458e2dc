"""Makes the record of an application from a short description of its tasks over time."""

from scheduler_ui.schedulers.record import Demand, Record

MASTER = {"memory-mb": 2048, "vcores": 1}
TASK = {"memory-mb": 4096, "vcores": 2}


def _amounts(masters, tasks, task):
    amounts = {name: masters * MASTER.get(name, 0) + tasks * task.get(name, 0) for name in MASTER | task}
    return {name: amount for name, amount in amounts.items() if amount}


def record_of(*steps, submitted=0, wait=0, queue="root.ml", has_ended=True, task=TASK):
    """Returns a record in which the master waits `wait` seconds, and then runs beside tasks.

    Each step is (seconds, tasks that run, tasks that are asked for), and perhaps how many tasks ended at its start.
    """
    record = Record(submitted, submitted, queue, master=MASTER, demand=Demand(asked=MASTER, requests=1))
    record.add_wait(submitted + wait, "queue_am_limit")
    record.advance(submitted + wait)
    record.reason = "" if steps or has_ended else "queue_am_limit"
    if steps:
        record.started = record.until
    for seconds, running, asked, *ended in steps:
        record.demand = Demand(_amounts(1, running, task), 1 + running, _amounts(0, asked, task), asked)
        record.add_wait(record.until + seconds, "user_limit" if asked else "")
        record.advance(record.until + seconds)
        record.stretches[-1].pods_ended = sum(ended)
    if has_ended:
        record.ended = record.until
        record.demand = Demand()
    return record
