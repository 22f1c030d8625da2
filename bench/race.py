"""Runs commands in turn, checks each run, and collects the times."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import stopwatch
from cluster import Cluster, SetupError
from results import Role, Series
from stopwatch import Run, Timing

Check = Callable[[Timing], bool]


@dataclass
class Entry:
    """One launcher's way of doing a case's work."""

    name: str
    role: Role
    run: Run
    check: Check
    # An untimed first run in place of `run`, for work whose own output proves too little.
    proof: tuple[Run, Check] | None = None
    before: Callable[[], None] | None = None


def prints(text: str) -> Check:
    """Status 0, and exactly these lines in any order."""
    return lambda timing: timing.status == 0 and sorted(timing.stdout.splitlines()) == sorted(text.splitlines())


def mentions(text: str) -> Check:
    return lambda timing: timing.status == 0 and text in timing.stdout + timing.stderr


def race(cluster: Cluster, entries: list[Entry], repeats: int, inside: Sequence[str] = ()) -> list[Series]:
    """Gives each entry an untimed run and `repeats` timed ones, under the command `inside` if there is one."""
    script = cluster.write("stopwatch.py", Path(stopwatch.__file__).read_text())
    argv = cluster.on_head([*inside, "/usr/bin/python3", script])
    results = [Series(entry.name, entry.role) for entry in entries]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as watch:
        pid = int(ask(watch, Run(["sh", "-c", "echo $PPID"])).stdout)
        if any(entry.run.trigger for entry in entries):
            # The sessions that close as a launcher exits would keep the stopwatch from its clock for as long again.
            os.sched_setscheduler(pid, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
        for turn in range(repeats + 1):
            order = list(zip(entries, results, strict=True))
            first = turn % len(order)
            for entry, series in order[first:] + order[:first]:
                if series.values or len(series.faults) < 2:
                    take_turn(cluster, watch, entry, series, timed=turn > 0)
    return results


def take_turn(cluster: Cluster, watch: "subprocess.Popen[str]", entry: Entry, series: Series, timed: bool) -> None:
    if entry.before:
        entry.before()
    run, check = entry.proof if entry.proof and not timed else (entry.run, entry.check)
    if series.values and not run.trigger:
        # A launcher that sometimes hangs should not cost the full limit each time.
        run = replace(run, limit_s=min(run.limit_s, 1 + max(series.values) * 5 / 1000))
    bystanders = set(cluster.processes())
    timing = ask(watch, run)
    if timing.status is None or not check(timing):
        series.faults.append("timed out" if timing.status is None else "failed")
        evidence = f"status {timing.status}, {timing.stdout_bytes} bytes out, {timing.stderr[:300]!r}"
        print(f"  {entry.name} {series.faults[-1]}: {evidence}", file=sys.stderr)
    elif timed:
        series.values.append(timing.ms)
    if timing.status != 0:
        cluster.kill_all_but(bystanders)


def ask(watch: "subprocess.Popen[str]", run: Run) -> Timing:
    assert watch.stdin and watch.stdout
    print(json.dumps(asdict(run)), file=watch.stdin, flush=True)
    if not (answer := watch.stdout.readline()):
        raise SetupError("the stopwatch on the head node ended")
    return Timing(**json.loads(answer))
