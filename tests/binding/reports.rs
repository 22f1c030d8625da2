//! The plan as a table and as JSON, the drawing of a node, and files that are no topology.

use serde_json::json;

use crate::support::{Outcome, Sandbox, topology};

fn dry_run(machine: &str, line: &str) -> Outcome {
    Sandbox::new().rlaunch("--dry-run --topology").arg(topology(machine)).line(line).arg("true").run()
}

#[test]
fn the_table_folds_like_nodes_and_lists_what_idles() {
    dry_run("2gpu", "-H n[1-3] -n 5").success().stdout_is(
        "\
n[1-2]: ranks 0-3, 2 on each of 2 nodes
  local rank  GPU  bus id        CPUs  NUMA  why
  0           0    0000:10:00.0  0-3   0     4 cores next to its GPU
  1           1    0000:20:00.0  4-7   1     4 cores next to its GPU

n3: rank 4
  rank  GPU  bus id        CPUs  NUMA  why
  4     0    0000:10:00.0  0-3   0     4 cores next to its GPU
  idle: 1 GPU (1), 4 CPUs (4-7)
",
    );
}

#[test]
fn json_is_in_rank_order() {
    let plan = dry_run("4gpu", "--json -H a,b -n 4 --map-by node").success().json();
    let hosts: Vec<_> = plan["ranks"].as_array().unwrap().iter().map(|rank| rank["host"].as_str().unwrap()).collect();
    assert_eq!(hosts, ["a", "b", "a", "b"]);
    let expected = json!({"rank": 3, "host": "b", "local_rank": 1, "gpus": [{"index": 2, "bus_id": "0000:30:00.0"}],
        "cpus": "4-5,12-13", "numa": "1", "nic": "mlx5_1", "reason": "2 cores next to its GPU"});
    assert_eq!(plan["ranks"][3], expected);
    let unbound = &dry_run("cpu-only", "--json -n 1 --bind-to none").success().json()["ranks"][0];
    assert_eq!([&unbound["cpus"], &unbound["numa"], &unbound["nic"]], [&json!(null); 3]);
}

#[test]
fn a_large_job_has_a_small_table() {
    let table = dry_run("4gpu", "-H n[1-25000]");
    table.success().stdout_has("n[1-25000]: ranks 0-99999, 4 on each of 25000 nodes\n");
    assert_eq!(table.stdout.lines().count(), 6);
}

#[test]
fn topo_draws_the_node() {
    let sandbox = Sandbox::new();
    sandbox.write("node.xml", std::fs::read(topology("2gpu")).unwrap());
    sandbox.rlaunch("topo --topology node.xml").run().success().stdout_is(
        "\
node.xml: 2 packages, 2 NUMA nodes, 8 cores, 8 CPUs, 2 usable GPUs, 0 fabric NICs
├─ package 0    4 cores       CPUs 0-3
│  └─ NUMA 0    4 cores       CPUs 0-3
│     └─ GPU 0  0000:10:00.0  CPUs 0-3  NVIDIA A100
└─ package 1    4 cores       CPUs 4-7
   └─ NUMA 1    4 cores       CPUs 4-7
      └─ GPU 1  0000:20:00.0  CPUs 4-7  NVIDIA A100
",
    );
    sandbox.rlaunch("topo").run().success().stdout_has("─ package 0");
}

#[test]
fn a_file_that_an_editor_has_saved_reads_the_same() {
    let (sandbox, xml) = (Sandbox::new(), std::fs::read_to_string(topology("4gpu")).unwrap());
    let edited =
        format!("\u{feff}{}", xml.replace("  <object type=\"Package\"", "<!-- a socket -->\n<object type=\"Package\""));
    let file = sandbox.write("edited.xml", edited.trim_end().replace('\n', "\r\n"));
    assert_eq!(rlaunch_probe::load(&file).unwrap(), super::machine("4gpu"));
}

#[test]
fn a_file_that_is_no_topology_gets_a_message() {
    let (sandbox, xml) = (Sandbox::new(), std::fs::read_to_string(topology("2gpu")).unwrap());
    let cases = [
        (String::new(), "not a topology"),
        ("n1 slots=2\n".into(), "not a topology"),
        (xml[..xml.len() / 2].into(), "not a topology"),
        (xml.replace(" complete_cpuset=", " other="), "not a topology"),
        (xml.replace("version=\"2.0\"", "version=\"3.0\""), "--export-xml-flags v2"),
    ];
    for (text, message) in cases {
        sandbox.write("bad.xml", text);
        let refused = sandbox.rlaunch("topo --topology bad.xml").run();
        refused.status(2).stderr_has("bad.xml: ").stderr_has(message);
        assert_eq!(refused.stderr.lines().count(), 1, "{refused}");
    }
    sandbox.rlaunch("topo --topology absent.xml").run().status(2).stderr_has("absent.xml: cannot read");
    sandbox.rlaunch("topo --topology /dev/zero").run().status(2).stderr_has("at most 16 MiB");
}
