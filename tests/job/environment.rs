//! What a rank inherits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::cluster;
use crate::support::Sandbox;

#[test]
fn lab_arguments_and_variables_arrive_as_bytes() {
    let lab = cluster(1);
    let text = OsStr::from_bytes(b"$(touch ran) 'a' \"b\" \\ ;\n\xff*");
    let job = lab.rlaunch("-H n1:1 sh -c 'printf %s \"$1|$2|$ODD\"' sh").args([text, OsStr::new("")]).env("ODD", text);
    assert_eq!(job.run().success().stdout_bytes, [text.as_bytes(), b"||", text.as_bytes()].concat());
}

#[test]
fn lab_search_paths_travel_and_the_login_does_not() {
    let lab = cluster(1);
    let job = lab.rlaunch("-H n1:1 -x GIVEN=1 env").env("PATH", format!("/mine:{}", lab.search_path()));
    let seen =
        job.envs([("LD_LIBRARY_PATH", "/libs"), ("DISPLAY", ":9"), ("TMPDIR", "/none"), ("PMI_RANK", "7")]).run();
    seen.success()
        .stdout_has("\nPATH=/mine:")
        .stdout_has("\nLD_LIBRARY_PATH=/libs\n")
        .stdout_has("GIVEN=1\n")
        .stdout_has("\nPMI_RANK=0\n");
    assert!(!seen.stdout.contains("DISPLAY=") && !seen.stdout.contains("\nTMPDIR="), "{}", seen.stdout);
}

#[test]
fn lab_limits_and_the_umask_travel() {
    let lab = cluster(1);
    let script =
        "ulimit -Sn 300 -Ss 4096; umask 027; rlaunch -H n1:1,head:1 sh -c 'echo $(ulimit -n) $(ulimit -s) $(umask)'";
    lab.shell("head", script).run().success().lines_are(&["300 4096 0027"; 2]).stderr_is("");
    lab.write(".bashrc", "ulimit -n 200\n");
    let lower = lab.shell("head", "ulimit -Sn 300; rlaunch -H n1:1 sh -c 'ulimit -n'").run();
    lower.success().stdout_is("200\n").stderr_has("n1: ulimit -n is 200, not 300");
}

#[test]
fn a_clean_environment_has_only_what_was_named() {
    let job = Sandbox::new();
    let seen = job
        .rlaunch("-n 1 --clean-env -x KEPT sh -c 'echo $KEPT$DROPPED'")
        .envs([("KEPT", "a"), ("DROPPED", "b")])
        .run();
    seen.success().stdout_is("a\n");
}

#[test]
fn a_rank_gets_no_stray_descriptors_or_signal_settings() {
    let sandbox = Sandbox::new();
    let list = "sh -c 'ls /proc/$$/fd | grep -vx \"$PMI_FD\" >>fds; echo >>fds'";
    sandbox.command(list).run().success();
    sandbox.rlaunch("-n 1").line(list).run().success();
    let lists = sandbox.read("fds");
    let count = |list: &str| list.lines().filter(|fd| fd.parse::<u32>().unwrap() > 5).count();
    let (plain, ranked) = lists.trim().split_once("\n\n").unwrap();
    assert_eq!(count(ranked), count(plain), "{lists}");
    let masks = sandbox.rlaunch("-n 1 grep -E '^Sig(Blk|Ign)' /proc/self/status").run();
    let low_bits = |line: &str| u64::from_str_radix(&line[8..], 16).unwrap() & 0x7fff_ffff;
    assert_eq!(masks.success().stdout.lines().map(low_bits).collect::<Vec<_>>(), [0, 0]);
}
