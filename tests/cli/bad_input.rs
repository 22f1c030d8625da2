//! Bad input ends rlaunch with status 2, says where it is, and starts nothing.

use crate::support::{Cmd, Sandbox};

#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: Cmd, parts: &[&str]) {
    let outcome = command.line("touch started").run();
    outcome.status(2).stdout_is("");
    for part in parts {
        outcome.stderr_has(part);
    }
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
    assert!(!sandbox.home().join("started").exists());
}

#[test]
fn a_bad_hostfile_is_named_with_its_line_and_word() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts", "localhost\r\n\r\nlocalhost Slave1\r\n");
    assert_refused(&sandbox, sandbox.rlaunch("-f hosts"), &["rlaunch: hosts:3: `Slave1`", "its own line"]);
    assert_refused(&sandbox, sandbox.rlaunch("-f missing"), &["missing: cannot be read", "No such file"]);
    assert_refused(&sandbox, sandbox.rlaunch("-f ."), &[".: cannot be read", "directory"]);
    assert_refused(&sandbox, sandbox.rlaunch("-f /bin/true"), &["/bin/true: ", "UTF-8"]);
}

#[test]
fn a_bad_setting_is_named_with_its_source() {
    let sandbox = Sandbox::new();
    assert_refused(&sandbox, sandbox.rlaunch("").env("RLAUNCH_GRACE", "soon"), &["RLAUNCH_GRACE: `soon`", "10s"]);
    sandbox.write(".config/rlaunch/config.toml", "label = true\nbind_too = \"core\"\n");
    assert_refused(&sandbox, sandbox.rlaunch(""), &["config.toml:2: unknown setting `bind_too`", "`bind-to`"]);
    sandbox.rlaunch("--help").run().success();
}

#[test]
fn a_bad_option_is_refused_with_the_nearest_one() {
    let sandbox = Sandbox::new();
    assert_refused(&sandbox, sandbox.rlaunch("--hostfiel h"), &["`--hostfiel`", "`--hostfile`"]);
    assert_refused(&sandbox, sandbox.rlaunch("--npersocket 2"), &["`--npersocket`", "--per-node"]);
    assert_refused(&sandbox, sandbox.rlaunch("-N 2").env("SLURM_JOB_ID", "1"), &["`-N`", "--per-node"]);
    assert_refused(&sandbox, sandbox.rlaunch("bind --bind-to cores --"), &["--bind-to: `cores`", "core, numa"]);
}

#[test]
fn a_command_that_lacks_its_operand_is_refused() {
    let sandbox = Sandbox::new();
    for (line, part) in [("", "no program"), ("-n 2", "no program"), ("bind", "PROGRAM"), ("completions csh", "bash")] {
        sandbox.rlaunch(line).run().status(2).stdout_is("").stderr_has(part);
    }
}

#[test]
fn a_message_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts", "a\x1bc\n");
    sandbox.rlaunch("-f hosts true").run().status(2).stderr_has("hosts:1: ").stderr_lacks("\x1b");
}
