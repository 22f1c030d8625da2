"""Every case of the benchmark, with its target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import launches
import solo
from cluster import Cluster
from results import Series, Target


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    nodes: int
    measure: Callable[[Cluster, int], list[Series]]
    target: Target | None = None

    @property
    def repeats(self) -> int:
        if self.name.startswith("output"):
            return 5
        return 21 if self.nodes <= 3 else 7 if self.nodes <= 32 else 3


def faster(times: float) -> Target:
    return Target("times faster", times)


def at_most(amount: float) -> Target:
    return Target("at most", amount)


def mpi_case(mpi: str, title: str, times: float) -> Case:
    return Case(f"mpi-{mpi}", f"A whole {title} job, 3 nodes", 3, partial(launches.mpi_job, mpi=mpi), faster(times))


cold_8_a_node = partial(launches.cold, per_node=8)
plain_output = partial(launches.output, labelled=False)
labelled_output = partial(launches.output, labelled=True)
varied_output = partial(launches.output, labelled=False, varied=True)
varied_labelled_output = partial(launches.output, labelled=True, varied=True)
memory_at_rest = partial(solo.launcher_memory, program=["sleep", "3600"])
memory_in_flood = partial(solo.launcher_memory, program=["yes"])

CASES = [
    Case("cold-3", "Cold `true`, 3 nodes of 2 ranks", 3, launches.cold, faster(4)),
    Case("cold-32", "Cold `true`, 32 nodes of 2", 32, launches.cold, faster(3)),
    Case("cold-200", "Cold `true`, 200 nodes of 8", 200, cold_8_a_node, faster(2.5)),
    Case("cold-curve25519", "Cold, 3 nodes, SSH set to curve25519", 3, launches.cold_curve25519, faster(2.5)),
    Case("cold-config-3", "Cold, 3 nodes, an ssh_config and an RSA key", 3, launches.cold_configured, faster(4)),
    Case("cold-config-32", "The same on 32 nodes", 32, launches.cold_configured, faster(3)),
    Case("warm-3", "Warm (daemons, or ControlMaster), 3 nodes", 3, launches.warm, faster(2)),
    Case("warm-32", "Warm, 32 nodes", 32, launches.warm, faster(2)),
    Case("first-32", "First launch, with self-copy to 32 nodes", 32, launches.first_launch, faster(1)),
    mpi_case("ompi4", "Open MPI 4", 3),
    mpi_case("ompi5", "Open MPI 5", 3),
    mpi_case("mpich5", "MPICH 5", 2),
    mpi_case("impi", "Intel MPI", 1),
    Case("output", "6 ranks print 40 MB each, one line repeated", 3, plain_output, faster(1.5)),
    Case("output-label", "The same, labelled", 3, labelled_output, faster(2)),
    Case("output-varied", "6 ranks print 40 MB each of varied numbers", 3, varied_output, faster(1.5)),
    Case("output-varied-label", "The same, labelled", 3, varied_labelled_output, faster(2)),
    Case("local", "2 local ranks of `true`", 0, launches.local, faster(1)),
    Case("failure-32", "From a rank's death to the exit, 32 nodes", 32, launches.failure, faster(2)),
    Case("slurm", "`true` in a Slurm allocation of 3 nodes", 3, launches.slurm, Target("times as long", 1.2)),
    Case("doctor", "`doctor`, 32 nodes", 32, solo.doctor, at_most(1000)),
    Case("ps", "`ps JOB`, 32 nodes", 32, solo.ps, at_most(500)),
    Case("bind", "`bind`", 0, solo.bind, Target("more than rival", 10)),
    Case("discovery", "`topo`: finding a node's hardware", 0, solo.discovery, Target("more than rival", 10)),
    Case("dry-run", "`--dry-run` of 100,000 ranks", 0, solo.dry_run, at_most(1000)),
    Case("memory-agent", "Peak memory of an agent with 8 ranks", 3, solo.agent_memory, at_most(15)),
    Case("memory-200", "Peak memory of the launcher, 200 nodes of 8", 200, memory_at_rest, at_most(100)),
    Case("memory-stalled", "The same with endless output and no reader", 200, memory_in_flood, at_most(100)),
    *(Case(f"scaling-{n}", f"Scaling: cold `true`, {n} nodes of 2", n, launches.cold) for n in (3, 20, 32, 100, 200)),
]
