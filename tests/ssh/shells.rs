//! Any login shell will do, whatever its start-up files print.

use super::bench::{Bench, CLIENTS, assert_ran, assert_refused};

#[test]
fn every_shell_works_with_noisy_and_strict_start_up_files() {
    let noise = r"printf 'Welcome\n\033[1mno line break'; echo complaint >/dev/stderr";
    for (shell, file, strict) in [
        ("bash", ".bashrc", "set -euC; export SHELLOPTS; unset LD_LIBRARY_PATH USER"),
        ("dash", ".profile", "set -eu"),
        ("zsh", ".zshenv", "setopt nounset nomatch"),
        ("tcsh", ".cshrc", "set noclobber"),
    ] {
        let (flags, variables) = (if shell == "dash" { "-lc" } else { "-c" }, "BASH_ENV=$HOME/.bashrc");
        let bench = Bench::with_login(&format!(r#"{variables} exec {shell} {flags} "$1""#));
        bench.write(&format!("home/{file}"), &format!("touch ~/was-read\n{noise}\n{strict}\n"));
        for client in CLIENTS {
            assert_ran(&bench.run(client, &[]));
        }
        assert!(bench.sshd.path("home/was-read").exists(), "{shell}");
    }
}

#[test]
fn a_banner_and_a_home_with_odd_characters_change_nothing() {
    let bench = Bench::new(&["Banner /etc/passwd", r#"SetEnv "HOME={dir}/home/o'dd $x *""#]);
    for client in CLIENTS {
        assert_ran(&bench.run(client, &[]));
    }
    assert!(bench.sshd.path("home/o'dd $x */.cache/rlaunch").is_dir());
}

#[test]
fn a_login_that_runs_no_command_is_quoted() {
    for (login, words) in [
        ("echo Your account has expired", "Your account has expired"),
        ("echo No job >&2; exit 9", "exit status 9 (No job)"),
    ] {
        let bench = Bench::with_login(login);
        for client in CLIENTS {
            assert_refused(&bench.run(client, &[]), words);
        }
    }
}

#[test]
fn a_start_up_file_that_waits_for_input_is_named_as_the_cause() {
    let bench = Bench::with_login("read answer");
    assert_refused(&bench.launch("ssh", "a:1", &[]).env("RLAUNCH_CONNECT_TIMEOUT", "3").run(), "start-up files");
}
