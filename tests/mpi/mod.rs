//! Tests: mpi.
