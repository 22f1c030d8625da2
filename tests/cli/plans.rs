//! Hosts and settings from each source, seen in the plan.

use super::{PLAN, planned_hosts, planning_sandbox};

#[test]
fn a_hostfile_from_windows_gives_the_clean_plan() {
    let sandbox = planning_sandbox();
    sandbox.write("hosts", "\u{feff}a slots=2\r\n\r\nn[1-2]:1 # spare");
    assert_eq!(planned_hosts(sandbox.rlaunch(PLAN).line("-f hosts true")), "a a n1 n2");
}

#[test]
fn a_hostfile_may_be_a_pipe() {
    let sandbox = planning_sandbox();
    assert_eq!(planned_hosts(sandbox.shell(&format!("rlaunch {PLAN} -f <(echo a:2) true"))), "a a");
}

#[test]
fn flags_override_variables_and_those_the_files() {
    let sandbox = planning_sandbox();
    sandbox.write(".config/rlaunch/config.toml", "hostfile = 'hosts'\nper-node = 1\n");
    sandbox.write(".config/rlaunch/hosts", "a\nb\n");
    let plan = || sandbox.rlaunch(PLAN);
    assert_eq!(planned_hosts(plan().line("true")), "a b");
    assert_eq!(planned_hosts(plan().env("RLAUNCH_PER_NODE", "2").line("true")), "a a b b");
    assert_eq!(planned_hosts(plan().env("RLAUNCH_PER_NODE", "2").line("-ppn 3 -H c true")), "c c c");
}

#[test]
fn an_allocation_gives_the_hosts() {
    let sandbox = planning_sandbox();
    sandbox.write("pbs", "a\na\nb\n");
    sandbox.write("ge", "a 2 all.q@a UNDEFINED\nb 1 all.q@b UNDEFINED\n");
    for (name, value) in [("PBS_NODEFILE", "pbs"), ("LSB_MCPU_HOSTS", "a 2 b 1"), ("PE_HOSTFILE", "ge")] {
        assert_eq!(planned_hosts(sandbox.rlaunch(PLAN).env(name, value).line("true")), "a a b", "{name}");
    }
}

#[test]
fn each_program_goes_to_its_own_hosts() {
    let sandbox = planning_sandbox();
    assert_eq!(planned_hosts(sandbox.rlaunch(PLAN).line("-H h -np 1 true : -H h,h -np 2 true")), "h h h");
    assert_eq!(planned_hosts(sandbox.rlaunch(PLAN).line("-H a -np 1 true : -H b -np 2 true")), "a b b");
}
