#!/usr/bin/env python3
"""Sends recorded replay cases to a running Scheduler UI and says how far its delays are from the real scheduler's.

A case's error is the sum over leaf queues of |predicted - real total delay|, over the case's real total delay.
A queue has moved if its real mean delay changes from `before` to `after` by more than both figures of MOVED.
"""

import argparse
import collections
import gzip
import heapq
import json
import math
import statistics
import sys
import urllib.error
import urllib.request
from itertools import chain

MOVED = {"yarn": (30, 0.2), "yunikorn": (300, 0.5)}  # Seconds and a fraction. YuniKorn differs more from run to run.


def read_cases(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def ideal_duration(stage):
    at_once = stage.get("at_once") or stage["count"]
    if "lengths" not in stage:
        return math.ceil(stage["count"] / at_once) * stage["seconds"]
    free_at = [0] * at_once
    for seconds in stage["lengths"]:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


def earliest_finish(application):
    return application["at"] + sum(map(ideal_duration, application.get("stages", [])))


def delays(case, rows):
    """The delays in each queue. A rejected application has none; one that never finishes waits to the real run's end."""
    earliest = {application["id"]: earliest_finish(application) for application in case["applications"]}
    end = max([*earliest.values(), *(row["finished"] or 0 for row in case["answer"]["applications"])], default=0)
    found = collections.defaultdict(list)
    for row in rows:
        if row["queue"] is not None:
            found[row["queue"]].append((end if row["finished"] is None else row["finished"]) - earliest[row["id"]])
    return found


def error(real, predicted):
    wrong = sum(
        abs(sum(predicted.get(queue, [])) - sum(real.get(queue, []))) for queue in real.keys() | predicted.keys()
    )
    return wrong / max(1, sum(map(sum, real.values())))


def directions(before, after, seconds, fraction):
    """For each queue that moved, whether the prediction moved the same way. Each side is (real, predicted)."""
    for queue in before[0].keys() & after[0].keys():
        was, predicted_was, now, predicted_now = (statistics.fmean(each.get(queue, [0])) for each in (*before, *after))
        if abs(now - was) > max(seconds, fraction * was):
            yield (now - was) * (predicted_now - predicted_was) > 0


def figures(errors, moves):
    return {
        "cases": len(errors),
        "median": statistics.median(errors),
        "p90": sorted(errors)[math.ceil(0.9 * len(errors)) - 1],
        "moved": len(moves),
        "right": sum(moves),
        "direction": sum(moves) / len(moves) if moves else None,
    }


def score(cases, predict):
    """Figures for each family and, last, for "all". `predict` takes a request's body and returns the reply's."""
    sides, errors, moves = {}, collections.defaultdict(list), collections.defaultdict(list)
    for case in cases:
        reply = predict({key: value for key, value in case.items() if key not in ("id", "answer")})
        sides[case["id"]] = delays(case, case["answer"]["applications"]), delays(case, reply["applications"])
    for name, side in sides.items():
        family = name.split("/")[0]
        errors[family].append(error(*side))
        if name.endswith("/after") and (before := sides.get(name.removesuffix("after") + "before")):
            moves[family] += directions(before, side, *MOVED[cases[0]["scheduler"]])
    return {family: figures(errors[family], moves[family]) for family in sorted(errors)} | {
        "all": figures(list(chain(*errors.values())), list(chain(*moves.values())))
    }


def ask(url, token, body):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/api/v1/replay/", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=300) as response:
        return json.load(response)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", help="output of a judge's `run replay`, plain or .gz")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--token", required=True)
    parser.add_argument("--only", default="", help="cases whose id starts with this, such as weight/")
    args = parser.parse_args()
    chosen = [case for case in read_cases(args.answers) if case["id"].startswith(args.only)]
    if not chosen:
        sys.exit("no such cases")
    try:
        results = score(chosen, lambda body: ask(args.url, args.token, body))
    except urllib.error.HTTPError as refusal:
        sys.exit(f"HTTP {refusal.code}: {refusal.read(200)}")
    for family, each in results.items():
        print(
            f"{family}: {each['cases']} cases, error median {each['median']:.1%}, p90 {each['p90']:.1%}, "
            f"direction right in {each['right']} of {each['moved']} queues"
        )
