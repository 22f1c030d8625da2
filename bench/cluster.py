"""The cluster of network namespaces that `tests/lab/lab` makes."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
LAB = REPOSITORY / "tests/lab/lab"
USER_ID = 4242
LIMIT_S = 300


class SetupError(Exception):
    """A step around a measurement failed."""


def check_output(argv: Sequence[str | Path]) -> str:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=LIMIT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(error) from error
    if done.returncode != 0:
        raise SetupError(f"{' '.join(map(str, argv))}: status {done.returncode}\n{done.stderr}")
    return done.stdout


class Cluster:
    """Hosts head and n1..nN, with `rlaunch` on the user's PATH. They exist inside a `with` block."""

    def __init__(self, nodes: int, binary: Path) -> None:
        self.name = f"bench-{os.getpid()}"
        self.nodes = [f"n{number}" for number in range(1, nodes + 1)]
        self.dir = Path(os.environ.get("LAB_DIR", "/var/tmp/rlaunch-lab")) / self.name
        self.home = self.dir / "home"
        self.rlaunch = str(self.dir / "bin/rlaunch")
        self._binary = binary

    def __enter__(self) -> "Cluster":
        try:
            check_output([LAB, "up", self.name, str(len(self.nodes))])
            check_output(["install", "-m", "755", self._binary, self.rlaunch])
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        check_output([LAB, "down", self.name])

    def start_slurm(self) -> None:
        check_output([LAB.with_name("lab-slurm"), self.name])

    def on_head(self, argv: Sequence[str]) -> list[str]:
        """The command line that runs `argv` on the head node as the user."""
        return [str(LAB), "run", self.name, "head", *argv]

    def run(self, *argv: str) -> str:
        return check_output(self.on_head(argv))

    def root(self, host: str, script: str) -> str:
        return check_output([LAB, "root", self.name, host, "bash", "-ec", script])

    def write(self, name: str, text: str, mode: int = 0o644) -> str:
        """Writes a file in the user's home and returns its path."""
        path = self.home / name
        path.write_text(text)
        path.chmod(mode)
        shutil.chown(path, USER_ID, USER_ID)
        return str(path)

    def processes(self) -> dict[int, list[str]]:
        """The arguments of each of the user's processes, on all hosts."""
        networks = {file.read_text().strip() for file in (self.dir / "netns").iterdir()}
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if str((folder / "ns/net").readlink()) in networks and status(int(folder.name), "Uid") == USER_ID:
                    found[int(folder.name)] = (folder / "cmdline").read_text(errors="replace").split("\0")
        return found

    def kill_all_but(self, spared: set[int]) -> None:
        """Ends what a launcher has left of the user's processes."""
        for pid in self.processes().keys() - spared:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    @contextmanager
    def job(self, argv: Sequence[str], program: str, ranks: int) -> Iterator[int]:
        """Gives the launcher's process id once `ranks` copies of `program` run. Nothing reads their output."""
        with subprocess.Popen(self.on_head(argv), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as launcher:

            def is_up() -> bool:
                if launcher.poll() is not None:
                    raise SetupError(f"{' '.join(argv)}: status {launcher.returncode}")
                return sum(Path(words[0]).name == program for words in self.processes().values()) == ranks

            try:
                wait_until(f"{ranks} ranks run", is_up)
                yield launcher.pid
            finally:
                self.kill_all_but(set())


def status(pid: int, name: str) -> int:
    """The first number of a field in the kernel's account of a process."""
    fields = dict(line.partition(":")[::2] for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields[name].split()[0])


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + LIMIT_S
    while not holds():
        if time.monotonic() > deadline:
            raise SetupError(f"waited in vain until {what}")
        time.sleep(0.5)
