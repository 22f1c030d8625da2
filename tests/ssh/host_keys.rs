//! Host keys are judged as OpenSSH judges them. Wherever both clients can be asked, both are.

use super::bench::{Bench, CLIENTS, assert_ran, assert_refused, keygen};
use crate::support::{Sandbox, Signal};

/// Checks each known_hosts file, in which NAME, KEY and OTHER stand for the host, its key and another key.
#[track_caller]
fn check(bench: &Bench, settings: &[&str], cases: &[(&str, Option<&str>)]) {
    if !bench.sshd.path("other").exists() {
        bench.keygen("-t ed25519 -N '' -f other");
    }
    for (text, refusal) in cases {
        let (key, other) = (bench.read("host_key.pub"), bench.read("other.pub"));
        let text = text.replace("NAME", &bench.name()).replace("OTHER", other.trim()).replace("KEY", key.trim());
        for client in CLIENTS {
            bench.write("known_hosts", &text);
            println!("{client}: {text}");
            let logins = bench.sshd.logins();
            let outcome = bench.run(client, settings);
            match refusal {
                None => _ = outcome.success().stdout_is("ok\n"),
                Some(cause) => {
                    assert_refused(&outcome, cause);
                    assert_eq!(bench.sshd.logins(), logins);
                }
            }
        }
    }
}

#[test]
fn names_match_by_list_wildcard_and_negation() {
    let cases = [
        ("# note\r\n\r\nbroken line\r\nx,NAME\t KEY comment\r\n", None),
        ("[127.0.*]:* KEY", None),
        ("127.0.0.1 KEY", None),
        ("NAME OTHER\nNAME KEY", None),
        ("[127.0.*]:*,!NAME KEY", Some("the host key is unknown")),
        ("[127.0.0.1]:1 KEY", Some("StrictHostKeyChecking=accept-new")),
    ];
    check(&Bench::new(&[]), &[], &cases);
}

#[test]
fn a_changed_or_revoked_key_is_refused() {
    let bench = Bench::new(&[]);
    let remedy = format!("ssh-keygen -f {} -R", bench.sshd.path("known_hosts").display());
    let cases = [("NAME OTHER", Some(remedy.as_str())), ("NAME KEY\n@revoked * KEY", Some("is revoked"))];
    check(&bench, &[], &cases);
    check(&bench, &["StrictHostKeyChecking=accept-new"], &cases);
}

#[test]
fn a_refused_key_is_not_retried_with_the_system_client() {
    let bench = Bench::new(&[]);
    let path = bench.wrap_ssh("");
    for known in [format!("{} {}", bench.name(), bench.read("user_key.pub")), String::new()] {
        bench.write("known_hosts", &known);
        assert_refused(&bench.launch("auto", "a:1", &[]).env("PATH", &path).run(), "the host key");
    }
    assert_eq!(bench.system_sessions(), 0);
}

#[test]
fn hashed_names_the_global_file_and_aliases_count() {
    let bench = Bench::new(&[]);
    bench.keygen("-H -f known_hosts");
    assert!(bench.read("known_hosts").starts_with("|1|"));
    assert_ran(&bench.run("ssh", &[]));
    assert_ran(&bench.run("ssh", &["UserKnownHostsFile=none", &bench.setting("GlobalKnownHostsFile", "known_hosts")]));
    check(&bench, &["HostKeyAlias=cluster"], &[("cluster KEY", None), ("NAME KEY", Some("unknown"))]);
}

#[test]
fn the_kind_of_key_on_file_is_asked_for() {
    let keys = Sandbox::new();
    keygen(&keys.home(), "-t ecdsa -N '' -f ecdsa");
    let bench = Bench::new(&[&format!("HostKey {}/ecdsa", keys.home().display())]);
    for others in [0, 300] {
        let mut known: String = (0..others).map(|n| format!("h{n} {}", bench.read("user_key.pub"))).collect();
        known += &format!("{} {}", bench.name(), keys.read("ecdsa.pub"));
        bench.write("known_hosts", &known);
        bench.keygen("-H -f known_hosts");
        assert_ran(&bench.run("ssh", &[]));
    }
}

#[test]
fn certificates_need_a_trusted_authority_the_right_name_and_date() {
    let unknown = Some("the host key is unknown");
    for (terms, refusal) in [("-h -n x,127.0.0.1", None), ("-h -n elsewhere", unknown), ("-h -V -2d:-1d", unknown)] {
        let keys = Sandbox::new();
        keygen(&keys.home(), "-t ed25519 -N '' -f authority");
        keygen(&keys.home(), "-t ed25519 -N '' -f key");
        keygen(&keys.home(), &format!("-s authority -I node {terms} key.pub"));
        let (home, authority) = (keys.home().display().to_string(), keys.read("authority.pub"));
        let bench = Bench::new(&[&format!("HostKey {home}/key"), &format!("HostCertificate {home}/key-cert.pub")]);
        let trusted = format!("@cert-authority * {authority}");
        check(&bench, &[], &[(&trusted, refusal)]);
        if refusal.is_none() {
            let revoked = format!("{trusted}@revoked * {authority}");
            check(&bench, &[], &[("@cert-authority * OTHER", unknown), (&revoked, Some("is revoked"))]);
            let revoked = format!("{trusted}@revoked * {}", keys.read("key-cert.pub"));
            check(&bench, &[], &[(&revoked, Some("is revoked"))]);
        } else {
            check(&bench, &[], &[(&format!("{trusted}NAME {}", keys.read("key.pub")), None)]);
        }
    }
}

#[test]
fn strict_host_key_checking_is_followed() {
    let bench = Bench::new(&[]);
    check(&bench, &["StrictHostKeyChecking=yes"], &[("", Some("unknown"))]);
    check(&bench, &["StrictHostKeyChecking=no"], &[("", None), ("NAME OTHER", None)]);
    bench.run("auto", &["StrictHostKeyChecking=no"]).success().stderr_has("warning: the host key of");

    bench.write("known_hosts", &format!("@revoked * {}", bench.read("host_key.pub")));
    assert_refused(&bench.run("auto", &["StrictHostKeyChecking=no"]), "is revoked");

    bench.write("known_hosts", "# no line break");
    let settings = ["StrictHostKeyChecking=accept-new", "HashKnownHosts=yes"];
    bench.launch("ssh", "a:1,b:1", &settings).run().success();
    assert_eq!(bench.read("known_hosts").lines().filter(|line| line.starts_with("|1|")).count(), 1);
    assert_ran(&bench.run("openssh", &["StrictHostKeyChecking=yes"]));
}

#[test]
fn accept_new_takes_only_one_key_for_a_name() {
    let (bench, other) = (Bench::new(&[]), Bench::new(&[]));
    other.write("authorized_keys", &bench.read("user_key.pub"));
    bench.write("known_hosts", "");
    bench
        .sandbox
        .write("hosts", format!("a slots=1 port={}\nb slots=1 port={}\n", bench.sshd.port(), other.sshd.port()));
    let settings = bench.sshd.options_with(&["StrictHostKeyChecking=accept-new", "HostKeyAlias=cluster"]);
    let launch =
        bench.sandbox.command("rlaunch --transport ssh --no-bind -f hosts").args(settings).args(["echo", "ok"]);
    assert_refused(&launch.run(), "has changed");
    assert_eq!(bench.read("known_hosts").lines().count(), 1);
}

#[test]
fn unknown_hosts_share_one_question() {
    let bench = Bench::new(&["ListenAddress 127.0.0.2", "ListenAddress 127.0.0.3"]);
    let fingerprint = bench.keygen("-l -f host_key.pub").stdout.split(' ').nth(1).unwrap().to_owned();
    let ask = |client| {
        bench.write("known_hosts", "");
        let mut job = bench.on_terminal(client, "127.0.0.2:1,127.0.0.3:1", &["HostName=%h"]).spawn();
        job.wait_for_stdout("(yes/no)? ");
        assert!([&fingerprint, "[127.0.0.2]", "[127.0.0.3]"].iter().all(|part| job.stdout().contains(part)));
        job
    };
    for client in CLIENTS {
        let mut job = ask(client);
        job.send("yes\n");
        let shown = job.wait().success().stdout.clone();
        assert_eq!((shown.matches("(yes/no").count(), shown.matches("ok\r\n").count()), (1, 2), "{shown}");
        assert_eq!(bench.read("known_hosts").lines().count(), 2);
    }
    let logins = bench.sshd.logins();
    for (answer, status) in [("no\n", 125), ("\x03", 128 + Signal::INT.as_raw())] {
        let mut job = ask("auto");
        job.send(answer);
        job.wait().status(status);
        assert_eq!((bench.read("known_hosts").as_str(), bench.sshd.logins()), ("", logins));
    }
}
