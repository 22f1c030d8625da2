//! PyTorch and the other frameworks under rlaunch.

mod devices;
mod python;
mod variables;
