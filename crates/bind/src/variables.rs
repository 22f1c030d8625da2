//! The environment that follows from a binding.

use crate::{Gpu, GpusPerRank, Policy, Topology, Vendor, VisibleGpus};

/// Names with their values.
pub type Variables = Vec<(String, String)>;

const BUS_ID: &str = "RLAUNCH_GPU_BUS_ID";
const UUID: &str = "RLAUNCH_GPU_UUID";
const NIC: &str = "RLAUNCH_NIC";

/// The GPU variables of one node's ranks.
pub struct Masks<'a> {
    topology: &'a Topology,
    policy: &'a Policy,
    /// The job's GPUs on this node, or `None` if the node's own masks are to stand.
    job: Option<&'a [usize]>,
}

impl<'a> Masks<'a> {
    /// For a job that holds the GPUs `taken`, out of `usable`.
    pub fn new(topology: &'a Topology, policy: &'a Policy, usable: &'a [usize], taken: &'a [usize]) -> Self {
        let job = if topology.gpus.is_empty() || policy.gpus_per_rank == GpusPerRank::Count(0) {
            None
        } else if policy.no_bind {
            policy.gpus.as_ref().map(|_| usable)
        } else {
            Some(taken)
        };
        Self { topology, policy, job }
    }

    /// What would mislead a rank if it were inherited.
    pub fn unset(&self) -> Vec<String> {
        // HIP applies these on top of ROCR_VISIBLE_DEVICES.
        let second_masks = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];
        let is_amd = self.job.is_some() && self.topology.vendor == Vendor::Amd;
        [BUS_ID, UUID, NIC].into_iter().chain(second_masks.into_iter().filter(|_| is_amd)).map(String::from).collect()
    }

    /// The variables of a rank with the GPUs `own`.
    pub fn variables(&self, own: &[usize], nic: Option<&str>) -> Variables {
        let mut variables = match self.job {
            None => self.topology.masks.clone(),
            Some(job) => self.mask(if self.sees_only_own(own) { own } else { job }),
        };
        let bus_ids = self.list(own, |gpu| gpu.bus_id.as_deref());
        let uuids = self.list(own, |gpu| gpu.uuid.as_deref());
        let known = [(BUS_ID, bus_ids), (UUID, uuids), (NIC, nic.map(String::from))];
        variables.extend(known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
        variables
    }

    /// The variables that the user may overrule.
    pub fn defaults(&self, own: &[usize]) -> Variables {
        let mut defaults = Variables::new();
        if let Some(threads) = self.policy.cpus_per_rank {
            defaults.push(("OMP_NUM_THREADS".into(), threads.to_string()));
        }
        // These two programs would take the local rank for a device number.
        let visible = if self.sees_only_own(own) { own } else { self.job.unwrap_or_default() };
        let numbers: Vec<_> =
            own.iter().filter_map(|gpu| visible.binary_search(gpu).ok()).map(|at| at.to_string()).collect();
        if let Some(first) = numbers.first() {
            if self.sees_only_own(own) {
                defaults.push(("NCCL_TESTS_DEVICE".into(), first.clone()));
            }
            defaults.push(("JAX_LOCAL_DEVICE_IDS".into(), numbers.join(",")));
        }
        defaults
    }

    fn sees_only_own(&self, own: &[usize]) -> bool {
        self.policy.visible == VisibleGpus::Own && !own.is_empty()
    }

    fn list(&self, gpus: &[usize], word: impl Fn(&Gpu) -> Option<&str>) -> Option<String> {
        let words: Option<Vec<_>> = gpus.iter().map(|&gpu| word(&self.topology.gpus[gpu])).collect();
        words.filter(|words| !words.is_empty()).map(|words| words.join(","))
    }

    /// The mask that shows just `gpus`, and the variables that fix what its numbers mean.
    fn mask(&self, gpus: &[usize]) -> Variables {
        // The second value hides every GPU. To Level Zero, and to some releases of ROCm, an empty mask is no mask.
        let (name, nothing, numbering): (_, _, &[_]) = match self.topology.vendor {
            Vendor::Nvidia => ("CUDA_VISIBLE_DEVICES", "", &[("CUDA_DEVICE_ORDER", "PCI_BUS_ID")]),
            Vendor::Amd => ("ROCR_VISIBLE_DEVICES", "-1", &[]),
            Vendor::Intel => (
                "ZE_AFFINITY_MASK",
                "9999",
                &[("ZE_FLAT_DEVICE_HIERARCHY", "FLAT"), ("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1")],
            ),
        };
        let entries = self.list(gpus, |gpu| Some(&gpu.entry));
        let mask = (name, entries.as_deref().unwrap_or(nothing));
        std::iter::once(&mask).chain(numbering).map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}
