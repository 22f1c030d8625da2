//! Real MPI programs under rlaunch, on every MPI that is installed.

mod endings;
mod hosting;
mod libpmix;
mod settings;
mod startup;

use std::path::PathBuf;

use crate::support::Mpi;

/// What `examples/hello.c` prints.
fn hello(size: u32, nodes: u32) -> String {
    format!("size={size} sum={} nodes={nodes}\n", size * (size - 1) / 2)
}

/// A program from `tests/mpi/programs`.
fn program(mpi: Mpi, name: &str) -> PathBuf {
    mpi.compile(&format!("tests/mpi/programs/{name}.c"))
}

fn open_mpis() -> impl Iterator<Item = Mpi> {
    Mpi::installed().into_iter().filter(|mpi| mpi.is_open_mpi())
}

/// MPICH 4.0 can hang in `MPI_Finalize` over TCP, under any launcher.
fn finalizes_across_nodes(mpi: &Mpi) -> bool {
    mpi.name != "mpich4"
}

/// Hosts for `size` ranks, and how many they are: two if this MPI can finish on two.
fn spread(mpi: Mpi, size: u32) -> (String, u32) {
    if finalizes_across_nodes(&mpi) {
        (format!("-H n1:{},n2:{}", size.div_ceil(2), size / 2), 2)
    } else {
        (format!("-H n1:{size}"), 1)
    }
}
