//! The system's `ssh` takes over where the built-in client cannot do what is asked.

use super::bench::{Bench, assert_ran, assert_refused};
use crate::support::{Cmd, Lab, Signal, wait_until};

#[test]
fn an_open_control_master_is_used() {
    let bench = Bench::new(&[]);
    let control = bench.setting("ControlPath", "master-%r");
    assert_ran(&bench.run("auto", &[&control]));
    let options = bench.sshd.settings().into_iter().chain([control.clone()]).map(|setting| format!("-o{setting}"));
    let mut master = Cmd::tool("ssh").args(options).line("-M a 'echo open; cat'").spawn();
    master.wait_for_stdout("open");
    bench.write("authorized_keys", "");
    assert_ran(&bench.run("auto", &[&control]));
    assert_eq!(bench.sshd.logins(), 2);
}

#[test]
fn settings_that_only_it_can_follow_lead_to_it() {
    let bench = Bench::new(&[]);
    for setting in ["BindAddress=127.0.0.5", "MACs=umac-128@openssh.com"] {
        assert_refused(&bench.run("ssh", &[setting]), "the built-in SSH client cannot handle");
        assert_ran(&bench.run("auto", &[setting]));
    }
    assert!(bench.sshd.log().contains("from 127.0.0.5"));
}

#[test]
fn a_server_that_offers_kerberos_is_left_to_it_after_keys_fail() {
    let bench = Bench::new(&["GSSAPIAuthentication yes"]);
    let path = bench.wrap_ssh("GSSAPIAuthentication yes\n");
    assert_ran(&bench.launch("auto", "a:1", &[]).env("PATH", &path).run());
    assert_eq!(bench.system_sessions(), 0);
    bench.write("authorized_keys", "");
    assert_refused(&bench.launch("auto", "a:1", &[]).env("PATH", &path).run(), "gssapi-with-mic");
    assert_eq!(bench.system_sessions(), 1);
}

#[test]
fn prompts_come_one_at_a_time() {
    let bench = Bench::new(&[]);
    bench.keygen("-p -a 1 -N sesame -f user_key");
    assert_refused(&bench.run("auto", &[]), "ssh-add");

    let mut job = bench.on_terminal("openssh", "a:1,b:1", &[]).spawn();
    for count in 1..=2 {
        wait_until("the next prompt", || job.stdout().matches("Enter passphrase").count() == count);
        job.send("sesame\n");
    }
    assert_eq!(job.wait().success().stdout.matches("ok\r\n").count(), 2);

    let mut job = bench.on_terminal("openssh", "a:1,b:1", &[]).spawn();
    job.wait_for_stdout("Enter passphrase");
    job.send("\x03");
    job.wait().status(130);
    bench.sandbox.assert_no_processes();
}

#[test]
fn ctrl_c_reaches_the_ranks_and_not_ssh() {
    let bench = Bench::new(&[]);
    let rank = "sh -c 'trap \"echo cleaned; exit\" INT; echo up; while :; do sleep 0.05; done'";
    let mut job = bench.sandbox.rlaunch("--transport openssh -H a:1").args(bench.sshd.options()).line(rank).spawn();
    job.wait_for_stdout("up");
    job.signal_group(Signal::INT);
    job.wait().status(130).stdout_has("cleaned");
    bench.sandbox.assert_no_processes();
}

#[test]
fn lab_hostbased_logins_work() {
    let lab = Lab::start(1);
    let etc = lab.dir().join("etc");
    let trust_head = "mount -t tmpfs -o mode=755 tmpfs /etc/ssh; cp .ssh/known_hosts /etc/ssh/ssh_known_hosts";
    let client = "printf 'EnableSSHKeysign yes\nHostbasedAuthentication yes\n' >/etc/ssh/ssh_config";
    let keys =
        format!("for end in '' .pub; do cp {}/host_key$end /etc/ssh/ssh_host_ed25519_key$end; done", etc.display());
    lab.root("head", &format!("{trust_head}; {client}; {keys}")).run().success();
    lab.stop_sshd("n1");
    let server = format!("/usr/sbin/sshd -f {}/sshd_config -oHostbasedAuthentication=yes -oUseDNS=yes", etc.display());
    lab.root("n1", &format!("{trust_head}; echo head >/etc/ssh/shosts.equiv; {server}")).run().success();
    wait_until("sshd listens", || lab.root("n1", "test -s /run/sshd.pid").run().code == Some(0));
    lab.disable_logins();
    lab.rlaunch("-H n1:1 hostname").run().success().stdout_is("n1\n");
}

#[test]
fn askpass_serves_where_there_is_no_terminal() {
    let bench = Bench::new(&[]);
    bench.keygen("-p -a 1 -N sesame -f user_key");
    let launch = bench.launch("auto", "a:1", &[]).env("SSH_ASKPASS", bench.sandbox.script("askpass", "echo sesame"));
    assert_ran(&launch.env("SSH_ASKPASS_REQUIRE", "force").run());
}
