//! The variables that PyTorch and the other frameworks read.
//!
//! `JAX_LOCAL_DEVICE_IDS` depends on the GPU mask, so it comes with the binding.

use super::identity::{Identity, Setter};

/// Sets what each framework's own launcher would.
pub(super) fn identify(set: &mut Setter<'_>, identity: &Identity<'_>) {
    torch(set, identity);
    jax(set, identity);
    if identity.setup.torch {
        rest_of_torchrun(set, identity);
        deepspeed(set, identity);
    }
}

/// What `torch.distributed`, accelerate, DeepSpeed and Lightning need in order to start.
fn torch(set: &mut Setter<'_>, identity: &Identity<'_>) {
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
    // Without this, Lightning would believe Slurm's variables, or start processes of its own.
    set.fact("TORCHELASTIC_RUN_ID", &setup.job);
    set.fact("TORCHELASTIC_RESTART_COUNT", start.attempt);
    set.fact("TORCHELASTIC_MAX_RESTARTS", setup.lifetime.max_restarts);
}

/// Only under `--torch`, since names as plain as these may mean something else to another program.
fn rest_of_torchrun(set: &mut Setter<'_>, identity: &Identity<'_>) {
    set.fact("ROLE_NAME", "default");
    set.fact("ROLE_RANK", identity.rank);
    set.fact("ROLE_WORLD_SIZE", identity.layout.size());
    set.default("TORCH_NCCL_ASYNC_ERROR_HANDLING", 1);
}

/// Its checkpoint writers and CPU collectives read these.
fn deepspeed(set: &mut Setter<'_>, identity: &Identity<'_>) {
    set.fact("LOCAL_SIZE", identity.local_size());
    set.fact("CROSS_RANK", identity.node());
    set.fact("CROSS_SIZE", identity.layout.hosts.len());
}

/// JAX has no variables of its own for the rank and the size. It reads Open MPI's if it finds the address of Open
/// MPI 4's mpirun, and otherwise demands mpi4py.
///
/// Open MPI 4 ranks parse the process name before the `;`, so it must be well formed. They connect to no mpirun unless
/// they are given a local daemon's address too (`ess_pmi_module.c`). Open MPI 5 ignores the variable.
fn jax(set: &mut Setter<'_>, identity: &Identity<'_>) {
    let (host, port) = (&identity.start.master_address, identity.start.master_port);
    let coordinator = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    set.choice("OMPI_MCA_orte_hnp_uri", format_args!("0.0;tcp://{coordinator}"));
    set.choice("JAX_COORDINATOR_ADDRESS", coordinator);
}
