//! The reader against `ssh -G`.
