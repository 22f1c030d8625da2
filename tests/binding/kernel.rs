//! Real ranks' CPU affinity and memory policy, as the kernel tells them.

use rlaunch_bind::IdSet;

use crate::support::Sandbox;

/// Prints the rank, its CPUs and its memory policy.
const SHOW: &str = r#"echo "$RLAUNCH_RANK $(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status)" \
    "$(sed -E 's/^[0-9a-f]+ ([a-z]+( \(many\))?(:[0-9,-]+)?).*/\1/; q' /proc/self/numa_maps)""#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script("show", SHOW);
    sandbox
}

#[test]
fn ranks_are_pinned_as_planned() {
    let (sandbox, job) = (sandbox(), "-n 2 --oversubscribe --gpus-per-rank 0 --bind-to core ./show");
    let plan = sandbox.rlaunch("--dry-run --json").line(job).run().success().json();
    let line = |rank: &serde_json::Value| {
        format!("{} {} prefer:{}", rank["rank"], rank["cpus"].as_str().unwrap(), rank["numa"].as_str().unwrap())
    };
    let lines: Vec<_> = plan["ranks"].as_array().unwrap().iter().map(line).collect();
    sandbox.rlaunch(job).run().success().lines_are(&lines);
}

#[test]
fn ranks_stay_within_the_launchers_own_cpus() {
    let last = rlaunch_probe::affinity(0).unwrap().iter().next_back().unwrap();
    let job = format!("taskset -c {last} rlaunch -n 2 --oversubscribe --gpus-per-rank 0 ./show");
    sandbox().command(&job).run().success().stdout_has(&format!("0 {last} ")).stdout_has(&format!("1 {last} "));
}

#[test]
fn no_bind_leaves_cpus_and_memory_alone() {
    let all: IdSet = rlaunch_probe::affinity(0).unwrap();
    sandbox().rlaunch("-n 1 --no-bind ./show").run().success().stdout_is(&format!("0 {all} default\n"));
}

#[test]
fn hwloc_variables_neither_mislead_discovery_nor_change_for_the_ranks() {
    let sandbox = sandbox();
    let plan = |command: crate::support::Cmd| command.run().success().json();
    let dry_run = || sandbox.rlaunch("--dry-run --json -n 1 --gpus-per-rank 0 true");
    assert_eq!(plan(dry_run().env("HWLOC_SYNTHETIC", "pack:4 core:64 pu:2")), plan(dry_run()));
    let job = sandbox.rlaunch("-n 1 sh -c 'echo ${HWLOC_PLUGINS_PATH-unset} $HWLOC_SYNTHETIC'");
    job.env("HWLOC_SYNTHETIC", "pu:9").run().success().stdout_is("unset pu:9\n");
}
