//! What to do about the failures that rlaunch knows.

use rlaunch_bind::VisibleGpus;
use rlaunch_core::job::Death;
use rlaunch_core::wire::Exit;
use rlaunch_spec::JobSpec;

/// What a remedy holds for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum When {
    Always,
    /// Each rank sees only its own GPUs.
    Hidden,
    /// rlaunch binds.
    Bound,
}

/// Phrases in a rank's standard error, in lower case, with their remedies. The first that matches is given.
const KNOWN: [(&[&str], When, &str); 10] = [
    (
        &["cannot open shared object file"],
        When::Always,
        "install it there, or add its folder to LD_LIBRARY_PATH, which rlaunch carries \
         to every node",
    ),
    (
        &["invalid device ordinal", "cudaerrorinvaliddevice", "cuda_error_invalid_device", "but your machine only has"],
        When::Hidden,
        "the program picks its GPU by local rank, but each rank sees only its own; pass --visible-gpus all, or --torch",
    ),
    (
        &["invalid device ordinal", "cudaerrorinvaliddevice", "cuda_error_invalid_device"],
        When::Always,
        "the program picks a GPU that the job does not have; start no more ranks on a node than it has GPUs",
    ),
    (
        &[
            "no cuda-capable device",
            "no cuda gpus are available",
            "cudaerrornodevice",
            "cuda_error_no_device",
            "found no nvidia driver",
        ],
        When::Always,
        "CUDA sees no GPU there; `rlaunch doctor` with the same hosts shows whether the driver, a mask or a cgroup hides them",
    ),
    (
        &["cuda unknown error", "cudaerrorunknown", "cuda_error_unknown", "cuda failure 999"],
        When::Always,
        "this usually means that the nvidia_uvm module is not loaded, or stale after a suspend; run \
         `nvidia-modprobe -u -c=0` there, or reload the module",
    ),
    (
        &["cuipcopenmemhandle", "cudaipcopenmemhandle", "cuipcgetmemhandle", "cudaipcgetmemhandle"],
        When::Always,
        "CUDA IPC between ranks failed; pass --visible-gpus all, and let no cgroup or container hide a node's GPUs from \
         each other (under Slurm, --gres-flags=allow-task-sharing)",
    ),
    (
        &["duplicate gpu detected"],
        When::Always,
        "NCCL refuses two ranks on one GPU; start no more ranks on a node than it has GPUs, and under --visible-gpus all \
         have each rank select device LOCAL_RANK",
    ),
    (
        &[
            "sched_setaffinity",
            "failed to set pid",
            "libnuma: warning: cpu argument",
            "numa_sched_setaffinity",
            "hwloc_set_cpubind",
        ],
        When::Bound,
        "the program binds itself to cores outside the ones rlaunch gave it; pass --no-bind, or --bind-to none",
    ),
    (
        &["address already in use", "eaddrinuse"],
        When::Always,
        "a port is taken; let the program use the free MASTER_PORT that rlaunch sets, instead of a fixed one",
    ),
    (
        &[
            "cuda driver version is insufficient",
            "driver/library version mismatch",
            "nvidia driver on your system is too old",
        ],
        When::Always,
        "the NVIDIA driver does not fit the CUDA libraries; `rlaunch doctor` with the same hosts shows each node's driver",
    ),
];

/// The remedy for a rank that died like this, having written `tail`.
pub fn find(spec: &JobSpec, death: &Death, tail: &str) -> Option<&'static str> {
    if *death == Death::Exited(Exit::OutOfMemory) {
        return Some("start fewer ranks on each node with --per-node, or ask the scheduler for more memory");
    }
    let applies = |when| match when {
        When::Always => true,
        When::Hidden => !spec.policy.no_bind && spec.policy.visible == VisibleGpus::Own,
        When::Bound => !spec.policy.no_bind,
    };
    let tail = tail.to_lowercase();
    // CUDA's own text for error 999 is just these words.
    let tail = if tail.contains("cuda") { tail.replace("unknown error", "cuda unknown error") } else { tail };
    let known =
        KNOWN.iter().find(|(phrases, when, _)| applies(*when) && phrases.iter().any(|phrase| tail.contains(phrase)));
    known.map(|&(.., remedy)| remedy)
}
