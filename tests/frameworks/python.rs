//! The real frameworks, from `requirements.txt`, on the lab's CPUs.

use std::path::PathBuf;
use std::time::Duration;

use crate::support::{Cmd, Lab, Outcome, peers, repository};

fn bin() -> PathBuf {
    let bin = peers().join("frameworks/bin");
    assert!(bin.exists(), "the frameworks are not installed; scripts/test installs them or leaves these tests out");
    bin
}

/// `rlaunch OPTIONS SCRIPT` with two ranks a node, as from an activated Python environment.
fn launch(lab: &Lab, options: &str, script: &str) -> Cmd {
    lab.hostfile("hosts", 2);
    let path = format!("{}:{}", bin().display(), lab.search_path());
    let rlaunch = lab.rlaunch("--hostfile hosts").line(options).arg(lab.import(repository(script)));
    lab.import(repository("tests/frameworks/sitecustomize.py"));
    rlaunch.env("PATH", path).env("PYTHONPATH", lab.home()).limit(Duration::from_secs(300))
}

/// The frameworks print much of their own, so only the scripts' `result` lines count.
#[track_caller]
fn assert_four_ranks_agree(outcome: &Outcome) {
    let mut results = outcome.success().sorted_lines();
    results.retain(|line| line.starts_with("result "));
    let expected: Vec<_> = (0..4).map(|rank| format!("result rank={rank} local={} size=4 sum=6", rank % 2)).collect();
    assert_eq!(results, expected, "{outcome}");
}

#[test]
fn lab_ddp_trains_over_gloo_despite_a_docker_bridge() {
    let lab = Lab::builder(3).decoy().start();
    launch(&lab, "--torch", "examples/torch_ddp.py").run().success().stdout_has("backend=gloo size=6 slope=2.50\n");
    lab.assert_no_processes();
}

#[test]
fn lab_lightning_trains_on_two_nodes() {
    let lab = Lab::start(2);
    assert_four_ranks_agree(&launch(&lab, "--torch", "tests/frameworks/lightning_fit.py").run());
}

#[test]
fn lab_accelerate_reduces_on_two_nodes() {
    let lab = Lab::start(2);
    assert_four_ranks_agree(&launch(&lab, "--torch", "tests/frameworks/accelerate_reduce.py").run());
}

#[test]
fn lab_deepspeed_trains_on_two_nodes() {
    let lab = Lab::start(2);
    assert_four_ranks_agree(&launch(&lab, "--torch", "tests/frameworks/deepspeed_step.py").run());
}

#[test]
fn lab_jax_initializes_with_no_arguments() {
    let lab = Lab::start(2);
    for options in ["python", "--torch"] {
        assert_four_ranks_agree(&launch(&lab, options, "tests/frameworks/jax_sum.py").run());
    }
}

#[test]
fn lab_the_mpi4py_example_forms_one_world() {
    let lab = Lab::start(2);
    launch(&lab, "python", "examples/hello_mpi4py.py").run().success().stdout_is("size=4 sum=6 nodes=2\n");
}
