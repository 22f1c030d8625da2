use rlaunch_bind::GpusPerRank;

use super::{Place, place, variables};

const CUDA: &str = "CUDA_VISIBLE_DEVICES";

/// The chosen GPUs, in a job whose ranks are handed no mask of the user's.
#[track_caller]
fn gpus(place: &Place, line: &str) -> Option<Vec<u32>> {
    let job = place.job(line);
    assert_eq!(job.apps[0].env, []);
    job.policy.gpus
}

#[test]
fn an_index_mask_chooses_the_gpus() {
    for name in rlaunch_bind::MASK_VARIABLES {
        assert_eq!(gpus(&place().variable(name, "5,4"), "app"), Some(vec![5, 4]), "{name}");
    }
    let masked = place().variable(CUDA, "4,5");
    assert_eq!(gpus(&masked, "-x CUDA_VISIBLE_DEVICES app"), Some(vec![4, 5]));
    assert_eq!(gpus(&masked, "-x CUDA_VISIBLE_DEVICES=1 app"), Some(vec![1]));
    assert_eq!(gpus(&masked, "--gpus 2 app"), Some(vec![2]));
    assert_eq!(gpus(&masked.file("c", "gpus = [0]"), "--config c app"), Some(vec![4, 5]));
    place().refuses("--gpus 0 -x CUDA_VISIBLE_DEVICES=1 app", &["different GPUs"]);
}

#[test]
fn several_masks_agree_or_nest() {
    let outer = place().variable("ROCR_VISIBLE_DEVICES", "4,6");
    assert_eq!(gpus(&outer.clone().variable(CUDA, "4,6"), "app"), Some(vec![4, 6]));
    assert_eq!(gpus(&outer.clone().variable(CUDA, "1"), "app"), Some(vec![6]));
    assert_eq!(gpus(&outer.clone().variable("HIP_VISIBLE_DEVICES", "1"), "app"), Some(vec![6]));
    assert_eq!(gpus(&outer.clone().variable("HIP_VISIBLE_DEVICES", "1").variable(CUDA, "1"), "app"), Some(vec![6]));
    outer.variable("HIP_VISIBLE_DEVICES", "2").refuses("app", &["HIP_VISIBLE_DEVICES: ", "--gpus"]);
}

#[test]
fn a_mask_of_uuids_is_left_to_this_machine() {
    assert_eq!(gpus(&place().variable(CUDA, "GPU-8932f937"), "-x CUDA_VISIBLE_DEVICES app"), None);
    place().refuses("-x CUDA_VISIBLE_DEVICES=GPU-8932f937 app", &["-x: ", "indexes"]);
}

#[test]
fn hidden_gpus_stay_hidden_everywhere() {
    for mask in ["", "-1"] {
        let job = place().variable(CUDA, mask).job("app");
        assert_eq!(job.policy.gpus_per_rank, GpusPerRank::Count(0));
        assert_eq!(variables(&job.apps[0]), [format!("{CUDA}={mask}")]);
    }
}

#[test]
fn a_job_that_sets_no_mask_passes_the_users_on() {
    for line in ["--no-bind app", "--gpus-per-rank 0 app"] {
        let job = place().variable(CUDA, "2").job(line);
        assert_eq!((variables(&job.apps[0]), job.policy.gpus), (vec![format!("{CUDA}=2")], None));
    }
    place().refuses("--no-bind --gpus 1 app", &["--no-bind"]);
    place().refuses("-n 1 a : -x CUDA_VISIBLE_DEVICES=1 b", &["whole job"]);
}

#[test]
fn a_schedulers_mask_describes_one_node() {
    for mask in ["2,3", ""] {
        let place = place().variable("LSB_HOSTS", "a b").variable(CUDA, mask);
        assert_eq!(gpus(&place, "-x CUDA_VISIBLE_DEVICES app"), None);
        assert_eq!(place.job("app").policy.gpus_per_rank, GpusPerRank::Count(1));
        place.refuses("-x CUDA_VISIBLE_DEVICES=0 app", &["scheduler", "--gpus"]);
    }
}
