//! The PMI-1 and PMIx servers through which ranks join one MPI job, and the settings that MPI libraries get.
//!
//! A wrapper or an interpreter hides which MPI a rank will load, so every rank is offered both protocols. MPICH and
//! Intel MPI speak PMI-1, which `v1` implements. Open MPI speaks PMIx, for which `pmix` hosts the MPI's own libpmix.
//! Nothing here crosses nodes: what must is handed to the caller as an [`Event`].

mod event;
mod pmix;
mod server;
mod tuning;
mod v1;
mod world;

pub use event::Event;
pub use server::{Attachment, Server};
pub use tuning::{Conditions, has_fabric, open_mpi_library, tuning};
pub use v1::remove_segments;
pub use world::World;
