"""Generates replay cases, and has the real schedulers play them. See judges/README.md."""

import json
import subprocess
import sys

from tests.support.real import JUDGES, PROGRAMS, require


def generated_pairs(kind, seed, count, *options):
    """Returns `count` workloads, each as a case before an edit and then a case after it."""
    arguments = ["--scheduler", kind, "--seed", seed, "--count", count, *options]
    lines = subprocess.check_output([sys.executable, JUDGES / "workloads.py", *map(str, arguments)])
    return [json.loads(line) for line in lines.splitlines()]


def answered(kind, cases, *options):
    """Returns the cases, each with the real scheduler's run in virtual time under `answer`."""
    require(*PROGRAMS[kind])
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    output = subprocess.check_output([JUDGES / kind / "run", "replay", *map(str, options)], input=lines, text=True)
    return [json.loads(line) for line in output.splitlines()]
