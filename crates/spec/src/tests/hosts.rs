use std::num::NonZeroU32;

use super::place;
use crate::{Scheduler, fold_hosts};

#[test]
fn without_hosts_the_job_is_local() {
    assert_eq!(place().hosts("app"), "localhost");
}

#[test]
fn host_lists_add_up() {
    assert_eq!(place().hosts("-H a:2,n[01-02] --host 'b, a' -hosts c,c app"), "a:3 n01 n02 b c:2");
    place().refuses("-H '' app", &["-H: no hosts"]);
    place().refuses("-H ./hosts app", &["-H: `./hosts`", "--hostfile"]);
}

#[test]
fn a_host_list_chooses_from_the_hostfile() {
    let place = place().file("f", "me@a slots=4 port=23\nb.x.org slots=4\nc.x\nc.y\n");
    assert_eq!(place.hosts("-f f -H b:2,a app"), "b.x.org:2 me@a#23:4");
    place.refuses("-f f -H d app", &["`d` is not in the hostfile"]);
    place.refuses("-f f -H c app", &["`c` is ambiguous"]);
    place.refuses("-f f -f g app", &["two hostfiles"]);
}

#[test]
fn hosts_can_be_excluded() {
    assert_eq!(place().hosts("-H n[1-5].x --exclude n[2-3] --exclude N5.x,other app"), "n1.x n4.x");
    assert_eq!(place().hosts("-H 10.0.0.1,10.0.0.2 --exclude 10.0.0.2 app"), "10.0.0.1");
    assert_eq!(place().variable("RLAUNCH_EXCLUDE", "c").hosts("-H a,b app"), "a b");
    place().refuses("-H a,b --exclude c app", &["--exclude: host `c` is not in"]);
    place().refuses("-H a,b --exclude a,b app", &["no hosts are left"]);
    place().refuses("-H a,b --exclude b:3 app", &["`b:3`", "--gpus"]);
}

#[test]
fn schedulers_supply_the_hosts() {
    for (name, value, scheduler) in [
        ("PBS_NODEFILE", "/pbs", Scheduler::Pbs),
        ("LSB_MCPU_HOSTS", "a 2 b 1 ", Scheduler::Lsf),
        ("LSB_HOSTS", "a a b", Scheduler::Lsf),
        ("LSB_DJOB_HOSTFILE", "/pbs", Scheduler::Lsf),
        ("PE_HOSTFILE", "/ge", Scheduler::GridEngine),
    ] {
        let place = place().file("/pbs", "a\na\nb\n").file("/ge", "a 2 q@a UNDEFINED\nb 1 q@b UNDEFINED\n");
        let place = place.variable(name, value);
        assert_eq!(place.hosts("app"), "a:2 b:1", "{name}");
        assert_eq!(place.job("app").scheduler, Some(scheduler));
    }
}

#[test]
fn an_allocation_bounds_the_hosts() {
    let place = place().variable("LSB_MCPU_HOSTS", "n1 4 n2 4").file("f", "n1.ib.x\n");
    assert_eq!(place.hosts("-f f app"), "n1.ib.x:4");
    assert_eq!(place.hosts("-H n2:2 app"), "n2:2");
    assert_eq!(place.hosts("--exclude n2 --exclude n9 app"), "n1:4");
    place.refuses("-H n3 app", &["`n3` is not in the allocation"]);
    assert_eq!(place.file("/home/u/.config/rlaunch/config.toml", "host = 'desk'").hosts("app"), "n1:4 n2:4");
}

#[test]
fn capital_n_is_refused_inside_slurm() {
    let place = place().variable("SLURM_JOB_ID", "7");
    place.refuses("-N 2 app", &["`-N` is ambiguous", "--per-node"]);
    assert_eq!(place.job("--per-node 2 app -N 3").per_node, NonZeroU32::new(2));
}

#[test]
fn programs_bring_their_own_hosts() {
    let line = "-H h -np 1 a : -H h,h,g -np 2 b";
    assert_eq!(place().hosts(line), "h:3 g");
    let job = place().job(line);
    assert_eq!(job.apps[0].hosts, [(0, None)]);
    assert_eq!(job.apps[1].hosts, [(0, NonZeroU32::new(2)), (1, None)]);

    let job = place().file("f", "x:2\ny:2\nz:2").job("-f f --exclude x -n 1 a : -H z b");
    assert_eq!((job.hosts.len(), &job.apps[0].hosts[..]), (2, &[][..]));
    assert_eq!(job.apps[1].hosts, [(1, NonZeroU32::new(2))]);

    assert!(place().job("-H x,y -n 1 a : b").apps.iter().all(|app| app.hosts.is_empty()));
    place().refuses("--exclude y -H x -n 1 a : -H y b", &["no hosts are left"]);
}

#[test]
fn names_fold_into_ranges() {
    for (names, folded) in [
        ("n1 n2 n3", "n[1-3]"),
        ("n1", "n1"),
        ("head n08 g1.x n09 n10 n12 g2.x", "head,n[08-10,12],g[1-2].x"),
        ("n9 n10 n011", "n[9-10,011]"),
        ("10.0.0.1 10.0.0.2 fd00::1 fd00::2", "10.0.0.[1-2],fd00::1,fd00::2"),
        ("", ""),
    ] {
        assert_eq!(fold_hosts(&names.split_whitespace().collect::<Vec<_>>()), folded);
    }
}
