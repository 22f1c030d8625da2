//! Starting, using and stopping daemons.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use super::{STATE, daemon, footprint, with_daemons};
use crate::support::{Lab, Mpi, Sandbox, Signal, Sshd, send_signal};

#[test]
fn lab_an_mpi_job_runs_through_the_daemons_with_logins_disabled() {
    let lab = with_daemons(3);
    lab.disable_logins();
    let mpis = Mpi::installed().into_iter().filter(|mpi| *mpi != Mpi::named("mpich4"));
    for mpi in mpis {
        lab.rlaunch("-n 6 -f slaves").arg(mpi.hello()).run().success().stdout_is("size=6 sum=15 nodes=3\n");
    }
    let lines = lab.rlaunch("-f slaves seq 300000").run().success().stdout.lines().count();
    assert_eq!(lines, 1_800_000);
    lab.rlaunch("daemon status -f slaves").run().success().stdout_has("n3: running as process");
    lab.rlaunch("daemon stop -f slaves").run().success().stderr_has("n[1-3]: the daemon is stopped");
    lab.assert_clean();
}

#[test]
fn daemons_need_no_root() {
    let (sandbox, sshd) = (Sandbox::new(), Sshd::start(&[]));
    let rlaunch =
        |before: &str, after: &str| sandbox.rlaunch(before).args(sshd.options()).line("-H a:1").line(after).run();
    rlaunch("daemon start", "").success();
    let logins = sshd.logins();
    rlaunch("", "echo warm").success().stdout_is("warm\n");
    rlaunch("daemon stop", "").success();
    assert_eq!(sshd.logins(), logins);
    rlaunch("daemon status", "").status(1).stdout_is("a: not running\n");
}

#[test]
fn lab_the_key_reaches_nodes_that_share_no_home() {
    let lab = Lab::start(2);
    lab.hostfile("slaves", 1);
    lab.write(".local/placeholder", "");
    for node in lab.nodes() {
        lab.root(&node, &format!("mount -t tmpfs -o mode=1777 tmpfs {}/.local", lab.home().display())).run().success();
    }
    lab.rlaunch("daemon start -f slaves --port 7070").run().success();
    let key = lab.read(&format!("{STATE}/daemon.key"));
    lab.shell("n2", &format!("stat -c %a {STATE}/daemon.key; cat {STATE}/daemon.key"))
        .run()
        .stdout_is(&format!("600\n{key}"));
    lab.rlaunch("--transport daemon -f slaves hostname").run().success().lines_are(&["n1", "n2"]);

    // Starting again changes nothing, unless the key is new.
    let first = daemon(&lab, "n1").pid;
    lab.rlaunch("daemon start -f slaves").run().success();
    assert_eq!(daemon(&lab, "n1").pid, first);
    std::fs::remove_file(lab.home().join(STATE).join("daemon.key")).unwrap();
    lab.rlaunch("daemon start -f slaves").run().success();
    assert_ne!(daemon(&lab, "n1").pid, first);
    lab.rlaunch("--transport daemon -f slaves true").run().success();
    lab.rlaunch("daemon status -f slaves").run().success().stdout_has("on port 7070");
}

#[test]
fn lab_a_daemon_whose_files_are_gone_is_still_replaced_and_stopped() {
    let lab = with_daemons(2);
    let first = daemon(&lab, "n1").pid;
    std::fs::remove_dir_all(lab.home().join(STATE)).unwrap();
    lab.rlaunch("daemon start -f slaves").run().success();
    assert_ne!(daemon(&lab, "n1").pid, first);
    std::fs::remove_dir_all(lab.home().join(STATE)).unwrap();
    lab.rlaunch("daemon stop -f slaves --transport daemon").run().success().stderr_has("n[1-2]: the daemon is stopped");
    lab.assert_clean();
}

#[test]
fn lab_a_daemon_that_is_dead_frozen_or_another_build_gives_way_to_ssh() {
    let lab = with_daemons(4);
    send_signal(daemon(&lab, "n1").pid, Signal::KILL);
    send_signal(daemon(&lab, "n2").pid, Signal::STOP);
    lab.shell("head", &format!("sed -i 's/\"build\": \"/&0/' {STATE}/*/n3.json")).run().success();
    let logins = || lab.nodes().iter().map(|node| lab.logins(node)).collect::<Vec<_>>();
    let before = logins();
    lab.rlaunch("-f slaves --per-node 1 hostname").run().success().lines_are(&lab.nodes()).stderr_is("");
    assert_eq!(logins(), [before[0] + 1, before[1] + 1, before[2] + 1, before[3]]);
    lab.rlaunch("--transport daemon -H n1,n3,n4 true")
        .run()
        .status(125)
        .stderr_has("n1: its daemon does not answer")
        .stderr_has("n3: its daemon is another build");
    lab.rlaunch("daemon start -H n1,n3").run().success();
    lab.rlaunch("--transport daemon -H n1,n3,n4 true").run().success();
}

#[test]
fn lab_a_daemon_in_the_foreground_is_found_through_a_shared_home_and_its_jobs_outlive_it() {
    let lab = Lab::start(1);
    lab.disable_logins();
    let mut foreground = lab.command("n1", "rlaunch daemon run").spawn();
    foreground.wait_for_stderr("listens on port");
    lab.command("n1", "rlaunch daemon run").run().status(125).stderr_has("runs here already");

    let mut job = lab.rlaunch("-H n1:1 sh -c 'echo up; cat'").spawn();
    job.wait_for_lines(1);
    lab.rlaunch("-H n1:1 sh -c 'kill -KILL $PPID; sleep 600'").run().status(125);
    foreground.signal_group(Signal::INT);
    job.send_and_close("alive\n");
    job.wait().success().stdout_is("up\nalive\n");
    lab.assert_clean();
}

#[test]
fn lab_a_daemon_does_not_grow_and_is_idle_between_jobs() {
    let lab = with_daemons(1);
    let jobs = |count: u32| {
        let script = format!("seq {count} | xargs -P 20 -I . rlaunch --transport daemon --stdin none -H n1:2 true");
        lab.shell("head", &script).limit(Duration::from_secs(900)).run().success();
        footprint(&daemon(&lab, "n1"), "RssAnon")
    };
    let (before, after) = (jobs(100), jobs(2000));
    assert!(after.0 <= before.0 + 64 && after.1 == before.1, "{before:?} became {after:?}");

    let switches = || footprint(&daemon(&lab, "n1"), "voluntary_ctxt_switches").0;
    let asleep = switches();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(switches(), asleep);
}

/// These are the first format's files, which every later release must go on reading.
#[test]
fn stored_files_of_version_1_are_read_and_bad_ones_are_named() {
    let sandbox = Sandbox::new();
    let store = |name: &str, text: &str, mode| {
        std::fs::set_permissions(sandbox.write(&format!("{STATE}/{name}"), text), PermissionsExt::from_mode(mode))
            .unwrap();
    };
    let key = format!(r#"{{"version": 1, "key": "{}"}}"#, "ab".repeat(32));
    let daemon = r#""node": "a", "port": 1, "build": "0", "key_id": "0", "pid": 1, "born": "0 0""#;
    store("daemon.key", &key, 0o600);
    store(
        "hosts/a.json",
        &format!(r#"{{"version": 1, "address": "127.0.0.1", "ssh_options": [], "daemon": {{{daemon}}}}}"#),
        0o600,
    );
    store("daemons/b.json", &format!(r#"{{"version": 1, {daemon}}}"#), 0o600);
    let launch = || sandbox.rlaunch("--transport daemon -H a,b true").run();
    launch().status(125).stderr_has("a,b: its daemon is another build");

    for (text, mode, cause) in [
        (&key[..], 0o644, "open to other users"),
        ("{", 0o600, "damaged"),
        (r#"{"version": 2}"#, 0o600, "newer rlaunch"),
    ] {
        store("daemon.key", text, mode);
        launch().status(125).stderr_has("daemon.key").stderr_has(cause);
    }
}

#[test]
fn lab_the_end_of_the_output_arrives_over_a_link_that_lags() {
    let lab = with_daemons(1);
    // Lost packets keep output in the agent's socket after its ranks have gone, while credit still comes in.
    let lossy = "nft 'add table inet lossy; add chain inet lossy in { type filter hook input priority 0; }; \
        add rule inet lossy in meta length > 1000 numgen inc mod 8 == 0 drop'";
    lab.root("head", lossy).run().success();
    for _ in 0..3 {
        let job = lab.rlaunch("--transport daemon -H n1:1 head -c 6000000 /dev/urandom").run();
        assert_eq!(job.success().stdout_bytes.len(), 6_000_000);
    }
}
