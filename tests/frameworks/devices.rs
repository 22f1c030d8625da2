//! The device that a framework picks is the GPU that was planned for its rank.

use std::collections::HashSet;

use crate::support::{Lab, Outcome, Sandbox, topology};

/// The GPUs of `4gpu.xml`, in the order that `CUDA_DEVICE_ORDER=PCI_BUS_ID` numbers them.
const BUS_IDS: [&str; 4] = ["0000:10:00.0", "0000:20:00.0", "0000:30:00.0", "0000:40:00.0"];

const REPORT: &str =
    "echo $RANK $LOCAL_RANK $CUDA_DEVICE_ORDER $CUDA_VISIBLE_DEVICES $JAX_LOCAL_DEVICE_IDS $RLAUNCH_GPU_BUS_ID";

/// A rank's view, with GPUs as bus ids.
#[derive(Debug)]
struct Rank {
    local_rank: usize,
    /// What CUDA's devices 0, 1, ... are.
    devices: Vec<&'static str>,
    jax_devices: Vec<&'static str>,
    planned: Vec<String>,
}

/// Resolves a mask as CUDA does, which refuses one that repeats an entry.
fn cuda_devices(order: &str, mask: &str) -> Vec<&'static str> {
    assert_eq!(order, "PCI_BUS_ID", "in any other order an index may name another GPU");
    let devices: Vec<_> = mask.split(',').map(|index| BUS_IDS[index.parse::<usize>().unwrap()]).collect();
    assert_distinct(devices.iter().copied());
    devices
}

#[track_caller]
fn assert_distinct<'a>(gpus: impl Iterator<Item = &'a str>) {
    let gpus: Vec<_> = gpus.collect();
    assert_eq!(gpus.iter().collect::<HashSet<_>>().len(), gpus.len(), "a GPU is repeated in {gpus:?}");
}

/// Reads the lines of [`REPORT`] of a job of at most 10 ranks.
fn ranks(outcome: &Outcome, count: usize) -> Vec<Rank> {
    let parse = |line: &str| {
        let [_, local_rank, order, mask, jax, planned] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("a variable is missing\n{outcome}");
        };
        let devices = cuda_devices(order, mask);
        Rank {
            local_rank: local_rank.parse().unwrap(),
            jax_devices: jax.split(',').map(|id| devices[id.parse::<usize>().unwrap()]).collect(),
            planned: planned.split(',').map(str::to_owned).collect(),
            devices,
        }
    };
    let ranks: Vec<_> = outcome.success().sorted_lines().into_iter().map(parse).collect();
    assert_eq!(ranks.len(), count, "{outcome}");
    ranks
}

fn local_ranks(count: usize, options: &str) -> Vec<Rank> {
    let sandbox = Sandbox::new();
    let rlaunch = sandbox.rlaunch(&format!("-n {count} {options} --topology")).arg(topology("4gpu"));
    ranks(&rlaunch.args(["sh", "-c", REPORT]).run(), count)
}

const JOBS: [(usize, &str); 5] = [(1, ""), (2, ""), (3, ""), (4, ""), (2, "--gpus 1,3")];

#[test]
fn device_0_is_the_planned_gpu_by_default() {
    for (count, options) in JOBS {
        let ranks = local_ranks(count, options);
        for rank in &ranks {
            assert_eq!(rank.devices, rank.planned, "{ranks:?}");
        }
        assert_distinct(ranks.iter().map(|rank| rank.devices[0]));
    }
}

#[test]
fn device_local_rank_is_the_planned_gpu_under_torch() {
    for (count, options) in JOBS {
        let ranks = local_ranks(count, &format!("--torch {options}"));
        for rank in &ranks {
            assert_eq!([rank.devices[rank.local_rank]], rank.planned[..], "{ranks:?}");
        }
        assert_distinct(ranks.iter().map(|rank| rank.devices[rank.local_rank]));
    }
}

#[test]
fn jax_is_given_the_planned_gpus_under_either_mask() {
    for mode in ["", "--torch"] {
        for (count, options) in [(4, ""), (2, "--gpus 1,3"), (2, "--gpus-per-rank 2"), (6, "--oversubscribe")] {
            for rank in local_ranks(count, &format!("{mode} {options}")) {
                assert_eq!(rank.jax_devices, rank.planned, "{mode} {options}: {rank:?}");
            }
        }
    }
}

#[test]
fn lab_devices_match_the_dry_run_on_nodes_with_unequal_rank_counts() {
    let lab = Lab::start(2);
    lab.topology("4gpu");
    for mode in ["", "--torch"] {
        let job = format!("{mode} -n 6 --host n1,n2 --topology 4gpu.xml");
        let plan = lab.rlaunch(&job).line("--dry-run --json true").run().success().json();
        for (number, rank) in ranks(&lab.rlaunch(&job).args(["sh", "-c", REPORT]).run(), 6).iter().enumerate() {
            let device = if mode.is_empty() { 0 } else { rank.local_rank };
            assert_eq!(plan["ranks"][number]["gpus"][0]["bus_id"], rank.devices[device], "{mode}: {rank:?}");
        }
    }
}
