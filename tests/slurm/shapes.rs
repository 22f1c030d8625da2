//! Every granted GPU reaches a rank, however the job asked for it.

use std::collections::{BTreeMap, BTreeSet};

use super::{cluster, install_nvml, salloc, sbatch};
use crate::support::Outcome;

/// Each request, with the number of ranks it makes.
const SHAPES: [(&str, usize); 12] = [
    ("-N3 -n7", 7),
    ("-n6 -c2 --gpus-per-task=1", 6),
    ("-N2 --ntasks-per-node=4 -c2 --gres=gpu:4", 8),
    ("-N2 --ntasks-per-node=2 -c3 --gpus-per-task=2", 4),
    ("-N2 --gpus=5", 5),
    ("-N2 --gpus=4 --ntasks-per-gpu=2", 8),
    ("-N2 --gpus-per-node=2 --cpus-per-gpu=3", 4),
    ("-N2 -n4 --gpus-per-node=4 --gpu-bind=single:1", 4),
    ("-N2 --exclusive", 8),
    ("-N2 --exclusive --gpus-per-node=2", 8),
    ("-N2 -n6 --mem-per-cpu=100 --gres=gpu:2", 6),
    ("-N2 -n8 --gpus-per-socket=1 --sockets-per-node=2", 8),
];

/// Prints Slurm's own account of the job, then each rank's node, GPUs and the CPUs that its step has there.
const SCRIPT: &str = "scontrol -d show job $SLURM_JOB_ID | grep ' Nodes=' &&
    rlaunch -q sh -c 'echo rank $SLURMD_NODENAME $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES'";

fn numbers(list: &str) -> BTreeSet<u32> {
    list.parse::<rlaunch_bind::IdSet>().unwrap().iter().collect()
}

#[track_caller]
fn check(request: &str, ranks: usize, outcome: &Outcome) {
    let (mut granted, mut masks) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for line in outcome.stdout.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["rank", node, cpus, ref mask @ ..] => {
                masks.entry((node.to_owned(), cpus.parse().unwrap())).or_default().push(numbers(&mask.concat()));
            }
            [nodes, cpus, _, gpus] => {
                let gpus = numbers(gpus.split_once("IDX:").map_or("", |(_, list)| list.trim_end_matches(')')));
                for node in rlaunch_spec::hosts::range::expand(&nodes["Nodes=".len()..]).unwrap() {
                    granted.insert((node, numbers(&cpus["CPU_IDs=".len()..]).len()), gpus.clone());
                }
            }
            _ => panic!("{request}\n{outcome}"),
        }
    }
    assert!(masks.keys().eq(granted.keys()), "the nodes or their CPUs differ: {request}\n{outcome}");
    assert_eq!(masks.values().flatten().count(), ranks, "{request}\n{outcome}");
    for (masks, granted) in masks.values().zip(granted.values()) {
        let users = |gpu: &u32| masks.iter().filter(|mask| mask.contains(gpu)).count();
        let (uses, most) = (masks.iter().map(BTreeSet::len).sum::<usize>(), granted.iter().map(users).max());
        let expected = match granted.len() {
            0 => 0,
            _ if request.contains("single:1") => masks.len(),
            gpus => gpus.max(masks.len()),
        };
        let fits = masks.iter().all(|mask| mask.is_subset(granted) && mask.is_empty() == granted.is_empty());
        let is_even = most.is_none_or(|most| most == uses.div_ceil(granted.len()));
        assert!(fits && is_even && uses == expected, "{request}\n{outcome}");
    }
}

#[test]
fn lab_twelve_shapes_under_salloc() {
    let lab = cluster(&[]);
    for (request, ranks) in SHAPES {
        check(request, ranks, salloc(&lab, request, SCRIPT).run().success());
    }
    lab.assert_clean();
}

#[test]
fn lab_twelve_shapes_under_sbatch() {
    let lab = cluster(&[]);
    for (request, ranks) in SHAPES {
        check(request, ranks, &sbatch(&lab, request, SCRIPT));
    }
    lab.assert_clean();
}

#[test]
fn lab_one_node_and_parts_of_a_job_get_all_their_gpus() {
    let lab = cluster(&[]);
    for request in ["-N1 --gres=gpu:4", "-N1 --gpus=4 -c2"] {
        check(request, 4, salloc(&lab, request, SCRIPT).run().success());
    }
    for request in ["-w n[1-2] -n4 --gpus-per-task=1", "-w n[1-2] --gpus=5"] {
        salloc(&lab, request, "rlaunch --nodes 1 ./show").run().success().lines_are(&["n1 0", "n1 1", "n1 2"]);
    }
    lab.assert_clean();
}

#[test]
fn lab_heterogeneous_jobs_are_one_world() {
    let (lab, request) = (cluster(&[]), "-w n1 -n2 --gres=gpu:2 : -w n2 -n1 : -w n3 -n1 --gpus-per-task=4");
    let expected = ["n1 0", "n1 1", "n2 none", "n3 0,1,2,3"];
    salloc(&lab, request, "rlaunch -q ./show").run().success().lines_are(&expected);
    sbatch(&lab, request, "rlaunch -q ./show").lines_are(&expected);
}

#[test]
fn lab_gpus_are_used_ungranted_only_where_slurm_does_not_manage_them() {
    let node = "NodeName=n[1-3] Sockets=2 CoresPerSocket=4 RealMemory=1000";
    for (config, expected) in [(&[][..], ["n1 none"; 2]), (&[node], ["n1 0", "n1 1"])] {
        let lab = cluster(config);
        install_nvml(&lab);
        for launcher in ["rlaunch", "srun rlaunch bind --"] {
            let job =
                salloc(&lab, "-w n1 -n2", &format!("{launcher} sh -c './show; [ ${{CUDA_VISIBLE_DEVICES+set}} ]'"));
            job.env("LD_LIBRARY_PATH", lab.home()).env("FAKE_GPUS", "..").run().success().lines_are(&expected);
        }
    }
}
