//! The variables that PyTorch and the other frameworks read.

use super::identity::{Identity, Setter};

/// Sets what torchrun would.
pub(super) fn identify(set: &mut Setter<'_>, identity: &Identity<'_>) {
    let &Identity { setup, layout, start, rank, local_rank, .. } = identity;
    set.fact("RANK", rank);
    set.fact("WORLD_SIZE", layout.size());
    set.fact("LOCAL_RANK", local_rank);
    set.fact("LOCAL_WORLD_SIZE", identity.local_size());
    set.fact("GROUP_RANK", identity.node());
    set.fact("NODE_RANK", identity.node());
    set.fact("GROUP_WORLD_SIZE", layout.hosts.len());
    set.choice("MASTER_ADDR", &start.master_address);
    set.choice("MASTER_PORT", start.master_port);
    set.fact("TORCHELASTIC_RUN_ID", &setup.job);
    set.fact("TORCHELASTIC_RESTART_COUNT", start.attempt);
    set.fact("TORCHELASTIC_MAX_RESTARTS", setup.lifetime.max_restarts);
    if setup.torch {
        // torchrun starts Python with -u.
        set.default("PYTHONUNBUFFERED", 1);
    }
}
