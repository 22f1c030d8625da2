"""Sums the ranks with mpi4py, on whichever MPI library it was built for.

rlaunch -n 4 python hello_mpi4py.py
"""

from mpi4py import MPI


def main() -> None:
    world = MPI.COMM_WORLD
    node = world.Split_type(MPI.COMM_TYPE_SHARED)
    total = world.allreduce(world.rank)
    nodes = world.allreduce(int(node.rank == 0))
    if world.rank == 0:
        print(f"size={world.size} sum={total} nodes={nodes}")


if __name__ == "__main__":
    main()
