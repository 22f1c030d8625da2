"""The work that rlaunch and its peers all do: whole launches."""

import os
import random
import re
from collections.abc import Sequence
from functools import partial

from cluster import REPOSITORY, Cluster
from launchers import MPIS, Launcher, compile_for, installed, ours
from race import Entry, prints, race
from results import Role, Series
from stopwatch import Run, Timing

# What rlaunch sets to make an MPI library faster, as opposed to what any launcher must set.
MPI_TUNING = re.compile(r"(OMPI_MCA_(btl|mtl|pml|mpi_yield_when_idle|btl_tcp_if_include)|UCX_\w+|FI_\w+|I_MPI_\w+)=")


def role_of(launcher: Launcher) -> Role:
    return "ours" if launcher.dialect == "rlaunch" else "rival"


def limit_s(cluster: Cluster) -> float:
    return 5 + len(cluster.nodes) / 4


def true_entry(cluster: Cluster, name: str, role: Role, launch: list[str], hosts: Sequence[str]) -> Entry:
    """Runs `true`, after proving with `hostname` that `launch` starts one rank on each of `hosts`."""
    proof = Run([*launch, "hostname"], limit_s=limit_s(cluster)), prints("\n".join(hosts))
    return Entry(name, role, Run([*launch, "true"], limit_s=limit_s(cluster)), prints(""), proof)


def true_everywhere(cluster: Cluster, per_node: int, peers: Sequence[str] = ()) -> list[Entry]:
    return [
        true_entry(cluster, each.title, role_of(each), each.across(cluster, per_node), cluster.nodes * per_node)
        for each in [ours(cluster), *installed(*peers)]
    ]


def cold(cluster: Cluster, repeats: int, per_node: int = 2) -> list[Series]:
    return race(cluster, true_everywhere(cluster, per_node), repeats)


def cold_curve25519(cluster: Cluster, repeats: int) -> list[Series]:
    cluster.write(".ssh/config", "KexAlgorithms curve25519-sha256\n")
    return cold(cluster, repeats)


def cold_configured(cluster: Cluster, repeats: int) -> list[Series]:
    """With an ssh_config of the usual kinds of line, and the kind of key that OpenSSH made by default before 9.5."""
    cluster.run("sh", "-ec", "cd .ssh; ssh-keygen -q -t rsa -N '' -f work; cp work.pub authorized_keys")
    cluster.write(".ssh/site", "Host n*\n  User lab\n  IdentityFile ~/.ssh/work\n")
    cluster.write(".ssh/config", "Include site\nMatch host gateway\n  Port 2222\nHost *\n  ServerAliveInterval 60\n")
    return cold(cluster, repeats)


def warm(cluster: Cluster, repeats: int) -> list[Series]:
    cluster.run("rlaunch", "daemon", "start", "--hostfile", cluster.write("daemons", "\n".join(cluster.nodes)))
    cluster.write(".ssh/config", "ControlMaster auto\nControlPath /tmp/ssh-%h\nControlPersist yes\n")
    cluster.run("sh", "-ec", 'for node; do ssh "$node" true >/dev/null 2>&1; done', "sh", *cluster.nodes)
    return cold(cluster, repeats)


def first_launch(cluster: Cluster, repeats: int) -> list[Series]:
    """No node sees the binary, and each has a cache of its own, which is emptied before every run."""
    cluster.run("mkdir", "-p", ".cache")
    for node in cluster.nodes:
        cluster.root(node, f"mount -t tmpfs none {cluster.dir}/bin; mount -t tmpfs -o uid=lab none ~lab/.cache")

    def forget() -> None:
        for node in cluster.nodes:
            cluster.root(node, "rm -rf ~lab/.cache/rlaunch* /tmp/rlaunch* /dev/shm/rlaunch*")

    entries = true_everywhere(cluster, 2, ["mpich4", "mpich5"])
    entries[0].before = forget
    return race(cluster, entries, repeats)


def mpi_job(cluster: Cluster, repeats: int, mpi: str) -> list[Series]:
    hello = compile_for(mpi, REPOSITORY / "examples/hello.c", cluster)
    probe = compile_for(mpi, REPOSITORY / "bench/environment.c", cluster)
    rlaunch, peer = ours(cluster).across(cluster, 2), MPIS[mpi]
    environment = cluster.run(*rlaunch, probe).splitlines()
    tuning = dict(line.partition("=")[::2] for line in environment if MPI_TUNING.match(line))
    own = peer.across(cluster, 2)
    check = prints("size=6 sum=15 nodes=3")
    entries = [
        Entry("rlaunch", "ours", Run([*rlaunch, hello]), check),
        Entry(peer.title, "rival", Run([*own, hello]), check),
        Entry(f"{peer.title} with rlaunch's settings", "aside", Run([*own, *peer.exporting(tuning), hello]), check),
    ]
    return race(cluster, entries, repeats)


def log_lines(count: int) -> str:
    """Lines of 100 bytes like a training log's, whose numbers do not repeat."""
    draw = random.Random(1).random
    line = "step {:7d} loss {:.8f} grad_norm {:.8f} lr {:.6e} tokens/s {:9.2f} time {:.4f}"
    return "".join(line.format(n, draw(), draw(), draw(), draw() * 1e5, draw()).ljust(99) + "\n" for n in range(count))


def output(cluster: Cluster, repeats: int, labelled: bool, varied: bool = False) -> list[Series]:
    line, lines, ranks = "0123456789" * 9 + "012345678\n", 400_000, 2 * len(cluster.nodes)
    text = cluster.write("text", log_lines(lines) if varied else line * lines)
    plain_bytes = ranks * lines * len(line)

    def is_complete(timing: Timing) -> bool:
        # Each launcher has its own form of label; the shortest takes 3 bytes.
        enough = timing.stdout_bytes >= plain_bytes + 3 * ranks * lines
        return timing.status == 0 and (enough if labelled else timing.stdout_bytes == plain_bytes)

    entries = []
    for each in [ours(cluster), *installed()]:
        label = {"rlaunch": ["--label"], "ompi": ["--tag-output"], "hydra": ["-l"]}[each.dialect] if labelled else []
        run = Run([*each.across(cluster, 2), *label, "cat", text], limit_s=20)
        entries.append(Entry(each.title, role_of(each), run, is_complete))
    return race(cluster, entries, repeats)


def local(cluster: Cluster, repeats: int) -> list[Series]:
    entry = partial(true_entry, cluster, hosts=["head", "head"])
    entries = [entry("rlaunch", "ours", [cluster.rlaunch, "-n", "2"])]
    for hydra in installed("mpich4", "mpich5"):
        entries.append(entry(f"{hydra.title} binding", "rival", [hydra.path, "-n", "2", "-bind-to", "core"]))
    entries += (entry(peer.title, "aside", [peer.path, "-n", "2"]) for peer in installed())
    return race(cluster, entries, repeats)


def failure(cluster: Cluster, repeats: int) -> list[Series]:
    """The last rank dies of a signal, since Hydra lets a job go on when a program without MPI merely exits."""
    ranks, fifo = 2 * len(cluster.nodes), cluster.home / "trigger"
    os.mkfifo(fifo)
    fifo.chmod(0o666)
    script = f"""#!/bin/sh
        if [ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" != {ranks - 1} ]; then echo up; exec sleep 600; fi
        exec 3<>{fifo}; echo up; read -r _ <&3; kill -KILL $$
    """
    rank = cluster.write("rank", script, 0o755)

    def check(timing: Timing) -> bool:
        return timing.status != 0 and timing.stdout.count("up\n") == ranks

    entries = []
    for each in [ours(cluster), *installed()]:
        run = Run([*each.across(cluster, 2), rank], limit_s=limit_s(cluster), trigger=str(fifo), trigger_lines=ranks)
        entries.append(Entry(each.title, role_of(each), run, check))
    return race(cluster, entries, repeats)


def slurm(cluster: Cluster, repeats: int) -> list[Series]:
    cluster.start_slurm()
    nodes, ranks = str(len(cluster.nodes)), str(2 * len(cluster.nodes))
    entry = partial(true_entry, cluster, hosts=cluster.nodes * 2)
    bare = ["srun", "-N", nodes, "-n", nodes, "--ntasks-per-node=1"]
    entries = [
        entry("rlaunch", "ours", [cluster.rlaunch]),
        entry("srun, one task a node", "rival", bare, hosts=cluster.nodes),
        entry("srun", "aside", ["srun"]),
        *(entry(peer.title, "aside", [peer.path, "-n", ranks]) for peer in installed("ompi4", "mpich4", "mpich5")),
    ]
    return race(cluster, entries, repeats, inside=["salloc", "--quiet", "-N", nodes, "--ntasks-per-node=2"])
