"""The launchers that are compared, and how each spells a job."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cluster import Cluster, SetupError, check_output

PEERS = Path(os.environ.get("PEERS", "/var/tmp/rlaunch-peers"))


@dataclass(frozen=True)
class Launcher:
    title: str
    dialect: Literal["rlaunch", "ompi", "hydra"]
    path: str

    def across(self, cluster: Cluster, per_node: int) -> list[str]:
        """The command line, up to the program, for `per_node` ranks on every node."""
        option, line = ("-f", "{}:{}\n") if self.dialect == "hydra" else ("--hostfile", "{} slots={}\n")
        hosts = cluster.write(f"hosts.{self.dialect}", "".join(line.format(node, per_node) for node in cluster.nodes))
        argv = [self.path, "-n", str(len(cluster.nodes) * per_node), option, hosts]
        if self.dialect == "ompi" and per_node > (os.cpu_count() or 1):
            argv += ["--bind-to", "none"]
        return argv

    def exporting(self, variables: dict[str, str]) -> list[str]:
        """The options that set these variables for the ranks."""
        if self.dialect == "hydra":
            return [word for name, value in variables.items() for word in ("-genv", name, value)]
        return [word for name, value in variables.items() for word in ("-x", f"{name}={value}")]


MPIS = {
    "ompi4": Launcher("Open MPI 4", "ompi", "/usr/bin/mpirun.openmpi"),
    "ompi5": Launcher("Open MPI 5", "ompi", f"{PEERS}/ompi5/bin/mpirun"),
    "mpich4": Launcher("Hydra 4", "hydra", "/usr/bin/mpiexec.mpich"),
    "mpich5": Launcher("Hydra 5", "hydra", f"{PEERS}/mpich5/bin/mpiexec"),
    "impi": Launcher("Intel MPI", "hydra", f"{PEERS}/impi/bin/mpiexec"),
}
LEFT_OUT: set[str] = set()


def ours(cluster: Cluster) -> Launcher:
    return Launcher("rlaunch", "rlaunch", cluster.rlaunch)


def installed(*names: str) -> list[Launcher]:
    """Those of the named peers, or of all, that this machine has."""
    return [MPIS[name] for name in names or MPIS if name not in LEFT_OUT and Path(MPIS[name].path).exists()]


def compile_for(mpi: str, source: Path, cluster: Cluster) -> str:
    """Builds an MPI program in the user's home and returns its path."""
    if not installed(mpi):
        raise SetupError(f"{MPIS[mpi].title} is not installed; run scripts/install-peers {mpi}")
    program = cluster.home / source.stem
    if wrapper := {"ompi4": "mpicc.openmpi", "mpich4": "mpicc.mpich"}.get(mpi):
        check_output([wrapper, source, "-o", program])
    else:
        # Intel MPI's runtime has no headers; it follows MPICH's ABI.
        headers, lib = PEERS / mpi.replace("impi", "mpich5") / "include", PEERS / mpi / "lib"
        check_output(["gcc", source, f"-I{headers}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpi", "-o", program])
    program.chmod(0o755)
    return str(program)
