//! Why a node or a recording cannot be read.

use std::io;
use std::path::PathBuf;

/// Why a node or a recorded topology cannot be read. The messages do not name the node.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    /// A topology file is of no use.
    #[error("{}: {fault}", file.display())]
    File {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        fault: FileFault,
    },
    /// hwloc cannot read the machine.
    #[error("hwloc cannot read this machine ({0}); check that /sys and /proc are mounted")]
    Machine(Box<str>),
    /// The kernel does not tell which CPUs the process may use.
    #[error("cannot read the CPU affinity: {0}")]
    Affinity(io::Error),
    /// There are NVIDIA GPUs, and their driver does not work.
    #[error("the NVIDIA driver does not work: {0}. To run without GPUs, give --gpus-per-rank 0")]
    Driver(#[from] DriverFault),
    /// The node's own GPU mask cannot be honoured.
    #[error("{name}={value} {problem}")]
    Mask {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// What is wrong, and what to do.
        problem: &'static str,
    },
}

/// What is wrong with a topology file.
#[derive(Debug, thiserror::Error)]
pub enum FileFault {
    /// It cannot be read as text.
    #[error("cannot read the topology: {0}")]
    Unreadable(#[from] io::Error),
    /// It is past the limit.
    #[error("a topology file may have at most {} MiB", crate::file::MAX_MIB)]
    TooLarge,
    /// It is in the format of hwloc 3.
    #[error("this is hwloc 3's XML format; record it with `lstopo --export-xml-flags v2 node.xml`")]
    TooNew,
    /// hwloc makes nothing of it.
    #[error("not a topology that hwloc can read; record one with `lstopo node.xml`")]
    NotATopology,
}

/// What is wrong with the NVIDIA driver.
#[derive(Debug, thiserror::Error)]
pub enum DriverFault {
    /// NVML is not installed.
    #[error("the node has an NVIDIA GPU but no libnvidia-ml.so.1; install the driver, or give the container its GPUs")]
    NoLibrary,
    /// The kernel module is not running.
    #[error("its kernel module is not loaded; try `modprobe nvidia`, and see dmesg")]
    NotLoaded,
    /// The libraries were upgraded under a running module.
    #[error("the versions of its library and its kernel module do not match; reload the module or reboot")]
    Mismatch,
    /// The user may not talk to the driver.
    #[error("this user may not open /dev/nvidiactl; check its permissions")]
    NoPermission,
    /// The driver runs, and has no working GPU.
    #[error("it reaches none of the node's GPUs; see nvidia-smi and dmesg")]
    NoGpu,
    /// The driver hangs.
    #[error("it did not answer in {0} s; see dmesg, or raise RLAUNCH_DRIVER_TIMEOUT if it is only slow")]
    Hung(f64),
    /// Anything else that NVML reports.
    #[error("NVML says \"{0}\"; see nvidia-smi and dmesg")]
    Other(Box<str>),
}
