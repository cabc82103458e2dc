"""Random applications are synced bit by bit, with crashes and a clock that jumps, and reports must stay right."""

import math
import random
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import count

import pytest
from django.db import connection, transaction

from scheduler_ui.clusters.sync import retention
from scheduler_ui.clusters.usage import sums
from scheduler_ui.clusters.usage.figures import DIMENSIONS
from scheduler_ui.clusters.usage.hours import DAY, HOUR, QUARTER_HOUR
from scheduler_ui.schedulers.record import Demand, Record, to_datetime
from tests.support.usage import MIDNIGHT, add_cluster, count_at, report_of, see, store_record

END = MIDNIGHT + 5 * DAY  # A week ends on the way.
LONG_AGO = MIDNIGHT - 40 * DAY  # A period from then on reads the sums of weeks.
QUEUES = ["root.etl.daily", "root.etl.backfill", "root.ml"]
CAPACITY = {"memory-mb": 200_000, "vcores": 100}  # All runs fit in it together.


class Killed(Exception):
    pass


@dataclass
class Phase:
    """A time in which an application stays in one queue, holds one amount, and waits for at most one reason."""

    start: int
    end: int
    queue: str
    held: dict
    reason: str


@dataclass
class Run:
    """What really happened to an application, and when we first saw it."""

    user: str
    type: str
    tags: list
    phases: list
    first_seen: int

    @property
    def submitted(self):
        return self.phases[0].start

    @property
    def first_use(self):
        return next((phase for phase in self.phases if phase.held), None)

    def keys(self, by, phase):
        return {"queue": [phase.queue], "user": [self.user], "type": [self.type], "tag": self.tags or [""]}[by]

    def record_at(self, now):
        record = Record(self.submitted, self.submitted, self.phases[0].queue)
        for phase in self.phases:
            if phase.start >= now:
                return record
            record.queue = phase.queue
            record.demand = Demand(held=phase.held)
            if phase is self.first_use:
                record.started = phase.start
            record.add_wait(min(phase.end, now), phase.reason)
            record.advance(min(phase.end, now))
        if record.until < now:
            record.ended = record.until
        return record


def random_run(rng):
    time = rng.choice([rng.randrange(MIDNIGHT, END - 2 * DAY), MIDNIGHT + DAY - rng.randrange(100)])
    queue = rng.choice(QUEUES)
    phases = []
    for _ in range(rng.randint(1, 4)):
        if rng.random() < 0.2:
            queue = rng.choice(QUEUES)
        held = rng.choice([{}, {"memory-mb": rng.randint(1, 9999), "vcores": rng.randint(1, 7)}, {"memory-mb": 512}])
        reason = rng.choice(["", "user_limit"]) if held else "queue_am_limit"
        end = time + rng.randint(1, rng.choice([30, HOUR, 8 * HOUR]))
        phases.append(Phase(time, end, queue, held, reason))
        time = end
    first_seen = rng.choice([MIDNIGHT, MIDNIGHT, END])  # Some arrive late, as in a backfill.
    tags = rng.sample(["nightly", "team=a", "team=b"], rng.randint(0, 2))
    return Run(rng.choice(["ana", "bo", "cy"]), rng.choice(["SPARK", "TEZ"]), tags, phases, first_seen)


def random_seen_periods(rng, runs):
    """Returns the times between outages, which begin and end on quarters of an hour in which something ran."""
    times = {run.submitted - run.submitted % QUARTER_HOUR + QUARTER_HOUR for run in runs}
    edges = [*sorted(rng.sample(sorted(times), 5)), END]
    return list(zip(edges[::2], edges[1::2], strict=True))


def sync(cluster, runs, now, killed_at_statement):
    """Stores what has happened until now and counts it, in a process that dies before one of its statements."""
    for number, run in enumerate(runs):
        if run.submitted < now and run.first_seen <= now:
            store_record(cluster, number, run.record_at(now), user=run.user, type=run.type, tags=run.tags)
    statements = count()

    def execute_or_die(execute, sql, *arguments):
        if "SAVEPOINT" not in sql and next(statements) == killed_at_statement:
            raise Killed
        return execute(sql, *arguments)

    with suppress(Killed), connection.execute_wrapper(execute_or_die):
        count_at(cluster, now)
    transaction.set_rollback(False)  # The transaction around each test stands for what was committed.


def expected_figures(runs, by, start, end):
    """Works a report out from the runs themselves. Returns the additive figures, and the waits by key."""
    figures = Counter()
    waits = defaultdict(list)
    for run in runs:
        for phase in run.phases:
            seconds = max(min(phase.end, end) - max(phase.start, start), 0)
            begins_inside = start <= phase.start < end
            for key in run.keys(by, phase):
                figures[key, "applications"] += begins_inside and phase is run.phases[0]
                figures[key, phase.reason] += seconds if phase.reason else 0
                figures.update({(key, name): amount * seconds for name, amount in phase.held.items()})
                if begins_inside and phase is run.first_use:
                    figures[key, "started"] += 1
                    waits[key].append(phase.start - run.submitted)
    return +figures, waits


def figures_of(rows):
    figures = Counter()
    for row in rows:
        amounts = {"applications": row.applications, "started": row.wait_seconds.count}
        amounts |= row.resource_seconds | row.waited
        figures.update({(row.key, name): amount for name, amount in amounts.items()})
    return +figures


def without_keys(figures):
    summed = Counter()
    for (_, name), amount in figures.items():
        summed[name] += amount
    return summed


def percentiles(waits):
    return [sorted(waits)[math.ceil(len(waits) * share / 100) - 1] if waits else None for share in (50, 95, 100)]


def check_against_the_runs(cluster, runs, start, end):
    for by in DIMENSIONS:
        report = report_of(cluster, start, end, by)
        figures, waits = expected_figures(runs, by, start, end)
        assert figures_of(report.rows) == figures
        for row in report.tree if by == "queue" else report.rows:
            below = [wait for key in waits if f"{key}.".startswith(f"{row.key}.") for wait in waits[key]]
            assert [row.wait_seconds.p50, row.wait_seconds.p95, row.wait_seconds.max] == percentiles(below)


def cost_of(resource_seconds):
    return pytest.approx((2 * resource_seconds["memory-mb"] / 1024 + 3 * resource_seconds["vcores"]) / HOUR, abs=1e-5)


def check_shares_and_costs(cluster, runs, seen, start, end):
    seen = [(max(first, start), min(last, end)) for first, last in seen if first < end and last > start]
    seen_seconds = sum(last - first for first, last in seen)
    for by in DIMENSIONS:
        report = report_of(cluster, start, end, by, for_chart=by in ("queue", "tag"))
        seen_use = sum((expected_figures(runs, by, *period)[0] for period in seen), Counter())
        all_seen_use = without_keys(sum((expected_figures(runs, "user", *period)[0] for period in seen), Counter()))
        assert report.seen_seconds == seen_seconds
        for resource, size in CAPACITY.items():
            capacity = size * seen_seconds
            assert report.unused_seconds[resource] == capacity - all_seen_use[resource]
            for row in report.rows:
                share = row.share[resource] if row.share else 0
                assert share == pytest.approx(seen_use[row.key, resource] / capacity)
        assert report.unused_cost == cost_of(report.unused_seconds)
        assert [row.cost for row in report.rows] == [cost_of(row.resource_seconds) for row in report.rows]


def check_unused_capacity_adds_up(cluster, start, edge, end):
    whole = report_of(cluster, start, end)
    halves = [report_of(cluster, start, edge), report_of(cluster, edge, end)]
    assert sum((Counter(half.unused_seconds) for half in halves), Counter()) == Counter(whole.unused_seconds)
    assert sum(half.unused_cost or 0 for half in halves) == pytest.approx(whole.unused_cost or 0, abs=1e-5)
    assert sum(half.total.cost or 0 for half in halves) == pytest.approx(whole.total.cost or 0, abs=1e-5)


def check_sums(cluster, start, edge, end):
    check_unused_capacity_adds_up(cluster, start, edge, end)
    totals = []
    for by in DIMENSIONS:
        whole = report_of(cluster, start, end, by)
        before = figures_of(report_of(cluster, start, edge, by).rows)
        after = figures_of(report_of(cluster, edge, end, by).rows)
        assert before + after == figures_of(whole.rows)
        totals.append(without_keys(figures_of([whole.total])))
        if by != "tag":
            assert without_keys(before + after) == totals[-1]
    assert all(total == totals[0] for total in totals)


def everything_in(cluster, periods):
    reports = [report_of(cluster, start, end, by) for start, end in periods for by in ("queue", "tag")]
    return [(report.rows, report.total, report.unused_seconds, report.largest_jobs()) for report in reports]


@pytest.mark.django_db
@pytest.mark.parametrize("seed", range(3))
def test_reports_are_right_add_up_and_outlive_their_applications(seed, monkeypatch):
    monkeypatch.setattr(sums, "MIN_BYTES_TO_SUM", 0 if seed else sums.MIN_BYTES_TO_SUM)
    rng = random.Random(seed)
    cluster = add_cluster(keep_days=1, price_per_gib_hour=2, price_per_core_hour=3, resources={"": CAPACITY})
    runs = [random_run(rng) for _ in range(12)]
    seen = random_seen_periods(rng, runs)
    for start, end in seen:
        see(cluster, start, end)
    for now in sorted(rng.randrange(MIDNIGHT, END - DAY) for _ in range(5)):
        sync(cluster, runs, now, killed_at_statement=rng.randrange(50))
        count_at(cluster, now - rng.randrange(DAY))  # The clock was set back.
    sync(cluster, runs, END, killed_at_statement=rng.randrange(50))
    count_at(cluster, END)
    # Half of the edges cut an application's phase.
    phases = [phase for run in runs for phase in run.phases]
    edges = [rng.randint(phase.start, phase.end) for phase in rng.sample(phases, 4)]
    edges += [MIDNIGHT - 7, END + 7, MIDNIGHT + DAY, rng.randrange(MIDNIGHT, END)]

    check_against_the_runs(cluster, runs, rng.choice([MIDNIGHT, LONG_AGO]), END)
    check_against_the_runs(cluster, runs, *sorted(edge - edge % QUARTER_HOUR for edge in edges[:2]))
    check_shares_and_costs(cluster, runs, seen, rng.choice([LONG_AGO, seen[0][0] + QUARTER_HOUR]), END)
    check_sums(cluster, LONG_AGO, edges[0], END)
    check_sums(cluster, *sorted(rng.sample(edges, 3)))

    periods = [(LONG_AGO, END), sorted(edges[:2])]
    before_pruning = everything_in(cluster, periods)
    cluster.applications.update(dropped_at=to_datetime(END))
    retention.delete_old_history(cluster, to_datetime(END) + timedelta(days=200))
    assert not cluster.applications.exists()
    assert everything_in(cluster, periods) == before_pruning
