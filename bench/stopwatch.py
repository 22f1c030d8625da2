"""Times commands from inside the cluster's head node, so that entering it is not counted.

Each line of standard input is a `Run` as JSON, and is answered by a `Timing` on standard output.
"""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

KEPT_BYTES = 1 << 18


@dataclass
class Run:
    argv: list[str]
    limit_s: float = 30
    # Once the command has printed `trigger_lines`, a line is written to this FIFO and the clock starts anew.
    trigger: str | None = None
    trigger_lines: int = 0


@dataclass
class Timing:
    ms: float
    status: int | None  # None after a time-out.
    stdout: str  # Its start only.
    stdout_bytes: int
    stderr: str


class Output:
    """Counts what a pipe delivers, and keeps its start."""

    def __init__(self, fd: int) -> None:
        self.fd, self.size, self.start = fd, 0, bytearray()
        self._buffer = bytearray(1 << 20)

    def read(self) -> bool:
        size = os.readv(self.fd, [self._buffer])
        if self.size < KEPT_BYTES:
            self.start += self._buffer[:size]
        self.size += size
        return size > 0


def pull(trigger: str) -> float:
    time.sleep(0.5)
    fifo = os.open(trigger, os.O_RDWR)
    now = time.perf_counter()
    os.write(fifo, b"\n")
    os.close(fifo)
    return now


def time_run(run: Run) -> Timing:
    with tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        # Standard input stays open and silent, like a terminal.
        with subprocess.Popen(
            run.argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True
        ) as process:
            assert process.stdout
            output, exited, trigger = Output(process.stdout.fileno()), os.pidfd_open(process.pid), run.trigger
            watched = [output.fd, exited]
            ready: list[int] = []
            while exited not in ready and (left := start + run.limit_s - time.perf_counter()) > 0:
                ready = select.select(watched, [], [], left)[0]
                if output.fd in ready and not output.read():
                    watched.remove(output.fd)
                if trigger and output.start.count(b"\n") >= run.trigger_lines:
                    start, trigger = pull(trigger), None
            ms = (time.perf_counter() - start) * 1000
            os.close(exited)
            status = process.poll()
            if status is None:
                os.killpg(process.pid, signal.SIGKILL)
            while select.select([output.fd], [], [], 0)[0] and output.read():
                pass
        stderr.seek(0)
        words = stderr.read(2000).decode(errors="replace")
    return Timing(ms, status, output.start.decode(errors="replace"), output.size, words)


def wait_for_quiet() -> None:
    """Lets the previous command's sessions close, so that this one is not charged for them."""
    deadline, quiet = time.monotonic() + 1, 0
    while quiet < 5 and time.monotonic() < deadline:
        time.sleep(0.004)
        runnable = Path("/proc/loadavg").read_text().split()[3].partition("/")[0]
        quiet = quiet + 1 if runnable == "1" else 0


def main() -> None:
    for line in sys.stdin:
        wait_for_quiet()
        print(json.dumps(asdict(time_run(Run(**json.loads(line))))), flush=True)


if __name__ == "__main__":
    main()
