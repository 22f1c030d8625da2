//! The part of rlaunch that runs on each node and owns its ranks.
