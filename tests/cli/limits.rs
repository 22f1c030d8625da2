//! The stated limits, under a cap on memory.

use crate::support::{Outcome, Sandbox};

const LARGEST_FILE: usize = 16 << 20;

fn capped(sandbox: &Sandbox, line: &str) -> Outcome {
    sandbox.shell(&format!("ulimit -v 262144; exec rlaunch {} {line}", super::PLAN)).run()
}

#[test]
fn input_past_a_limit_is_refused() {
    let sandbox = super::planning_sandbox();
    sandbox.write("ranges", "a\nr[1-99999]n[1-99999]g[1-99999]\n");
    sandbox.write("lines", (0..=100_000).map(|number| format!("n{number}\n")).collect::<String>());
    sandbox.write("slots", "a slots=4000000000\n");
    sandbox.write("commas", format!("host = [{}]", "'a',".repeat(1 << 20)));
    for (line, message) in [
        ("-f /dev/zero true", "/dev/zero: larger than the limit of 16 MiB"),
        ("--config /dev/zero true", "/dev/zero: larger than the limit of 16 MiB"),
        ("--app /dev/zero", "/dev/zero: larger than the limit of 16 MiB"),
        ("--config commas true", "commas: more than the limit of 500,000 words"),
        ("-f ranges true", "ranges:2: more than the limit of 100,000 hosts"),
        ("-f lines true", "lines:100001: more than the limit of 100,000 hosts"),
        ("-H 'n[0-9999999999]' true", "-H: more than the limit of 100,000 hosts"),
        ("-f slots true", "the limit of 1,048,576 ranks"),
        ("-n 1048577 --oversubscribe true", "-n: more than the limit of 1,048,576 ranks"),
    ] {
        capped(&sandbox, line).status(2).stderr_has(message);
    }
}

#[test]
fn input_at_a_limit_is_read() {
    let sandbox = super::planning_sandbox();
    let padded =
        |text: &str| text.to_owned() + &"# a remark\n\n".repeat(LARGEST_FILE / 12 + 1)[..LARGEST_FILE - text.len()];
    sandbox.write("hosts", padded("last:1\n"));
    sandbox.write("settings", padded("host = 'last:1'\n"));
    for line in ["-f hosts", "--config settings", "-H 'last,n[2-100000]'", "-H last:1048576"] {
        assert_eq!(capped(&sandbox, &format!("-n 1 {line} true")).success().json()["ranks"][0]["host"], "last");
    }
}
