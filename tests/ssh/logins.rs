//! Keys, agents and certificates with the built-in client, and logins that fail.

use std::net::TcpListener;

use super::bench::{Bench, CLIENTS, assert_ran, assert_refused};
use crate::support::{Cmd, Running, wait_until};

/// Starts an `ssh-agent` on the server's file `agent`, and gives it one of the keys there.
fn agent_with(bench: &Bench, key: &str) -> Running {
    let socket = bench.sshd.path("agent");
    let agent = Cmd::tool("ssh-agent").line("-D -a").arg(&socket).spawn();
    wait_until("the agent listens", || socket.exists());
    Cmd::tool("ssh-add").arg(bench.sshd.path(key)).env("SSH_AUTH_SOCK", socket).run().success();
    agent
}

#[test]
fn key_files_of_every_kind_log_in() {
    let bench = Bench::new(&[]);
    // RSA keys of an unusual size are signed with by another library.
    let rsa = [("rsa", "-t rsa -b 3072"), ("odd", "-t rsa -b 2100"), ("pem", "-t rsa -b 2048 -m PEM")];
    for (name, kind) in [("ecdsa", "-t ecdsa")].into_iter().chain(rsa) {
        bench.keygen(&format!("{kind} -N '' -f {name}"));
        bench.write("authorized_keys", &bench.read(&format!("{name}.pub")));
        let (wrong, right) = (bench.setting("IdentityFile", "user_key"), bench.setting("IdentityFile", name));
        assert_ran(&bench.run("ssh", &[&wrong, &right]));
    }
}

#[test]
fn the_agent_signs_unless_identities_only_forbids_its_key() {
    let bench = Bench::new(&[]);
    let _agent = agent_with(&bench, "user_key");
    std::fs::remove_file(bench.sshd.path("user_key")).unwrap();
    let run =
        |settings: &[&str]| bench.launch("ssh", "a:1", settings).env("SSH_AUTH_SOCK", bench.sshd.path("agent")).run();
    assert_ran(&run(&["IdentityFile=none", "IdentitiesOnly=no"]));
    assert_ran(&run(&[&bench.setting("IdentityFile", "user_key.pub")]));
    assert_refused(&run(&["IdentityFile=none"]), "permission denied");
    assert_refused(&run(&["IdentityFile=none", "IdentitiesOnly=no", "IdentityAgent=none"]), "permission denied");
}

#[test]
fn the_agent_is_forwarded_only_on_request() {
    let bench = Bench::with_login(r#"ssh-add -L >"$HOME/seen" 2>&1; exec sh -c "$1""#);
    let _agent = agent_with(&bench, "user_key");
    for (setting, forwarded) in [("ForwardAgent=no", false), ("ForwardAgent=yes", true)] {
        assert_ran(&bench.run("ssh", &[setting, &bench.setting("IdentityAgent", "agent")]));
        assert_eq!(bench.read("home/seen").contains(bench.read("user_key.pub").trim()), forwarded);
    }
}

#[test]
fn the_agent_is_kept_from_a_host_whose_key_has_changed() {
    let bench = Bench::with_login(r#"ssh-add -L >"$HOME/seen" 2>&1; exec sh -c "$1""#);
    let _agent = agent_with(&bench, "user_key");
    let key = bench.read("user_key.pub");
    bench.write("known_hosts", &format!("{} {key}", bench.name()));
    let settings = ["StrictHostKeyChecking=no", "ForwardAgent=yes", &bench.setting("IdentityAgent", "agent")];
    for client in CLIENTS {
        bench.run(client, &settings).success().stdout_is("ok\n");
        assert!(!bench.read("home/seen").contains(key.trim()), "{client}");
    }
}

#[test]
fn certificates_log_in_from_a_file_or_the_agent() {
    let bench = Bench::new(&[]);
    bench.keygen("-t ed25519 -N '' -f authority");
    bench.write("authorized_keys", &format!("cert-authority,principals=\"team\" {}", bench.read("authority.pub")));
    assert_refused(&bench.run("ssh", &[]), "permission denied");

    bench.keygen("-s authority -I me -n team user_key.pub");
    assert_ran(&bench.run("ssh", &[]));
    let _agent = agent_with(&bench, "user_key");
    std::fs::rename(bench.sshd.path("user_key-cert.pub"), bench.sshd.path("moved")).unwrap();
    assert_ran(&bench.run("ssh", &[&bench.setting("CertificateFile", "moved")]));
    assert_ran(
        &bench.run("ssh", &["IdentityFile=none", "IdentitiesOnly=no", &bench.setting("IdentityAgent", "agent")]),
    );
}

#[test]
fn a_refused_login_names_the_host_and_is_tried_once() {
    let bench = Bench::new(&[]);
    bench.write("authorized_keys", "");
    let path = bench.wrap_ssh("");
    let outcome = bench.launch("auto", "node7:1", &[]).env("PATH", path).run();
    assert_refused(outcome.stderr_has("node7").stderr_has("ssh-copy-id"), "permission denied");
    assert_eq!(bench.system_sessions(), 0);
    assert_refused(&bench.run("openssh", &[]), "permission denied");
}

#[test]
fn a_closed_or_silent_port_fails_the_launch() {
    let bench = Bench::new(&[]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!("Port={}", silent.local_addr().unwrap().port());
    for client in CLIENTS {
        let outcome = bench.launch(client, "a:1", &[&port]).env("RLAUNCH_CONNECT_TIMEOUT", "1").run();
        assert_refused(&outcome, "no answer within 1s");
        // The listener holds the port on 127.0.0.1, so nobody else has it on all addresses.
        assert_refused(&bench.run(client, &[&port, "HostName=127.0.0.2"]), "onnection refused");
    }
    bench.sandbox.assert_no_processes();
}

#[test]
fn max_startups_does_not_break_a_launch() {
    let bench = Bench::new(&["MaxStartups 2"]);
    for client in CLIENTS {
        bench.launch(client, "n[1-12]:1", &[]).run().success().lines_are(&["ok"; 12]);
    }
    assert!(bench.sshd.log().contains("MaxStartups"), "the server dropped nothing");
}

#[test]
fn algorithm_lists_are_obeyed() {
    let bench = Bench::new(&["LogLevel DEBUG1"]);
    assert_ran(&bench.run("ssh", &[]));
    assert!(bench.sshd.log().contains("client->server cipher: aes128-gcm@openssh.com"));
    assert_ran(&bench.run("ssh", &["Ciphers=aes256-ctr", "KexAlgorithms=-curve25519*,mlkem*"]));
    assert!(["cipher: aes256-ctr", "algorithm: ecdh-sha2-nistp256"].iter().all(|line| bench.sshd.log().contains(line)));
}

#[test]
fn a_passphrase_is_asked_for_once_and_only_for_a_key_that_is_wanted() {
    let bench = Bench::new(&[]);
    bench.keygen("-t ed25519 -a 1 -N other -f unwanted");
    bench.keygen("-p -a 1 -N 'open sesame ' -f user_key");
    let keys = ["unwanted", "user_key"].map(|key| bench.setting("IdentityFile", key));
    let mut job = bench.on_terminal("auto", "n[1-3]:1", &[&keys[0], &keys[1]]).spawn();
    for (count, answer) in [(1, "wrong\n"), (2, "open sesame \n")] {
        wait_until("the next prompt", || job.stdout().matches("user_key: ").count() == count);
        job.send(answer);
    }
    let shown = job.wait().success().stdout.clone();
    let counts = ["passphrase", "sesame", "ok\r\n"].map(|text| shown.matches(text).count());
    assert_eq!(counts, [2, 0, 3], "{shown}");
}
