//! What the process's environment says about its GPUs.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use rlaunch_bind::MASK_VARIABLES;

/// Variables that say what the numbers in a mask mean.
const NUMBERING: [&str; 3] = ["CUDA_DEVICE_ORDER", "ZE_FLAT_DEVICE_HIERARCHY", "ZE_ENABLE_PCI_ID_DEVICE_ORDER"];
const SCHEDULERS: [&str; 4] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PE_HOSTFILE"];
const MPS_FOLDER: &str = "CUDA_MPS_PIPE_DIRECTORY";
const DRIVER_TIMEOUT: &str = "RLAUNCH_DRIVER_TIMEOUT";

/// The variables that discovery reads.
#[derive(Debug, Default)]
pub struct Environment(pub BTreeMap<&'static str, String>);

impl Environment {
    pub fn of_process() -> Self {
        let names = MASK_VARIABLES.into_iter().chain(NUMBERING).chain(SCHEDULERS).chain([MPS_FOLDER, DRIVER_TIMEOUT]);
        Self(names.filter_map(|name| Some((name, std::env::var_os(name)?.to_string_lossy().into_owned()))).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The masks that are set, with how to read them.
    pub fn masks(&self) -> Vec<(String, String)> {
        let is_masked = MASK_VARIABLES.iter().any(|name| self.0.contains_key(name));
        let names = MASK_VARIABLES.into_iter().chain(NUMBERING).filter(|_| is_masked);
        names.filter_map(|name| Some((name.to_owned(), self.get(name)?.to_owned()))).collect()
    }

    /// Whether a scheduler started the process.
    pub fn is_scheduled(&self) -> bool {
        SCHEDULERS.iter().any(|name| self.0.contains_key(name))
    }

    /// Whether CUDA programs would go through an MPS server.
    pub fn uses_mps(&self) -> bool {
        Path::new(self.get(MPS_FOLDER).unwrap_or("/tmp/nvidia-mps")).join("control").exists()
    }

    /// How long the driver may take. Without persistence mode it needs a second or two for each GPU.
    pub fn driver_timeout(&self) -> Duration {
        let seconds = self.get(DRIVER_TIMEOUT).and_then(|text| text.trim().trim_end_matches('s').parse().ok());
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(Duration::from_secs(20))
    }
}
