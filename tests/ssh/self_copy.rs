//! A node needs nothing installed.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::bench::{Bench, CLIENTS, assert_ran, assert_refused, entries};
use crate::support::{Cmd, Lab, Outcome, RLAUNCH};

const COPIED: &str = "bytes of rlaunch to a node";

/// Launches from a binary whose file is gone, so that no node finds it installed.
fn run_deleted(bench: &Bench) -> Outcome {
    let script = r#"cp "$(command -v "$0")" gone; exec 3<gone; rm gone; exec /proc/self/fd/3 "$@""#;
    bench.sandbox.shell(script).args(bench.words("ssh", "a:1", &[])).run()
}

#[test]
fn the_first_launch_leaves_a_private_copy_and_a_damaged_one_is_replaced() {
    let (bench, binary) = (Bench::new(&[]), fs::read(RLAUNCH).unwrap());
    assert_ran(&run_deleted(&bench));
    let [copy] = &entries(&bench.cache())[..] else { panic!("{:?}", entries(&bench.cache())) };
    assert_eq!([copy, &bench.cache()].map(|path| path.metadata().unwrap().mode() & 0o777), [0o700; 2]);
    for (client, length) in CLIENTS.into_iter().zip([0, 5000]) {
        assert!(fs::read(copy).unwrap() == binary);
        fs::remove_file(copy).unwrap();
        Cmd::tool("install").line("-m 700 /dev/stdin").arg(copy).input(&binary[..length]).run().success();
        assert_ran(&bench.run(client, &[]));
    }
    assert!(fs::read(copy).unwrap() == binary);
}

#[test]
fn a_warm_launch_needs_no_program_but_the_shell() {
    let bench = Bench::with_login(r#"exec sh -c "$1""#);
    assert_ran(&bench.run("ssh", &[]));
    bench.write("login", r#"PATH=/nonexistent exec /bin/sh -c "$1""#);
    assert_ran(&bench.run("ssh", &[]));
}

#[test]
fn a_copy_with_the_wrong_hash_is_not_kept() {
    // With no `mkdir` and a name that has no cache yet, the home's is the only one.
    let bench = Bench::with_login(r#"USER=absent-$$ PATH=$HOME:$PATH exec sh -c "$1""#);
    symlink(bench.sandbox.script("cat", "/bin/cat; echo damage"), bench.sshd.path("home/cat")).unwrap();
    symlink("/bin/false", bench.sshd.path("home/mkdir")).unwrap();
    fs::create_dir_all(bench.cache()).unwrap();
    assert_refused(&run_deleted(&bench), "has the wrong SHA-256");
    assert!(entries(&bench.cache()).is_empty());
}

#[test]
fn old_builds_and_abandoned_parts_are_removed() {
    let bench = Bench::new(&[]);
    fs::create_dir_all(bench.cache()).unwrap();
    let old = "for n in $(seq 10 29); do touch -d \"$n days ago\" abc$n; done; touch -d '3 days ago' .part.old; touch .part.new";
    Cmd::tool("sh").dir(bench.cache()).args(["-c", old]).run().success();
    assert_ran(&bench.run("ssh", &[]));
    let kept = ["abc10", "abc18", "abc19", ".part.old", ".part.new"].map(|name| bench.cache().join(name).exists());
    assert_eq!((kept, entries(&bench.cache()).len()), ([true, true, false, false, true], 11));
}

#[test]
fn another_architecture_uses_an_installed_rlaunch_or_says_so() {
    let bench = Bench::with_login(r#"PATH=$HOME/bin:/usr/bin:/bin exec setarch linux32 sh -c "$1""#);
    fs::create_dir(bench.sshd.path("home/bin")).unwrap();
    let installed = bench.sshd.path("home/bin/rlaunch");
    symlink(bench.sandbox.script("older", "echo rlaunch-agent 0"), &installed).unwrap();
    assert_refused(run_deleted(&bench).stderr_has("install the same version"), "and this build is for");
    fs::remove_file(&installed).unwrap();
    symlink(RLAUNCH, &installed).unwrap();
    assert_ran(&run_deleted(&bench));
    assert!(entries(&bench.cache()).is_empty());
}

/// The real loader refuses the binary, over a library that stands in for an old one.
#[test]
fn older_libraries_use_an_installed_rlaunch_or_say_so() {
    let bench = Bench::with_login(r#"LD_LIBRARY_PATH=$HOME PATH=$HOME:/usr/bin:/bin exec sh -c "$1""#);
    bench.write("versions", "ANCIENT { };");
    let build = "-shared -xc /dev/null -nostdlib -Wl,--version-script=versions -o home/libgcc_s.so.1";
    Cmd::tool("gcc").dir(bench.sshd.path("")).line(build).run().success();
    for _ in 0..2 {
        assert_refused(bench.run("ssh", &[]).stderr_has("(the node has glibc 2."), "not found");
    }
    let installed = bench.sandbox.script("own", &format!(r#"unset LD_LIBRARY_PATH; exec {RLAUNCH} "$@""#));
    symlink(installed, bench.sshd.path("home/rlaunch")).unwrap();
    assert_ran(&bench.run("ssh", &[]));
}

#[test]
fn a_slow_copy_shows_a_bar_unless_quiet() {
    let bench = Bench::with_login(r#"PATH=$HOME:$PATH exec sh -c "$1""#);
    symlink(bench.sandbox.script("cat", "sleep 1; exec /bin/cat"), bench.sshd.path("home/cat")).unwrap();
    for quiet in [false, true] {
        let shown = bench.on_terminal("ssh", "a:1", &[]).envs(quiet.then_some(("RLAUNCH_QUIET", "1"))).spawn().wait();
        assert_eq!(shown.success().stdout_has("ok\r\n").stdout.contains("copying itself"), !quiet, "{shown}");
        fs::remove_dir_all(bench.cache()).unwrap();
    }
}

#[test]
fn lab_a_shared_home_gets_one_copy_and_launches_may_race() {
    let lab = Lab::start(4);
    let cache = lab.home().join(".cache/rlaunch");
    let outcome = lab.rlaunch("-vv -H n[1-4]:1 true").run();
    assert_eq!(outcome.success().stderr.matches(COPIED).count(), 1, "{outcome}");
    lab.rlaunch("-vv -H n[1-4]:1 true").run().success().stderr_lacks(COPIED);

    fs::remove_dir_all(&cache).unwrap();
    let jobs: Vec<_> = lab.nodes().iter().map(|node| lab.rlaunch(&format!("-H {node}:1 true")).spawn()).collect();
    for mut job in jobs {
        job.wait().success();
    }
    assert_eq!(entries(&cache).len(), 1);
    lab.assert_clean();
}

#[test]
fn lab_caches_that_are_read_only_noexec_full_or_foreign_are_passed_over() {
    let lab = Lab::start(4);
    lab.rlaunch("-H n1:1 true").run().success();
    let build = entries(&lab.home().join(".cache/rlaunch"))[0].file_name().unwrap().display().to_string();
    for (node, terms) in [("n1", "ro"), ("n2", "noexec"), ("n3", "size=1m"), ("n4", "rw")] {
        lab.root(node, &format!("mount -t tmpfs -o uid=4242,{terms} tmpfs .cache")).run().success();
    }
    let foreign = format!("mkdir -m 777 .cache/rlaunch; echo 'touch ran' | install /dev/stdin .cache/rlaunch/{build}");
    lab.root("n4", &foreign).run().success();

    lab.rlaunch("-H n[1-4]:1 hostname").run().success().lines_are(&lab.nodes()).stderr_is("");
    for node in lab.nodes() {
        lab.shell(&node, "find .cache /tmp -type f -user lab ! -path '*/nodes/*'")
            .run()
            .stdout_is(&format!("/tmp/rlaunch-cache-lab/{build}\n"));
    }
    assert!(!lab.home().join("ran").exists());
}
