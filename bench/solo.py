"""The work that no peer does: rlaunch's subcommands, and its use of memory."""

import time
from pathlib import Path

from cluster import REPOSITORY, Cluster, SetupError, status
from launchers import ours
from race import Entry, mentions, prints, race
from results import Series
from stopwatch import Run, Timing


def hostfile(cluster: Cluster) -> str:
    return cluster.write("hosts", "".join(f"{node} slots=2\n" for node in cluster.nodes))


def doctor(cluster: Cluster, repeats: int) -> list[Series]:
    run = Run([cluster.rlaunch, "doctor", "--hostfile", hostfile(cluster)])
    return race(cluster, [Entry("rlaunch", "ours", run, mentions(str(len(cluster.nodes))))], repeats)


def ps(cluster: Cluster, repeats: int) -> list[Series]:
    launch = [*ours(cluster).across(cluster, 2), "sh", "-c", 'echo "$RLAUNCH_JOB_ID" >job; exec sleep 3600']
    with cluster.job(launch, "sleep", 2 * len(cluster.nodes)):
        run = Run([cluster.rlaunch, "ps", (cluster.home / "job").read_text().strip()])
        return race(cluster, [Entry("rlaunch", "ours", run, mentions(cluster.nodes[-1]))], repeats)


def bind(cluster: Cluster, repeats: int) -> list[Series]:
    rank = ["env", "OMPI_COMM_WORLD_LOCAL_RANK=0", "OMPI_COMM_WORLD_LOCAL_SIZE=2"]
    entries = [
        Entry("rlaunch", "ours", Run([*rank, cluster.rlaunch, "bind", "--", "echo", "ran"]), prints("ran")),
        Entry("a bare exec", "rival", Run([*rank, "echo", "ran"]), prints("ran")),
    ]
    return race(cluster, entries, repeats)


def discovery(cluster: Cluster, repeats: int) -> list[Series]:
    """What a node caches is removed before each run."""

    def forget() -> None:
        cluster.root("head", "rm -rf ~lab/.cache /tmp/rlaunch* /dev/shm/rlaunch*")

    entries = [
        Entry("rlaunch", "ours", Run([cluster.rlaunch, "topo"]), mentions("core"), before=forget),
        Entry("`rlaunch --version`", "rival", Run([cluster.rlaunch, "--version"]), mentions("rlaunch")),
    ]
    return race(cluster, entries, repeats)


def dry_run(cluster: Cluster, repeats: int) -> list[Series]:
    topology = cluster.write("node.xml", (REPOSITORY / "tests/topologies/4gpu.xml").read_text())
    argv = [cluster.rlaunch, "--dry-run", "--topology", topology, "--host", "n[1-25000]", "-n", "100000"]

    def lists_every_rank(timing: Timing) -> bool:
        return timing.status == 0 and timing.stdout_bytes > 100_000 * len('{"rank":0,"host":"n1","local_rank":0}')

    entries = [
        Entry("rlaunch", "ours", Run([*argv, "true"]), mentions("25000")),
        Entry("with `--json`", "aside", Run([*argv, "--json", "true"]), lists_every_rank),
    ]
    return race(cluster, entries, repeats)


def peak_mb(pid: int) -> float:
    return status(pid, "VmHWM") * 1024 / 1e6


def agent_memory(cluster: Cluster, _repeats: int) -> list[Series]:
    with cluster.job([*ours(cluster).across(cluster, 8), "sleep", "3600"], "sleep", 8 * len(cluster.nodes)):
        agents = [pid for pid, words in cluster.processes().items() if words[1:2] == ["--agent"]]
        if not agents:
            raise SetupError("no agent was found")
        has_pmix = "pmix" in Path(f"/proc/{agents[0]}/maps").read_text()
        unit = "MB with PMIx" if has_pmix else "MB"
        return [Series("rlaunch", "ours", [max(map(peak_mb, agents))], unit=unit)]


def launcher_memory(cluster: Cluster, _repeats: int, program: list[str]) -> list[Series]:
    with cluster.job([*ours(cluster).across(cluster, 8), *program], program[0], 8 * len(cluster.nodes)) as launcher:
        time.sleep(10)  # For any buffer without a bound to show itself.
        return [Series("rlaunch", "ours", [peak_mb(launcher)], unit="MB")]
