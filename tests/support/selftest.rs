//! The harness's own promises, on which the other tests' verdicts rest.

use std::fs::File;
use std::time::Duration;

use super::{Lab, Mpi, Sandbox, Signal, Sshd, wait_until};

#[test]
#[should_panic(expected = "said before hanging")]
fn a_hang_fails_with_the_output_so_far() {
    let sandbox = Sandbox::new();
    sandbox.script("hang", "echo said before hanging; exec sleep 600");
    sandbox.command("./hang").limit(Duration::from_secs(2)).run();
}

#[test]
fn a_sandbox_finds_a_process_that_left_its_session() {
    let sandbox = Sandbox::new();
    sandbox.shell("cd /; setsid sleep 600 &>/dev/null & cat").input("text").run().success().stdout_is("text");
    wait_until("it is listed", || sandbox.processes().iter().any(|process| process.command == "sleep 600"));
}

#[test]
fn streams_can_be_watched_or_redirected() {
    let sandbox = Sandbox::new();
    let mut talker = sandbox.shell("echo ready >&2; cat").spawn();
    talker.wait_for_stderr("ready");
    talker.send_and_close("answer");
    talker.wait().success().stdout_is("answer");

    let (input, errors) = (File::open(sandbox.write("in", "text")), File::create(sandbox.home().join("err")));
    sandbox.shell("cat >&2").stdin(input.unwrap()).stderr(errors.unwrap()).run().success().stderr_is("");
    assert_eq!(sandbox.read("err"), "text");
}

#[test]
fn sshd_accepts_the_system_client() {
    let (sandbox, sshd) = (Sandbox::new(), Sshd::start(&["MaxSessions 1"]));
    let settings = sshd.settings().into_iter().map(|setting| format!("-o{setting}"));
    let login = sandbox.command("ssh -F none").args(settings).line("anywhere printenv HOME").run();
    login.success().lines_are(&[sshd.path("home").to_str().unwrap()]);
    assert_eq!(sshd.logins(), 1);
}

#[test]
fn every_mpi_builds_a_program_that_its_own_launcher_runs() {
    let sandbox = Sandbox::new();
    for mpi in Mpi::installed() {
        let allowances = mpi.is_open_mpi().then_some(["--allow-run-as-root", "--oversubscribe"]);
        let launcher = sandbox.command("").arg(mpi.launcher()).args(allowances.into_iter().flatten());
        launcher.line("-n 2").arg(mpi.hello()).run().success().stdout_is("size=2 sum=1 nodes=1\n");
    }
}

#[test]
fn lab_hosts_are_apart_and_show_what_is_left_on_them() {
    let lab = Lab::builder(2).decoy().start();
    lab.command("head", "ssh n2 'hostname; touch /tmp/left; ls /sys/class/net'")
        .run()
        .success()
        .lines_are(&["n2", "decoy", "docker0", "eth0", "lo"]);
    assert_eq!((lab.files("n1"), lab.files("n2")), (vec![], vec!["/tmp/left".to_owned()]));
    assert_eq!((lab.logins("n1"), lab.logins("n2")), (0, 1));

    lab.shell("n1", "hostname >shared").run().success();
    assert_eq!(lab.read("shared"), "n1\n");

    let mut sleeper = lab.shell("n1", "echo up; exec sleep 600").spawn();
    sleeper.wait_for_lines(1);
    assert_eq!(lab.processes("n1").iter().map(|process| process.pid).collect::<Vec<_>>(), [sleeper.pid()]);
    sleeper.signal(Signal::INT);
    assert_eq!(sleeper.wait().signal, Some(libc::SIGINT));

    lab.stop_sshd("n2");
    lab.command("head", "ssh n2 true").run().status(255).stderr_has("Connection refused");
    lab.disable_logins();
    lab.command("head", "ssh n1 true").run().status(255).stderr_has("Permission denied");

    let dir = lab.dir();
    let mut survivor = lab.shell("n1", "echo up; exec sleep 600").spawn();
    survivor.wait_for_lines(1);
    drop(lab);
    assert_eq!(survivor.wait().signal, Some(libc::SIGKILL));
    assert!(!dir.exists());
}

#[test]
fn lab_slurm_runs_a_step() {
    let lab = Lab::builder(2).slurm(&["KillWait=1"]).start();
    lab.command("head", "srun -N2 hostname").run().success().lines_are(&lab.nodes());
}
