//! What each option does, on the project's machines.

use std::num::NonZeroU32;

use rlaunch_bind::{BindError, BindTo, Busy, GpusPerRank, Policy, VisibleGpus, bind};

use super::{cpus, gpus, machine, plan, value};

fn binding_to(bind_to: BindTo) -> Policy {
    Policy { bind_to, ..Policy::default() }
}

#[test]
fn gpus_ascend_and_the_cores_follow_them() {
    let plan = plan(&machine("4gpu-reverse-numa"), &Policy::default(), 4);
    assert_eq!(gpus(&plan), ["0", "1", "2", "3"]);
    assert_eq!(cpus(&plan), ["6-7,14-15", "4-5,12-13", "2-3,10-11", "0-1,8-9"]);
    assert_eq!(plan.ranks[1].nic.as_deref(), Some("mlx5_1"));
    assert_eq!(plan.ranks[1].locality.as_deref(), Some("SK0:L24-5:L14-5:CR4-5:HT4-5,12-13:NM2"));
}

#[test]
fn numa_nodes_without_a_gpu_are_lent_next_door() {
    let plan = plan(&machine("8gpu-every-second-numa"), &Policy::default(), 8);
    assert_eq!(cpus(&plan)[..4], ["8-9,12-13", "10-11,14-15", "0-1,4-5", "2-3,6-7"]);
}

#[test]
fn few_ranks_spread_out_and_the_gpus_of_one_stay_together() {
    let node = machine("8gpu-every-second-numa");
    assert_eq!(gpus(&plan(&node, &Policy::default(), 2)), ["0", "4"]);
    assert_eq!(gpus(&plan(&node, &Policy::default(), 4)), ["0", "2", "4", "6"]);
    let each = |gpus_per_rank| Policy { gpus_per_rank, ..Policy::default() };
    assert_eq!(gpus(&plan(&node, &each(GpusPerRank::Count(2)), 2)), ["0-1", "4-5"]);
    assert_eq!(gpus(&plan(&node, &each(GpusPerRank::All), 3)), ["0-2", "3-5", "6-7"]);
    let refused = bind(&node, &each(GpusPerRank::Count(9)), 1, &Busy::new());
    assert_eq!(refused, Err(BindError::TooFewGpus { wanted: 9, usable: 8 }));
}

#[test]
fn a_gpu_has_the_same_cores_in_every_job() {
    let node = machine("4gpu");
    let only = |indexes: &[u32]| Policy { gpus: Some(indexes.to_vec()), ..Policy::default() };
    let together = cpus(&plan(&node, &Policy::default(), 4));
    for gpu in 0..4 {
        assert_eq!(cpus(&plan(&node, &only(&[gpu]), 1)), [together[gpu as usize].clone()]);
    }
    // Four ranks outgrow a share of two cores, and take the nearest idle ones rather than double up.
    assert_eq!(cpus(&plan(&node, &only(&[3]), 4)), ["6,14", "7,15", "4,12", "5,13"]);
    assert!(matches!(bind(&node, &only(&[4]), 1, &Busy::new()), Err(BindError::NoSuchGpu { index: 4, .. })));
    assert_eq!(value(&plan(&node, &only(&[]), 1).ranks[0].variables, "CUDA_VISIBLE_DEVICES"), Some(""));
}

#[test]
fn bind_to_widens_or_narrows_the_share() {
    let node = machine("8gpu-every-second-numa");
    assert_eq!(cpus(&plan(&node, &binding_to(BindTo::Core), 2)), ["12", "28"]);
    assert_eq!(cpus(&plan(&node, &binding_to(BindTo::Numa), 2)), ["12-15", "28-31"]);
    assert_eq!(cpus(&plan(&node, &binding_to(BindTo::Socket), 2)), ["0-15", "16-31"]);
    assert_eq!(cpus(&plan(&node, &binding_to(BindTo::Fill), 1)), ["0-31"]);
    assert_eq!(cpus(&plan(&node, &binding_to(BindTo::None), 2)), ["", ""]);
}

#[test]
fn only_cpus_per_rank_sets_the_thread_count() {
    let node = machine("2gpu");
    let three = Policy { cpus_per_rank: NonZeroU32::new(3), ..Policy::default() };
    let counted = plan(&node, &three, 2);
    assert_eq!(cpus(&counted), ["0-2", "4-6"]);
    assert_eq!(value(&counted.ranks[0].defaults, "OMP_NUM_THREADS"), Some("3"));
    assert_eq!(value(&plan(&node, &Policy::default(), 2).ranks[0].defaults, "OMP_NUM_THREADS"), None);
    assert_eq!(bind(&node, &three, 3, &Busy::new()), Err(BindError::TooFewCores { each: 3, ranks: 3, cores: 8 }));
}

#[test]
fn sharing_follows_what_the_ranks_see() {
    let node = machine("2gpu");
    assert_eq!(gpus(&plan(&node, &Policy::default(), 5)), ["0", "0", "0", "1", "1"]);
    let all = plan(&node, &Policy { visible: VisibleGpus::All, ..Policy::default() }, 4);
    assert_eq!(gpus(&all), ["0", "1", "0", "1"]);
    assert_eq!(value(&all.ranks[3].variables, "CUDA_VISIBLE_DEVICES"), Some("0,1"));
    assert_eq!(value(&all.ranks[3].defaults, "JAX_LOCAL_DEVICE_IDS"), Some("1"));
}

#[test]
fn busy_gpus_are_taken_last_and_leave_their_ranks_unbound() {
    let node = machine("4gpu");
    let busy: Busy = [(0, 2), (2, 1)].map(|(gpu, jobs)| (node.gpus[gpu].key.clone(), jobs)).into();
    let with = |ranks| bind(&node, &Policy::default(), ranks, &busy).unwrap();
    assert_eq!(gpus(&with(2)), ["1", "3"]);
    assert_eq!(gpus(&with(3)), ["1", "2", "3"]);
    assert_eq!(cpus(&with(3)), ["2-3,10-11", "", "6-7,14-15"]);
}

#[test]
fn a_job_that_is_given_no_gpu_keeps_the_nodes_own_mask() {
    let mut node = machine("2gpu");
    node.masks = vec![("CUDA_VISIBLE_DEVICES".into(), "1".into())];
    let untouched = plan(&node, &Policy { no_bind: true, ..Policy::default() }, 1);
    assert_eq!((&untouched.ranks[0].variables, &untouched.ranks[0].cpus), (&node.masks, &None));
    let cpu_job = plan(&node, &Policy { gpus_per_rank: GpusPerRank::Count(0), ..Policy::default() }, 4);
    assert_eq!(cpu_job.ranks[0].variables, node.masks);
    assert_eq!(cpus(&cpu_job), ["0-1", "2-3", "4-5", "6-7"]);
}

#[test]
fn a_gpu_without_allowed_cores_gets_an_even_part_of_the_rest_and_a_warning() {
    let mut node = machine("2gpu");
    node.restrict(&"0-3".parse().unwrap());
    let plan = plan(&node, &Policy::default(), 2);
    assert_eq!(cpus(&plan), ["0-1", "2-3"]);
    assert!(plan.warnings[0].contains("no core next to GPU 1"), "{:?}", plan.warnings);
}
