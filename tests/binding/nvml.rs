//! The NVML path, through the stand-in library in `nvml.c`. hwloc knows none of its GPUs.

use crate::support::{Cmd, Sandbox, repository};

const MASK: &str = "CUDA_VISIBLE_DEVICES";

/// A sandbox whose commands load the stand-in.
struct Node(Sandbox);

impl Node {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let library = sandbox.home().join("libnvidia-ml.so.1");
        let compiler = Cmd::tool("cc").line("-shared -fPIC -Wall -Wextra -Werror -o");
        compiler.arg(library).arg(repository("tests/binding/nvml.c")).run().success();
        sandbox
            .script("show", "echo \"$RLAUNCH_LOCAL_RANK ${CUDA_VISIBLE_DEVICES-unset} ${RLAUNCH_GPU_BUS_ID#00fa:}\"");
        Self(sandbox)
    }

    /// `rlaunch` on a node that has `gpus`, a letter for each as `nvml.c` explains.
    fn rlaunch(&self, gpus: &str, line: &str) -> Cmd {
        let command = self.0.rlaunch(line).env("LD_LIBRARY_PATH", self.0.home()).env("FAKE_GPUS", gpus);
        command.env("CUDA_MPS_PIPE_DIRECTORY", self.0.home()).env("RLAUNCH_OVERSUBSCRIBE", "1")
    }

    /// Local rank `rank` of `size` under `rlaunch bind`, which takes its mask for the node's and holds no lease.
    fn rank(&self, gpus: &str, rank: u32, size: u32) -> Cmd {
        let command = self.rlaunch(gpus, "bind -- ./show").env("RLAUNCH_LOCAL_RANK", rank.to_string());
        command.env("LOCAL_RANK", rank.to_string()).env("LOCAL_WORLD_SIZE", size.to_string())
    }
}

#[test]
fn eight_gpus_get_a_rank_each() {
    let lines: Vec<_> = (0..8).map(|gpu| format!("{gpu} {gpu} a{gpu}:00.0")).collect();
    Node::new().rlaunch("........", "./show").run().success().lines_are(&lines);
}

#[test]
fn two_names_for_one_machine_never_take_one_gpu() {
    let (node, job) = (Node::new(), "-H localhost:1,127.0.0.1:1 ./show");
    node.rlaunch(".", job).run().status(2).stdout_is("").stderr_has("127.0.0.1: it is the same machine as localhost");
    node.0.rlaunch(job).run().success().stderr_has("warning: 127.0.0.1: it is the same machine as localhost");
}

#[test]
fn an_inherited_mask_is_the_pool() {
    let node = Node::new();
    node.rank("....", 1, 2).env(MASK, "3, 1").run().success().stdout_is("1 3 a3:00.0\n");
    node.rank("....", 0, 2).env(MASK, "GPU-30-beef,GPU-2").run().success().stdout_is("0 GPU-20-beef a2:00.0\n");
    node.rank("....", 0, 1).env(MASK, "").run().success().stdout_is("0  \n").stderr_is("");
    node.rank("....", 0, 1).env(MASK, "2,7,0").run().success().stdout_is("0 2 a2:00.0\n").stderr_has("\"7\" names no");
    node.rank("....", 0, 1).env(MASK, "1,1").run().status(125).stderr_has("names a GPU twice");
}

#[test]
fn denied_gpus_do_not_count_and_prohibited_ones_do() {
    let node = Node::new();
    node.rank("d.d.", 1, 2).run().success().stdout_is("1 1 a3:00.0\n");
    node.rank("d.d.", 0, 1).env(MASK, "1").run().success().stdout_is("0 1 a3:00.0\n");
    node.rank("p.", 0, 1).run().success().stdout_is("0 1 a1:00.0\n").stderr_has("GPU 0 is in prohibited compute mode");
}

#[test]
fn uuids_name_the_gpus_where_numbers_mislead() {
    let node = Node::new();
    node.rank("m.", 1, 3).run().success().stdout_is("1 MIG-02-beef a0:00.0\n");
    node.rank("m.", 2, 3).run().success().stdout_is("2 GPU-10-beef a1:00.0\n");
    node.rank("mm", 0, 1).env(MASK, "MIG-12-beef").run().success().stdout_is("0 MIG-12-beef a1:00.0\n");
    node.rank("l.", 0, 1)
        .run()
        .success()
        .stdout_is("0 GPU-10-beef a1:00.0\n")
        .stderr_has("GPU 0 of nvidia-smi has failed");
}

#[test]
fn an_exclusive_gpu_is_shared_only_through_mps() {
    let node = Node::new();
    node.rank("x", 1, 2).run().status(2).stderr_has("GPU 0 is in exclusive-process mode");
    node.0.write("control", "");
    node.rank("x", 1, 2).run().success().stdout_is("1 GPU-00-beef a0:00.0\n");
}

#[test]
fn linked_and_idle_gpus_are_preferred() {
    let node = Node::new();
    node.rank(".n.n", 0, 2).run().success().stdout_is("0 1 a1:00.0\n");
    // These four lie past the eight that another test holds leases on.
    node.rlaunch("ddddddddbb.b", "-n 1 ./show").run().success().stdout_is("0 2 aa:00.0\n");
}

#[test]
fn a_broken_driver_is_an_error_that_names_the_node() {
    let node = Node::new();
    let job = |init: &str, line: &str| node.rlaunch(".", line).env("FAKE_INIT", init);
    job("18", "-H localhost true").run().status(125).stderr_has("localhost").stderr_has("do not match");
    job("hang", "-H localhost true")
        .env("RLAUNCH_DRIVER_TIMEOUT", "0.2")
        .run()
        .status(125)
        .stderr_has("did not answer");
    node.rlaunch("ll", "true").run().status(125).stderr_has("none of the node's GPUs");
    job("hang", "-n 1 --gpus-per-rank 0 ./show").run().success().stdout_is("0 unset \n");
}

#[test]
fn slurms_grant_is_dealt_out_where_the_node_describes_no_gpu() {
    let node = Node::new();
    let rank = || node.rank("", 1, 2).env(MASK, "0,2");
    rank().env("SLURM_JOB_ID", "7").run().success().stdout_is("1 2 \n");
    rank().run().success().stdout_is("1 0,2 \n");
}
